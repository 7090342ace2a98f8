//! Changes to the text of a manifest. Each replaces a few byte ranges, so all else stays as it was typed.

mod editor;
mod new_tool;

use std::ops::Range;

pub use editor::Editor;
pub use new_tool::{Address, NewArtifact, NewTool};
use toml_edit::{Document, Item, Table, TableLike, Value};

use super::Manifest;
use crate::model::{Code, Digest, Error, Result, ToolName, Version};

/// A tool's new version, and the fate of each of its artifacts in the manifest's order.
pub struct Repin {
    pub version: Version,
    pub artifacts: Vec<Fate>,
    /// For a Python or Node tool, the text of its lock.
    pub lock: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Fate {
    Keep,
    Pin { sha256: Digest, size: u64 },
    Drop,
}

type Splice = (Range<usize>, String);

impl Manifest {
    /// A tool's tables, with the comments that sit on them.
    pub fn text_of(&self, name: &ToolName) -> Result<String> {
        let syntax = self.syntax()?;
        let mut extents = extents(&self.text, self.tool_in(&syntax, name)?);
        extents.sort_by_key(|extent| extent.start);
        Ok(extents.into_iter().map(|extent| &self.text[extent]).collect())
    }

    pub fn with_tables(&self, tables: &str) -> String {
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut text = self.text.clone();
        if !text.ends_with('\n') {
            text += newline;
        }
        text += newline;
        text.extend(tables.trim().lines().flat_map(|line| [line, newline]));
        text
    }

    pub fn without_tool(&self, name: &ToolName) -> Result<String> {
        let syntax = self.syntax()?;
        Ok(self.spliced(cuts(extents(&self.text, self.tool_in(&syntax, name)?))))
    }

    pub fn without_key(&self, name: &ToolName, key: &str) -> Result<String> {
        let syntax = self.syntax()?;
        let item = self.tool_in(&syntax, name)?.get(key);
        Ok(self.spliced(cuts(item.map(|item| extents(&self.text, item)).unwrap_or_default())))
    }

    pub fn repinned(&self, name: &ToolName, repin: &Repin) -> Result<String> {
        let (syntax, pinned) = (self.syntax()?, self.pin(name)?.tool);
        let tool = self.tool_in(&syntax, name)?;
        let replace = |item: Option<&Item>, text: String| Some((item?.span()?, text));
        let mut splices = Vec::new();
        if repin.version != pinned.version {
            splices.extend(replace(tool.get("version"), format!("\"{}\"", repin.version)));
        }
        for (index, (fate, old)) in repin.artifacts.iter().zip(&pinned.artifacts).enumerate() {
            let (table, extents) = self.artifact_in(tool, index).ok_or_else(|| self.uneditable())?;
            match *fate {
                Fate::Keep => {}
                Fate::Drop => splices.extend(cuts(extents)),
                Fate::Pin { sha256, size } => {
                    if sha256 != old.get_ref().sha256 {
                        splices.extend(replace(table.get("sha256"), format!("\"{sha256}\"")));
                    }
                    if Some(size) != old.get_ref().size {
                        splices.extend(replace(table.get("size"), size.to_string()));
                    }
                }
            }
        }
        Ok(self.spliced(splices))
    }

    fn syntax(&self) -> Result<Document<&str>> {
        Document::parse(self.text.as_str()).map_err(|error| Code::BadManifest.because(error.to_string()))
    }

    fn tool_in<'d>(&self, syntax: &'d Document<&str>, name: &ToolName) -> Result<&'d Item> {
        self.pin(name)?;
        let tools = syntax.get("tools").and_then(Item::as_table);
        tools.and_then(|tools| tools.get(name.as_str())).ok_or_else(|| self.uneditable())
    }

    /// An artifact's keys, and the text that goes when it is dropped.
    fn artifact_in<'d>(&self, tool: &'d Item, index: usize) -> Option<(&'d dyn TableLike, Vec<Range<usize>>)> {
        match tool.get("artifacts")? {
            Item::ArrayOfTables(tables) => {
                let table = tables.get(index)?;
                Some((table, table_extents(&self.text, table)))
            }
            Item::Value(Value::Array(values)) => {
                let value = values.get(index)?;
                Some((value.as_inline_table()?, vec![element_extent(&self.text, value.span()?)]))
            }
            _ => None,
        }
    }

    fn uneditable(&self) -> Error {
        Code::BadManifest
            .because(format!("{} keeps its tools in one inline table, which hatpin does not edit", self.origin))
            .hint("give each tool a [tools.NAME] table")
    }

    fn spliced(&self, mut splices: Vec<Splice>) -> String {
        splices.sort_by_key(|(range, _)| range.start);
        let (mut text, mut done) = (String::new(), 0);
        for (range, replacement) in splices {
            text += &self.text[done..range.start.max(done)];
            text += &replacement;
            done = done.max(range.end);
        }
        text + &self.text[done..]
    }
}

fn cuts(extents: Vec<Range<usize>>) -> Vec<Splice> {
    extents.into_iter().map(|extent| (extent, String::new())).collect()
}

/// The whole lines that an item is written on. Its tables need not be neighbours.
fn extents(text: &str, item: &Item) -> Vec<Range<usize>> {
    match item {
        Item::Table(table) => table_extents(text, table),
        Item::ArrayOfTables(tables) => tables.iter().flat_map(|table| table_extents(text, table)).collect(),
        _ => item.span().map(|span| whole_lines(text, span)).into_iter().collect(),
    }
}

fn table_extents(text: &str, table: &Table) -> Vec<Range<usize>> {
    let Some(header) = table.span().filter(|_| !table.is_implicit() && !table.is_dotted()) else {
        return table.iter().flat_map(|(_, item)| extents(text, item)).collect();
    };
    let values = table.get_values();
    let end = values.iter().filter_map(|(_, value)| value.span()).fold(header.end, |end, span| end.max(span.end));
    let own = whole_lines(text, header.start..end);

    // Comments that touch the header belong to it, unless they open the file.
    let mut above = text[..own.start].split_inclusive('\n').rev().peekable();
    let comments: usize =
        std::iter::from_fn(|| above.next_if(|line| line.trim_start().starts_with('#'))).map(str::len).sum();
    let lead = match above.next() {
        Some(line) if line.trim().is_empty() => comments + line.len(),
        Some(line) if !line.starts_with('\u{feff}') => comments,
        _ => 0,
    };
    let has_header =
        |item: &&Item| item.is_array_of_tables() || item.as_table().is_some_and(|table| !table.is_dotted());
    let below = table.iter().map(|(_, item)| item).filter(has_header).flat_map(|item| extents(text, item));
    std::iter::once(own.start - lead..own.end).chain(below).collect()
}

/// An array's element with its comma, and with its lines if it has them to itself.
fn element_extent(text: &str, span: Range<usize>) -> Range<usize> {
    let rest = &text[span.end..];
    let end = text.len() - rest.trim_start().strip_prefix(',').unwrap_or(rest).len();
    let lines = whole_lines(text, span.start..end);
    let (before, after) = (text[lines.start..span.start].trim(), text[end..lines.end].trim());
    if before.is_empty() && (after.is_empty() || after.starts_with('#')) { lines } else { span.start..end }
}

fn whole_lines(text: &str, span: Range<usize>) -> Range<usize> {
    let start = text[..span.start].rfind('\n').map_or(0, |newline| newline + 1);
    start..text[span.end..].find('\n').map_or(text.len(), |newline| span.end + newline + 1)
}
