//! Gathers the edits of one command, and saves them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    time::Instant,
};

use fs_err as fs;
use similar::{Algorithm, TextDiff};

use super::{Change, Edit, edited, item_of, items_named, text_of, without_keys};
use crate::{
    manifest::{
        self, Manifest, Origin,
        document::TOOL_KEYS_OF_FORMAT_2,
        locate::{read, read_manifest_text, too_large},
        pin::lock_path,
        save::ManifestLock,
    },
    model::{Code, Error, Reporter, Result, ToolName, comma_list, limits},
    sys::files,
};

const NEW_FILE: &str = "# Pinned tools. `hatpin install` installs them, and `hatpin update` moves them.\nformat = 2\n";

pub struct Editor<'a> {
    path: PathBuf,
    dry_run: bool,
    reporter: Reporter<'a>,
    before: String,
    /// With the edits that are saved so far.
    pub manifest: Manifest,
    waiting: Vec<Edit>,
    next_save: Instant,
    left_out: BTreeSet<&'static str>,
    lock_diffs: String,
    refused: BTreeMap<ToolName, Error>,
}

impl<'a> Editor<'a> {
    /// A file that is not there yet is made by the first save.
    pub fn open(path: &Path, dry_run: bool, reporter: Reporter<'a>) -> Result<Self> {
        let before = match files::if_present(fs::metadata(path))? {
            None => String::new(),
            Some(found) if found.is_file() => read(path)?.text,
            Some(_) => {
                return Err(Code::Usage
                    .because(format!("{} is not a regular file, so it cannot be edited", path.display()))
                    .hint("pass --manifest the path of a pins.toml"));
            }
        };
        let (manifest, path, next_save) = (parse(path, before.clone())?, path.to_owned(), Instant::now());
        let (waiting, left_out, lock_diffs, refused) = Default::default();
        Ok(Self { path, dry_run, reporter, before, manifest, waiting, next_save, left_out, lock_diffs, refused })
    }

    /// Saves it at once, unless edits come so fast that saving each would be most of the work.
    pub fn push(&mut self, mut edit: Edit) -> Result<()> {
        if let (Change::Add(tables), 1) = (&mut edit.change, self.manifest.format()) {
            let alone = manifest::parse(self.manifest.origin.clone(), format!("{NEW_FILE}\n{tables}"))?;
            let pin = alone.pin(&edit.tool)?;
            let (tool, newer) = (item_of(pin)?, [&TOOL_KEYS_OF_FORMAT_2[..], &["tree"]].concat());
            self.left_out.extend(newer.iter().filter(|key| items_named(tool, key).next().is_some()));
            *tables = text_of(parse(&self.path, without_keys(pin, &newer)?)?.pin(&edit.tool)?)?;
        }
        if let (Change::Repin(repin, _), 1) = (&edit.change, self.manifest.format())
            && self.manifest.find(&edit.tool).is_some_and(|pin| pin.tool.version != repin.version)
        {
            self.left_out.extend(repin.artifacts.first().map(|_| "tree").into_iter().chain(["signer"]));
        }
        self.waiting.push(edit);
        let start = Instant::now();
        if start >= self.next_save {
            self.save_waiting();
            self.next_save = Instant::now() + start.elapsed() * 10;
        }
        Ok(())
    }

    /// Returns all changes as a unified diff, and why any edit was not made.
    pub fn finish(mut self) -> (String, BTreeMap<ToolName, Error>) {
        self.save_waiting();
        if !self.left_out.is_empty() {
            let keys = comma_list(self.left_out.iter().map(|key| format!("`{key}`")));
            self.reporter.warn(format!("left out {keys}, which format 1 lacks; `format = 2` turns it on"));
        }
        (diff(&self.path, &self.before, &self.manifest.text) + &self.lock_diffs, self.refused)
    }

    pub fn save_waiting(&mut self) {
        let edits = std::mem::take(&mut self.waiting);
        // Saved one by one, a bad edit stops no other.
        if edits.len() < 2 || self.save(&edits).is_err() {
            for edit in &edits {
                if let Err(error) = self.save(std::slice::from_ref(edit)) {
                    self.refused.insert(edit.tool.clone(), error);
                }
            }
        }
    }

    /// The edits apply to the file as it is now, which another process may have changed since `open`.
    pub fn save(&mut self, edits: &[Edit]) -> Result<()> {
        let mut next = parse(&self.path, edited(&self.manifest, edits)?)?;
        let mut locks = Vec::new();
        for edit in edits {
            locks.extend(self.lock_change(edit)?.map(|(old, new)| (&edit.tool, old, new)));
        }
        let is_same = next.text == self.manifest.text && !self.before.is_empty() && locks.is_empty();
        if !self.dry_run && !is_same {
            let turn =
                ManifestLock::take(&self.path, || self.reporter.step("waiting for another hatpin to finish its edit"))?;
            let mut save = || {
                let now = if files::is_file(&self.path)? { read_manifest_text(&self.path)? } else { String::new() };
                if now != self.manifest.text {
                    next = parse(&self.path, edited(&parse(&self.path, now)?, edits)?)?;
                }
                turn.save(&next.text, &Vec::from_iter(locks.iter().map(|(tool, _, new)| (*tool, *new))))
            };
            save().and(turn.end())?;
        }
        self.lock_diffs.extend(locks.iter().map(|(tool, old, new)| diff(&lock_path(&self.path, tool), old, new)));
        self.manifest = next;
        Ok(())
    }

    /// The old and the new text of the tool's lock, if they differ. The empty text stands for no file.
    fn lock_change<'e>(&self, Edit { tool, lock, .. }: &'e Edit) -> Result<Option<(String, &'e str)>> {
        let (Some(new), path) = (lock, lock_path(&self.path, tool)) else {
            return Ok(None);
        };
        if new.len() as u64 > limits::MANIFEST_BYTES {
            return Err(too_large(&path, Code::TooLarge));
        }
        let old = String::from_utf8_lossy(&files::if_present(fs::read(&path))?.unwrap_or_default()).into_owned();
        // A checkout with CRLF line ends is no reason to write.
        if old.lines().eq(new.lines()) {
            return Ok(None);
        }
        if let Some(other) = self.neighbour_that_locks(tool)?.filter(|_| !old.is_empty()) {
            if new.is_empty() {
                return Ok(None);
            }
            self.reporter.warn(format!("{other} shares {}, so give its `{tool}` the same pin", path.display()));
        }
        Ok(Some((old, new)))
    }

    /// Manifests in one directory share its `locks`.
    fn neighbour_that_locks(&self, tool: &ToolName) -> Result<Option<String>> {
        let own = files::if_present(fs::canonicalize(&self.path))?;
        for name in files::names_in(&Path::new(".").join(&self.path).with_file_name("."))? {
            let path = self.path.with_file_name(&name);
            if !name.ends_with(".toml") || files::if_present(fs::canonicalize(&path))? == own {
                continue;
            }
            match read_manifest_text(&path).and_then(|text| parse(&path, text)) {
                Ok(other) if other.find(tool).is_some_and(|pin| pin.tool.artifacts.is_empty()) => {
                    return Ok(Some(name));
                }
                Err(error) if error.code == Code::Io => return Err(error),
                _ => {}
            }
        }
        Ok(None)
    }
}

fn diff(path: &Path, old: &str, new: &str) -> String {
    let path = path.display().to_string();
    let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_lines(old, new);
    diff.unified_diff().header(&path, &path).to_string()
}

fn parse(path: &Path, text: String) -> Result<Manifest> {
    if text.len() as u64 > limits::MANIFEST_BYTES {
        return Err(too_large(path, Code::TooLarge));
    }
    manifest::parse(Origin::File(path.to_owned()), if text.is_empty() { NEW_FILE.to_owned() } else { text })
}
