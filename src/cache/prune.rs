//! Clean-up. It is safe beside an install: a reader keeps its open file, and a writer holds a lock.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use super::{BLOBS, Cache, PARTIALS, SOURCES};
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
    pub keep_only: Option<BTreeSet<Digest>>,
    pub dry_run: bool,
}

#[derive(Default)]
pub struct Pruned {
    /// Each entry's path in the cache, and its size.
    pub removed: Vec<(String, u64)>,
    pub kept_bytes: u64,
}

struct Entry {
    name: String,
    path: PathBuf,
    /// `None` for an unfinished download.
    sha256: Option<Digest>,
    size: u64,
    used: SystemTime,
}

/// A record is written just before its download is moved in.
const RECORD_GRACE: Duration = Duration::from_secs(60);

impl Cache {
    pub fn prune(&self, pruning: &Pruning) -> Result<Pruned> {
        let mut entries: Vec<_> = self.entries(BLOBS).chain(self.entries(PARTIALS)).collect();
        entries.sort_by_key(|entry| entry.used);
        let (mut doomed, mut kept): (Vec<_>, Vec<_>) = entries.into_iter().partition(|entry| {
            pruning.older_than.is_some_and(|age| entry.is_older_than(age))
                || pruning
                    .keep_only
                    .as_ref()
                    .is_some_and(|keep| entry.sha256.is_none_or(|sha256| !keep.contains(&sha256)))
        });
        let mut pruned = Pruned { kept_bytes: kept.iter().map(|entry| entry.size).sum(), ..Pruned::default() };
        kept.reverse();
        while let Some(entry) = kept.pop_if(|_| pruning.max_size.is_some_and(|max| pruned.kept_bytes > max)) {
            pruned.kept_bytes -= entry.size;
            doomed.push(entry);
        }

        for entry in doomed {
            if pruning.dry_run || entry.remove()? {
                pruned.removed.push((entry.name, entry.size));
            } else {
                pruned.kept_bytes += entry.size;
            }
        }
        if !pruning.dry_run {
            self.remove_orphaned_records()?;
        }
        Ok(pruned)
    }

    fn remove_orphaned_records(&self) -> Result<()> {
        for record in self.entries(SOURCES).filter(|record| record.is_older_than(RECORD_GRACE)) {
            if record.sha256.is_some_and(|sha256| !self.blob(sha256).exists()) {
                files::remove(&record.path)?;
            }
        }
        Ok(())
    }

    fn entries(&self, dir: &'static str) -> impl Iterator<Item = Entry> {
        files::names_in(&self.dir.join(dir)).into_iter().filter_map(move |name| {
            let path = self.dir.join(dir).join(&name);
            let found = path.symlink_metadata().ok().filter(|found| found.is_file())?;
            // Other people's files may be here too: only names of our own shape count.
            let sha256 = match dir {
                BLOBS => Some(name.parse().ok()?),
                SOURCES => Some(name.split_once('.').filter(|(_, key)| is_key(key))?.0.parse().ok()?),
                _ => is_key(&name).then_some(None)?,
            };
            Some(Entry { name: format!("{dir}/{name}"), path, sha256, size: found.len(), used: found.modified().ok()? })
        })
    }
}

impl Entry {
    fn is_older_than(&self, age: Duration) -> bool {
        self.used.elapsed().unwrap_or_default() >= age
    }

    /// False for a download that is under way.
    fn remove(&self) -> Result<bool> {
        let lock = self.sha256.is_none().then(|| FileLock::try_acquire(&self.path)).transpose()?;
        if matches!(lock, Some(None)) {
            return Ok(false);
        }
        files::remove(&self.path)?;
        Ok(true)
    }
}

/// Whether `name` is a source's key, alone or with a suffix.
fn is_key(name: &str) -> bool {
    name.split('.').next().is_some_and(|key| key.len() == 16 && key.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
