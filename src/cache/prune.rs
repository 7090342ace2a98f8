//! Clean-up. It is safe beside an install: a reader keeps its open file, and a writer holds a lock.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use serde::Serialize;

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
        let mut entries: Vec<_> = self.entries(BLOBS)?;
        entries.extend(self.entries(PARTIALS)?);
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
                pruned.removed.push(Removed { entry: entry.name, bytes: entry.size });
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
        for record in self.entries(SOURCES)? {
            if let Some(sha256) = record.sha256.filter(|_| record.is_older_than(RECORD_GRACE))
                && !files::is_present(&self.blob(sha256))?
            {
                files::remove(&record.path)?;
            }
        }
        Ok(())
    }

    fn entries(&self, dir: &'static str) -> Result<Vec<Entry>> {
        // Other people's files may be here too: only names of our own shape count.
        let digest_in = |name: &str| match dir {
            BLOBS => name.parse().ok().map(Some),
            SOURCES => name.split_once('.').filter(|(_, key)| is_key(key))?.0.parse().ok().map(Some),
            _ => is_key(name).then_some(None),
        };
        let mut entries = Vec::new();
        for name in files::names_in(&self.dir.join(dir))? {
            let path = self.dir.join(dir).join(&name);
            if let Some((sha256, found)) = digest_in(&name).zip(files::find(&path)?.filter(|found| found.is_file())) {
                entries.push(Entry {
                    name: format!("{dir}/{name}"),
                    path,
                    sha256,
                    size: found.len(),
                    used: found.modified()?,
                });
            }
        }
        Ok(entries)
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
