//! Compares a generation on disk with its receipt.

use std::{
    fmt,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{Generation, Runtime};
use crate::{
    model::{Entry, InnerPath, Result},
    sys::{self, files},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Trusts a file whose size, time and mode are as they were.
    Quick,
    Hash,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Drift {
    pub path: PathBuf,
    pub change: Change,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Changed,
    Mode,
    Missing,
    Added,
}

impl Generation {
    /// Every difference but the bytecode that Python writes as it runs.
    pub fn drift(&self, depth: Depth) -> Result<Vec<Drift>> {
        let mut drift = self.differences(depth)?;
        if matches!(self.receipt.runtime, Some(Runtime::Python { .. })) {
            let is_bytecode = |path: &Path| path.ancestors().take(2).any(|path| path.ends_with("__pycache__"));
            drift.retain(|drift| drift.change != Change::Added || !is_bytecode(&drift.path));
        }
        Ok(drift)
    }

    pub(super) fn differences(&self, depth: Depth) -> Result<Vec<Drift>> {
        let (tree, time) = (self.tree(), self.time());
        let mut drift = Vec::new();
        let mut to_hash = Vec::new();

        let top = InnerPath::default();
        for (inner, entry) in [(&top, &Entry::Dir)].into_iter().chain(&self.receipt.files) {
            let path = tree.join(inner);
            let found = path.symlink_metadata();
            match (found.as_ref().map(|found| compare(entry, &path, found)), entry) {
                (Err(_), _) => drift.push(Drift { path, change: Change::Missing }),
                (Ok(Some(change)), _) => drift.push(Drift { path, change }),
                (Ok(None), Entry::File { blake3, .. }) => {
                    if depth == Depth::Hash || found.is_ok_and(|found| (found.mtime(), found.mtime_nsec()) != (time, 0))
                    {
                        to_hash.push((path, blake3));
                    }
                }
                (Ok(None), Entry::Dir) => drift.extend(self.additions(inner, &path)),
                (Ok(None), Entry::Link(_)) => {}
            }
        }
        for (command, inner) in &self.receipt.commands {
            drift.extend(link_drift(self.program(command), &Self::link_into_tree(inner)));
        }

        let hashes = sys::map_on_cores(&to_hash, |(path, _)| sys::hash_file(path));
        for ((path, recorded), actual) in to_hash.into_iter().zip(hashes) {
            if actual? != *recorded {
                drift.push(Drift { path, change: Change::Changed });
            }
        }
        drift.sort();
        Ok(drift)
    }

    fn additions(&self, inner: &InnerPath, dir: &Path) -> Vec<Drift> {
        let is_recorded = |name: &String| {
            format!("./{inner}/{name}").parse().is_ok_and(|path| self.receipt.files.contains_key(&path))
        };
        let added = files::names_in(dir).into_iter().filter(|name| !is_recorded(name));
        added.map(|name| Drift { path: dir.join(name), change: Change::Added }).collect()
    }
}

/// What differs, short of the content.
fn compare(entry: &Entry, path: &Path, found: &Metadata) -> Option<Change> {
    let (is_same, has_mode) = match entry {
        // A directory may inherit setgid from its parent.
        Entry::Dir => (found.is_dir(), found.mode() & 0o777 == 0o755),
        Entry::File { size, executable, .. } => {
            (found.is_file() && found.len() == *size, found.mode() & 0o7777 == Entry::mode(*executable))
        }
        Entry::Link(target) => (path.read_link().is_ok_and(|actual| actual == Path::new(target)), true),
    };
    match (is_same, has_mode) {
        (false, _) => Some(Change::Changed),
        (true, false) => Some(Change::Mode),
        (true, true) => None,
    }
}

pub fn link_drift(path: PathBuf, target: &Path) -> Option<Drift> {
    let change = if files::is_present(&path) { Change::Changed } else { Change::Missing };
    (!path.read_link().is_ok_and(|actual| actual == target)).then_some(Drift { path, change })
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let change = match self.change {
            Change::Changed => "changed",
            Change::Mode => "mode changed",
            Change::Missing => "missing",
            Change::Added => "added",
        };
        write!(f, "{change}: {}", self.path.display())
    }
}
