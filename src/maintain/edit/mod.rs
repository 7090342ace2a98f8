//! Changes to the text of a manifest. Each replaces a few byte ranges, so all else stays as it was typed.

mod editor;
mod extents;
mod new_tool;
mod signers;
mod values;

use std::ops::Range;

pub use editor::Editor;
pub use new_tool::{Address, NewArtifact, NewTool};
use toml_edit::{Document, Item, TableLike, Value};
pub use values::{Place, Setting, with_values};

use self::extents::{element_extent, extents, table_extents};
use crate::{
    manifest::{Manifest, Pin},
    model::{Code, Digest, Error, Result, Signers, ToolName, TreeDigest, Version},
};

/// What becomes of one tool.
pub struct Edit {
    pub tool: ToolName,
    pub change: Change,
    /// For a Python or Node tool, the new text of its lock.
    pub lock: Option<String>,
}

pub enum Change {
    /// With its tables.
    Add(String),
    Remove,
    /// With its tables as they were when it was checked: the digests are only good for those sources.
    Repin(Repin, String),
    /// With its new tables, and the old ones likewise.
    Replace(String, String),
}

/// A tool's new version, and the fate of each of its artifacts in the manifest's order.
pub struct Repin {
    pub version: Version,
    pub artifacts: Vec<ArtifactEdit>,
    /// New texts for keys that the tool has. `None` takes one out.
    pub keys: Vec<(&'static str, Option<String>)>,
    /// New templates for the sources of these artifacts.
    pub sources: Vec<(usize, String)>,
    /// All of them, if any has changed.
    pub signers: Option<Signers>,
}

impl Repin {
    pub fn new(version: &Version, artifacts: Vec<ArtifactEdit>) -> Self {
        Self { version: version.clone(), artifacts, keys: Vec::new(), sources: Vec::new(), signers: None }
    }
}

#[derive(Clone, Copy)]
pub enum ArtifactEdit {
    Keep,
    Pin { sha256: Digest, size: u64, tree: Option<TreeDigest> },
    Drop,
}

type Splice = (Range<usize>, String);

/// The text of `manifest` after all of `edits`.
fn edited(manifest: &Manifest, edits: &[Edit]) -> Result<String> {
    let (mut splices, mut additions) = (Vec::new(), Vec::new());
    for Edit { tool, change, .. } in edits {
        match change {
            Change::Add(tables) => additions.push(require_absent(manifest, tool).map(|()| tables)?),
            Change::Remove => splices.extend(cuts(extents(&manifest.text, item_of(manifest.pin(tool)?)?))),
            Change::Repin(repin, as_checked) => {
                splices.extend(repinning(unchanged(manifest, tool, as_checked)?, repin)?)
            }
            Change::Replace(tables, as_checked) => {
                splices.extend(replacing(unchanged(manifest, tool, as_checked)?, tables)?)
            }
        }
    }
    let mut text = spliced(&manifest.text, splices);
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for tables in additions {
        if !text.ends_with('\n') {
            text += newline;
        }
        text += newline;
        text.extend(tables.trim().lines().flat_map(|line| [line, newline]));
    }
    Ok(text)
}

fn unchanged<'m>(manifest: &'m Manifest, tool: &ToolName, as_checked: &str) -> Result<Pin<'m>> {
    let pin = manifest.pin(tool)?;
    if text_of(pin)?.trim() != as_checked.trim() {
        return Err(Code::Io.because("its pin was edited during the downloads").hint("run the command again"));
    }
    Ok(pin)
}

fn replacing(pin: Pin, tables: &str) -> Result<Vec<Splice>> {
    let newline = if pin.manifest.text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut splices = cuts(extents(&pin.manifest.text, item_of(pin)?));
    if let Some((_, first)) = splices.iter_mut().min_by_key(|(range, _)| range.start) {
        first.extend(tables.lines().flat_map(|line| [line, newline]));
    }
    Ok(if tables.lines().eq(text_of(pin)?.lines()) { Vec::new() } else { splices })
}

pub fn require_absent(manifest: &Manifest, name: &ToolName) -> Result<()> {
    manifest.find(name).map_or(Ok(()), |_| {
        Err(Code::Usage
            .because(format!("`{name}` is already in {}", manifest.origin))
            .hint(format!("`hatpin update {name}` moves it, and `hatpin remove {name}` takes it out")))
    })
}

/// A tool's tables, with the comments that sit on them.
pub fn text_of(pin: Pin) -> Result<String> {
    let mut extents = extents(&pin.manifest.text, item_of(pin)?);
    extents.sort_by_key(|extent| extent.start);
    Ok(extents.into_iter().map(|extent| &pin.manifest.text[extent]).collect())
}

/// The whole manifest's text, with this one tool changed.
pub fn repinned(pin: Pin, repin: &Repin) -> Result<String> {
    Ok(spliced(&pin.manifest.text, repinning(pin, repin)?))
}

/// The whole manifest's text, without these keys of one tool and of its artifacts' tables.
pub fn without_keys(pin: Pin, keys: &[&str]) -> Result<String> {
    let (text, tool) = (&pin.manifest.text, item_of(pin)?);
    let items = keys.iter().flat_map(|key| items_named(tool, key));
    Ok(spliced(text, cuts(items.flat_map(|item| extents(text, item)).collect())))
}

fn items_named<'d>(tool: &'d Item, key: &'d str) -> impl Iterator<Item = &'d Item> {
    let artifacts = tool.get("artifacts").and_then(Item::as_array_of_tables).into_iter().flatten();
    artifacts.filter_map(move |artifact| artifact.get(key)).chain(tool.get(key))
}

fn repinning(pin: Pin, repin: &Repin) -> Result<Vec<Splice>> {
    let tool = item_of(pin)?;
    let replace = |item: Option<&Item>, text: String| Some((item?.span()?, text));
    let mut splices = Vec::new();
    if repin.version != pin.tool.version {
        splices.extend(replace(tool.get("version"), format!("\"{}\"", repin.version)));
    }
    for (key, text) in &repin.keys {
        match text {
            Some(text) => splices.extend(replace(tool.get(key), Value::from(text).to_string())),
            None => {
                splices.extend(cuts(tool.get(key).map(|item| extents(&pin.manifest.text, item)).unwrap_or_default()))
            }
        }
    }
    if let Some(signers) = &repin.signers {
        splices.extend(signers::replacing(&pin.manifest.text, tool, signers).ok_or_else(|| uneditable(pin.manifest))?);
    }
    for (index, (fate, old)) in repin.artifacts.iter().zip(&pin.tool.artifacts).enumerate() {
        let (table, extents) = artifact_in(&pin.manifest.text, tool, index).ok_or_else(|| uneditable(pin.manifest))?;
        for (_, template) in repin.sources.iter().filter(|(of, _)| *of == index) {
            splices.extend(replace(table.get("url").or(table.get("pypi")), Value::from(template).to_string()));
        }
        match *fate {
            ArtifactEdit::Keep => {}
            ArtifactEdit::Drop => splices.extend(cuts(extents)),
            ArtifactEdit::Pin { sha256, size, tree } => {
                if sha256 != old.get_ref().sha256 {
                    splices.extend(replace(table.get("sha256"), format!("\"{sha256}\"")));
                }
                if Some(size) != old.get_ref().size {
                    splices.extend(replace(table.get("size"), size.to_string()));
                }
                if let Some(tree) = tree.filter(|tree| Some(*tree) != old.get_ref().tree()) {
                    let (tree, is_inline) = (Value::from(tree.to_string()), !tool["artifacts"].is_array_of_tables());
                    let after = if table.contains_key("size") { "size" } else { "sha256" };
                    let inserted = || insertion(&pin.manifest.text, table, is_inline, after, "tree", &tree);
                    splices.extend(replace(table.get("tree"), tree.to_string()).or_else(inserted));
                }
            }
        }
    }
    Ok(splices)
}

/// A new key after the key `after`, and written as that one is: inline, or on a line with the same beginning.
fn insertion(
    text: &str,
    table: &dyn TableLike,
    is_inline: bool,
    after: &str,
    key: &str,
    value: &Value,
) -> Option<Splice> {
    let (name, item) = table.get_key_value(after)?;
    let (start, end) = (name.span()?.start, item.span()?.end);
    if is_inline {
        return Some((end..end, format!(", {key} = {value}")));
    }
    let lead = text[..start].rsplit(['\n', '\u{feff}']).next()?;
    let end = text[end..].find(['\r', '\n']).map_or(text.len(), |rest| end + rest);
    Some((end..end, format!("{}{lead}{key} = {value}", if text.contains("\r\n") { "\r\n" } else { "\n" })))
}

fn item_of(pin: Pin<'_>) -> Result<&Item> {
    let parse =
        || Document::parse(pin.manifest.text.clone()).map_err(|error| Code::BadManifest.because(error.to_string()));
    let syntax = pin.manifest.syntax.get_or_init(parse).as_ref().map_err(Clone::clone)?;
    let tools = syntax.get("tools").and_then(Item::as_table);
    tools.and_then(|tools| tools.get(pin.name.as_str())).ok_or_else(|| uneditable(pin.manifest))
}

/// An artifact's keys, and the text that goes when it is dropped.
fn artifact_in<'d>(text: &str, tool: &'d Item, index: usize) -> Option<(&'d dyn TableLike, Vec<Range<usize>>)> {
    match tool.get("artifacts")? {
        Item::ArrayOfTables(tables) => {
            let table = tables.get(index)?;
            Some((table, table_extents(text, table)))
        }
        Item::Value(Value::Array(values)) => {
            let value = values.get(index)?;
            Some((value.as_inline_table()?, vec![element_extent(text, value.span()?)]))
        }
        _ => None,
    }
}

fn uneditable(manifest: &Manifest) -> Error {
    Code::BadManifest
        .because(format!("{} keeps its tools in one inline table, which hatpin does not edit", manifest.origin))
        .hint("give each tool a [tools.NAME] table")
}

fn spliced(old: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(range, _)| range.start);
    let (mut text, mut done) = (String::new(), 0);
    for (range, replacement) in splices {
        text += &old[done..range.start.max(done)];
        text += &replacement;
        done = done.max(range.end);
    }
    text + &old[done..]
}

fn cuts(extents: Vec<Range<usize>>) -> Vec<Splice> {
    extents.into_iter().map(|extent| (extent, String::new())).collect()
}
