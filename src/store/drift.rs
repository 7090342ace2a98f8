//! Compares files on disk with what a receipt says of them.

use std::{
    fmt,
    fs::Metadata,
    io,
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use serde::Serialize;

use crate::{
    model::{InnerPath, Result, Tree, TreeEntry},
    sys::{self, files, os},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckDepth {
    /// Trusts a file whose size, time and mode are as they were.
    Quick,
    Hash,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Drift {
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    pub change: DriftKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DriftKind {
    Changed,
    Mode,
    Missing,
    Added,
}

/// How `entries`, which lie below `dir` and were given `time`, differ. A directory may hold only what is in `known`.
pub(super) fn differences<'e>(
    dir: &Path,
    entries: impl IntoIterator<Item = (&'e InnerPath, &'e TreeEntry)>,
    known: &Tree,
    time: i64,
    depth: CheckDepth,
) -> Result<Vec<Drift>> {
    let (mut drift, mut to_hash) = (Vec::new(), Vec::new());
    for (inner, entry) in entries {
        let path = dir.join(inner);
        let Some(found) = files::find(&path)? else {
            drift.push(Drift { path, change: DriftKind::Missing });
            continue;
        };
        match (compare(entry, &path, &found)?, entry) {
            (Some(change), _) => drift.push(Drift { path, change }),
            (None, TreeEntry::File { blake3, .. }) => {
                if depth == CheckDepth::Hash
                    || found.modified()? != UNIX_EPOCH + Duration::from_secs(time.unsigned_abs())
                {
                    to_hash.push((path, blake3));
                }
            }
            (None, TreeEntry::Dir) => {
                let is_known = |name: &String| name.parse().is_ok_and(|name| known.contains_key(&inner.join(&name)));
                let added = files::names_in(&path)?.into_iter().filter(|name| !is_known(name));
                drift.extend(added.map(|name| Drift { path: path.join(name), change: DriftKind::Added }));
            }
            (None, TreeEntry::Link(_)) => {}
        }
    }
    let hashes = sys::map_on_cores(&to_hash, |(path, _)| files::if_present(sys::hash_file(path)));
    for ((path, recorded), actual) in to_hash.into_iter().zip(hashes) {
        if actual? != Some(*recorded) {
            drift.push(Drift { path, change: DriftKind::Changed });
        }
    }
    Ok(drift)
}

/// What differs, short of the content.
fn compare(entry: &TreeEntry, path: &Path, found: &Metadata) -> io::Result<Option<DriftKind>> {
    let has = |bits: u32, wanted: u32| os::mode(found).is_none_or(|mode| mode & bits == wanted);
    let (is_same, has_mode) = match entry {
        // A directory may inherit setgid from its parent.
        TreeEntry::Dir => (found.is_dir(), has(0o777, 0o755)),
        TreeEntry::File { size, executable, .. } => {
            (found.is_file() && found.len() == *size, has(0o7777, TreeEntry::mode(*executable)))
        }
        TreeEntry::Link(target) => (os::read_link(path)?.is_some_and(|actual| actual == Path::new(target)), true),
    };
    Ok(match (is_same, has_mode) {
        (false, _) => Some(DriftKind::Changed),
        (true, false) => Some(DriftKind::Mode),
        (true, true) => None,
    })
}

impl Drift {
    /// For a path that is not what it should be.
    pub fn at(path: PathBuf) -> io::Result<Self> {
        Ok(Self { change: if files::is_present(&path)? { DriftKind::Changed } else { DriftKind::Missing }, path })
    }
}

/// A path that is not UTF-8 must not cost the whole document.
fn lossy<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let change = match self.change {
            DriftKind::Changed => "changed",
            DriftKind::Mode => "mode changed",
            DriftKind::Missing => "missing",
            DriftKind::Added => "added",
        };
        write!(f, "{change}: {}", self.path.display())
    }
}
