//! Clean-up. It is safe beside an install: a reader keeps its open file, and a writer holds a lock.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use serde::Serialize;

use super::{BLOBS, Cache, PARTIALS, SOURCES, TREES, TreeName};
use crate::{
    model::{Digest, Result},
    sys::{FileLock, files},
};

/// An entry goes if any of the rules says so.
pub struct Pruning {
    /// Since its last use.
    pub older_than: Option<Duration>,
    /// The longest unused go first.
    pub max_size: Option<u64>,
    /// The downloads and the trees to keep.
    pub keep_only: Option<(BTreeSet<Digest>, BTreeSet<String>)>,
    pub dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct Pruned {
    pub removed: Vec<Removed>,
    pub kept_bytes: u64,
}

#[derive(Serialize)]
pub struct Removed {
    /// Its path in the cache.
    pub entry: String,
    pub bytes: u64,
}

struct CacheItem {
    name: String,
    path: PathBuf,
    kind: Kind,
    size: u64,
    used: SystemTime,
}

enum Kind {
    /// A download, or the record of one.
    Download(Digest),
    Unfinished,
    Tree(TreeName),
}

/// A record is written just before its download is moved in.
const RECORD_GRACE: Duration = Duration::from_secs(60);

impl Cache {
    /// `remove_tree` returns false for one that is in use. It is asked in a dry run too.
    pub fn prune(&self, pruning: &Pruning, remove_tree: impl Fn(&Path) -> Result<bool>) -> Result<Pruned> {
        let mut entries: Vec<_> = self.entries(BLOBS)?;
        entries.extend(self.entries(PARTIALS)?);
        entries.extend(self.entries(TREES)?);
        entries.sort_by_key(|entry| entry.used);
        let (doomed, kept): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| {
            pruning.older_than.is_some_and(|age| entry.is_older_than(age))
                || pruning.keep_only.as_ref().is_some_and(|(downloads, trees)| match &entry.kind {
                    Kind::Download(sha256) => !downloads.contains(sha256),
                    Kind::Unfinished => true,
                    Kind::Tree(name) => !trees.contains(&name.entry()),
                })
        });
        let mut pruned = Pruned { kept_bytes: doomed.iter().chain(&kept).map(|it| it.size).sum(), ..Pruned::default() };
        // What is spared stays in the count, so others go in its place.
        let is_full = |pruned: &Pruned| pruning.max_size.is_some_and(|max| pruned.kept_bytes > max);
        for (entry, is_doomed) in doomed.into_iter().map(|it| (it, true)).chain(kept.into_iter().map(|it| (it, false)))
        {
            let is_gone = match entry.kind {
                _ if !is_doomed && !is_full(&pruned) => false,
                Kind::Tree(_) => remove_tree(&entry.path)?,
                _ => pruning.dry_run || entry.remove()?,
            };
            if is_gone {
                pruned.kept_bytes -= entry.size;
                pruned.removed.push(Removed { entry: entry.name, bytes: entry.size });
            }
        }
        if !pruning.dry_run {
            self.remove_orphaned_records()?;
        }
        Ok(pruned)
    }

    fn remove_orphaned_records(&self) -> Result<()> {
        for record in self.entries(SOURCES)? {
            if let Kind::Download(sha256) = record.kind
                && record.is_older_than(RECORD_GRACE)
                && !files::is_present(&self.blob(sha256))?
            {
                files::remove(&record.path)?;
            }
        }
        Ok(())
    }

    fn entries(&self, dir: &'static str) -> Result<Vec<CacheItem>> {
        // Other people's files may be here too: only names of our own shape count.
        let kind_of = |name: &str| match dir {
            BLOBS => name.parse().ok().map(Kind::Download),
            SOURCES => name.split_once('.').filter(|(_, key)| is_key(key))?.0.parse().ok().map(Kind::Download),
            TREES => TreeName::parse(name).map(Kind::Tree),
            _ => is_key(name).then_some(Kind::Unfinished),
        };
        let mut entries = Vec::new();
        for name in files::names_in(&self.dir.join(dir))? {
            let path = self.dir.join(dir).join(&name);
            let found = files::find(&path)?.filter(|found| if dir == TREES { found.is_dir() } else { found.is_file() });
            if let Some((kind, found)) = kind_of(&name).zip(found) {
                let (size, used) = (size_of(&path)?, found.modified()?);
                entries.push(CacheItem { name: format!("{dir}/{name}"), path, kind, size, used });
            }
        }
        Ok(entries)
    }
}

impl CacheItem {
    fn is_older_than(&self, age: Duration) -> bool {
        self.used.elapsed().unwrap_or_default() >= age
    }

    /// False for a download that is under way.
    fn remove(&self) -> Result<bool> {
        let lock = matches!(self.kind, Kind::Unfinished).then(|| FileLock::try_acquire(&self.path)).transpose()?;
        if matches!(lock, Some(None)) {
            return Ok(false);
        }
        files::remove(&self.path)?;
        Ok(true)
    }
}

fn size_of(path: &Path) -> io::Result<u64> {
    match files::find(path)? {
        Some(found) if found.is_dir() => match files::names_in(path) {
            // Another user's run is at work in there.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(0),
            names => names?.iter().map(|name| size_of(&path.join(name))).sum(),
        },
        found => Ok(found.map_or(0, |found| found.len())),
    }
}

/// Whether `name` is a source's key, alone or with a suffix.
fn is_key(name: &str) -> bool {
    name.split('.').next().is_some_and(|key| key.len() == 16 && key.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
