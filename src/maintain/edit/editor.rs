//! Collects the edits of one command, and saves them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use fs_err as fs;
use similar::{Algorithm, TextDiff};

use super::{
    changes::{self, Change},
    draft::PinDraft,
};
use crate::{
    maintain::{
        helpers,
        report::{EditOutcome, PinDetails},
    },
    manifest::{
        self, Manifest, Origin, Pin,
        locate::read,
        pin::lock_path,
        save::Transaction,
        text_file::{read_manifest_text, too_large},
    },
    model::{Code, Error, Reporter, Result, ToolName, comma_list, limits},
    ops::{Status, ToolReport},
    sys::files,
};

const NEW_FILE: &str = "# Pinned tools. `hatpin install` installs them, and `hatpin update` moves them.\nformat = 2\n";

/// After a save, edits are collected for this many times as long as the save took.
const PAUSE_FACTOR: u32 = 10;

pub struct Editor<'a> {
    path: PathBuf,
    dry_run: bool,
    reporter: Reporter<'a>,
    /// The text of the file when it was opened, or `None` if there was no file.
    original_text: Option<String>,
    /// The manifest with the edits that have been saved so far.
    manifest: Arc<Manifest>,
    unsaved: Vec<Edit>,
    next_save: Instant,
    /// The keys that were not written because the manifest has format 1.
    left_out: BTreeSet<&'static str>,
    lock_diffs: String,
    /// The edits that could not be saved.
    failures: BTreeMap<ToolName, Error>,
}

struct Edit {
    tool: ToolName,
    change: Change,
    lock: LockEdit,
}

enum LockEdit {
    Keep,
    Write(String),
    Remove,
}

/// A lock file that a save changes. `None` stands for no file.
struct LockChange<'e> {
    tool: &'e ToolName,
    old: Option<String>,
    new: Option<&'e str>,
}

impl<'a> Editor<'a> {
    /// Opens a manifest for editing. If the file does not exist, the first save creates it.
    pub fn open(path: &Path, dry_run: bool, reporter: Reporter<'a>) -> Result<Self> {
        let original_text = match files::if_present(fs::metadata(path))? {
            None => None,
            Some(metadata) if metadata.is_file() => Some(read(path)?.text),
            Some(_) => {
                return Err(Code::Usage
                    .because(format!("{} is not a regular file, so it cannot be edited", path.display()))
                    .hint("pass --manifest the path of a pins.toml"));
            }
        };
        Ok(Self {
            path: path.to_owned(),
            dry_run,
            reporter,
            manifest: Arc::new(parse(path, original_text.clone().unwrap_or_default())?),
            original_text,
            unsaved: Vec::new(),
            next_save: Instant::now(),
            left_out: BTreeSet::new(),
            lock_diffs: String::new(),
            failures: BTreeMap::new(),
        })
    }

    /// Creates a manifest with no tools.
    pub fn create(path: &Path, reporter: Reporter<'a>) -> Result<()> {
        if files::is_present(path)? {
            return Err(Code::Usage
                .because(format!("{} is already there", path.display()))
                .hint("`hatpin add` puts tools in it"));
        }
        Self::open(path, false, reporter)?.save(&[])
    }

    /// The manifest as it was last saved. It always has the latest pins of the runtimes and helpers, which other
    /// tools depend on. Edits of other tools may still be waiting.
    pub fn manifest(&self) -> Arc<Manifest> {
        self.manifest.clone()
    }

    /// Adds a tool. If it is copied from the pin `original`, it keeps the comments of that one.
    pub fn add(&mut self, mut draft: PinDraft, original: Option<Pin>, lock: Option<String>) -> Result<()> {
        if self.manifest.format() == 1 {
            self.left_out.extend(draft.remove_format_2_keys());
        }
        let tables = match original {
            Some(original) => changes::rewritten(original, &draft)?,
            None => draft.to_text(),
        };
        let lock = lock.map_or(LockEdit::Keep, LockEdit::Write);
        self.queue(Edit { tool: draft.name, change: Change::Add { tables }, lock });
        Ok(())
    }

    /// Replaces `pin` with `new`. Returns whether the two differ.
    pub fn update(&mut self, pin: Pin, mut new: PinDraft, lock: Option<String>) -> Result<bool> {
        let old = PinDraft::of_pin(pin)?;
        if self.manifest.format() == 1 {
            let removed = new.remove_format_2_keys();
            if old.keys.get("version") != new.keys.get("version") {
                self.left_out.extend(removed);
                // Nobody was asked who signed the new version.
                self.left_out.insert("signer");
            }
        }
        let differs = old != new;
        let change = Change::Update { old: Box::new(old), new: Box::new(new) };
        self.queue(Edit { tool: pin.name.clone(), change, lock: lock.map_or(LockEdit::Keep, LockEdit::Write) });
        Ok(differs)
    }

    /// Removes the tools and their locks in one save.
    pub fn remove(&mut self, pins: &[Pin]) -> Result<()> {
        let mut edits = Vec::new();
        for pin in pins {
            let lock = if pin.tool.artifacts.is_empty() { LockEdit::Remove } else { LockEdit::Keep };
            edits.push(Edit { tool: pin.name.clone(), change: Change::Remove, lock });
        }
        self.save(&edits)
    }

    /// Saves the edits that are still waiting. One that cannot be saved does not stop the others.
    pub fn flush(&mut self) {
        let edits = std::mem::take(&mut self.unsaved);
        if edits.len() > 1 && self.save(&edits).is_ok() {
            return;
        }
        for edit in &edits {
            if let Err(error) = self.save(std::slice::from_ref(edit)) {
                self.failures.insert(edit.tool.clone(), error);
            }
        }
    }

    /// Saves what is left, and marks each tool whose edit could not be saved as failed.
    pub fn finish(mut self, mut reports: Vec<ToolReport<PinDetails>>) -> EditOutcome {
        self.flush();
        if !self.left_out.is_empty() {
            let keys = comma_list(self.left_out.iter().map(|key| format!("`{key}`")));
            self.reporter.warn(format!("left out {keys}, which format 1 lacks; `format = 2` turns it on"));
        }

        // If a tool was named twice, it is the later edit that failed.
        for report in reports.iter_mut().rev() {
            if let Some(error) = self.failures.remove(&report.name) {
                let version = report.detail.as_ref().and_then(|details| details.previous_version.as_ref());
                *report = ToolReport::new(&report.name, version, Status::Failed).with_error(error);
            }
        }
        let manifest_diff = unified_diff(&self.path, self.original_text.as_deref(), Some(&self.manifest.text));
        EditOutcome { reports, diff: manifest_diff + &self.lock_diffs }
    }

    /// Saves the edit at once, unless edits come so fast that saving each one would be most of the work.
    fn queue(&mut self, edit: Edit) {
        let is_needed_now = helpers::is_helper(&edit.tool);
        self.unsaved.push(edit);

        let start = Instant::now();
        if is_needed_now || start >= self.next_save {
            self.flush();
            self.next_save = Instant::now() + start.elapsed() * PAUSE_FACTOR;
        }
    }

    fn save(&mut self, edits: &[Edit]) -> Result<()> {
        let mut edited = self.edited(&self.manifest, edits)?;
        let mut locks = Vec::new();
        for edit in edits {
            locks.extend(self.lock_change(edit)?);
        }

        let is_new_file = self.original_text.as_ref().is_none_or(String::is_empty);
        let has_changes = is_new_file || edited.text != self.manifest.text || !locks.is_empty();
        if has_changes && !self.dry_run {
            let on_wait = || self.reporter.note("waiting for another hatpin to finish its edit");
            let transaction = Transaction::begin(&self.path, on_wait)?;
            let committed = self.commit(&transaction, edited, edits, &locks);
            let ended = transaction.end();
            edited = committed?;
            if let Err(error) = ended {
                self.reporter.warn(format!("the edit is saved, and the next command will finish it: {error}"));
            }
        }

        for LockChange { tool, old, new } in &locks {
            self.lock_diffs += &unified_diff(&lock_path(&self.path, tool), old.as_deref(), *new);
        }
        self.manifest = Arc::new(edited);
        Ok(())
    }

    /// Writes `edited`. If another process has changed the file meanwhile, the edits are applied to its text instead.
    fn commit(
        &self,
        transaction: &Transaction,
        mut edited: Manifest,
        edits: &[Edit],
        locks: &[LockChange],
    ) -> Result<Manifest> {
        let on_disk = if files::is_file(&self.path)? { read_manifest_text(&self.path)? } else { String::new() };
        if on_disk != self.manifest.text {
            edited = self.edited(&parse(&self.path, on_disk)?, edits)?;
        }
        let lock_texts: Vec<_> = locks.iter().map(|lock| (lock.tool, lock.new)).collect();
        transaction.commit(&edited.text, &lock_texts)?;
        Ok(edited)
    }

    fn edited(&self, manifest: &Manifest, edits: &[Edit]) -> Result<Manifest> {
        parse(&self.path, changes::apply(manifest, edits.iter().map(|edit| (&edit.tool, &edit.change)))?)
    }

    /// Returns `None` if the tool's lock file stays as it is.
    fn lock_change<'e>(&self, edit: &'e Edit) -> Result<Option<LockChange<'e>>> {
        let (tool, path) = (&edit.tool, lock_path(&self.path, &edit.tool));
        let new = match &edit.lock {
            LockEdit::Keep => return Ok(None),
            LockEdit::Write(text) if text.len() as u64 > limits::MANIFEST_BYTES => {
                return Err(too_large(&path, Code::TooLarge));
            }
            LockEdit::Write(text) => Some(text.as_str()),
            LockEdit::Remove => None,
        };
        let old = files::if_present(fs::read(&path))?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());

        let is_same = match (&old, new) {
            // A checkout with CRLF line ends is no reason to write.
            (Some(old), Some(new)) => old.lines().eq(new.lines()),
            (None, None) => true,
            _ => false,
        };
        if is_same {
            return Ok(None);
        }
        if old.is_some()
            && let Some(neighbour) = self.neighbour_that_locks(tool)?
        {
            if new.is_none() {
                return Ok(None);
            }
            self.reporter.warn(format!("{neighbour} shares {}, so give its `{tool}` the same pin", path.display()));
        }
        Ok(Some(LockChange { tool, old, new }))
    }

    /// Another manifest in the same directory that uses this tool's lock file.
    fn neighbour_that_locks(&self, tool: &ToolName) -> Result<Option<String>> {
        let own_path = files::if_present(fs::canonicalize(&self.path))?;
        for name in files::names_in(&Path::new(".").join(&self.path).with_file_name("."))? {
            let path = self.path.with_file_name(&name);
            if !name.ends_with(".toml") || files::if_present(fs::canonicalize(&path))? == own_path {
                continue;
            }
            // A local manifest's locks have names of their own.
            if lock_path(&path, tool).file_name() != lock_path(&self.path, tool).file_name() {
                continue;
            }
            match read_manifest_text(&path).and_then(|text| parse(&path, text)) {
                Ok(other) if other.find(tool).is_some_and(|pin| pin.tool.artifacts.is_empty()) => {
                    return Ok(Some(name));
                }
                Err(error) if error.code == Code::Io => return Err(error),
                // Most TOML files are no manifests.
                _ => {}
            }
        }
        Ok(None)
    }
}

fn unified_diff(path: &Path, old: Option<&str>, new: Option<&str>) -> String {
    let path = path.display().to_string();
    let mut config = TextDiff::configure();
    let diff = config.algorithm(Algorithm::Patience).diff_lines(old.unwrap_or_default(), new.unwrap_or_default());
    diff.unified_diff().header(&path, &path).to_string()
}

/// An empty file is treated like a missing one: it starts as a new manifest.
fn parse(path: &Path, text: String) -> Result<Manifest> {
    if text.len() as u64 > limits::MANIFEST_BYTES {
        return Err(too_large(path, Code::TooLarge));
    }
    let text = if text.is_empty() { NEW_FILE.to_owned() } else { text };
    manifest::parse(Origin::File(path.to_owned()), text)
}
