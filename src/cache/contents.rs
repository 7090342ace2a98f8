//! Lists and removes downloads, for `cache prune`. That is safe beside an install, because a reader keeps its open file
//! and a writer holds a lock.

use std::{
    io,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use super::{BLOBS, Cache, IMAGES, PARTIALS, SOURCES};
use crate::{
    model::Digest,
    sys::{FileLock, files},
};

/// A download in the cache.
pub struct CachedDownload {
    /// Its path within the cache, as reports show it.
    pub name: String,
    /// `None` for a file that no pin names: an unfinished download, or a piece of an image.
    pub sha256: Option<Digest>,
    pub size: u64,
    pub last_use: SystemTime,
    path: PathBuf,
}

impl Cache {
    /// The finished and unfinished downloads. People may keep other files here, so only names of hatpin's own form count.
    pub fn downloads(&self) -> io::Result<Vec<CachedDownload>> {
        let mut downloads = Vec::new();
        for name in files::names_in(&self.dir.join(BLOBS))? {
            if let Ok(sha256) = name.parse() {
                downloads.extend(self.describe(BLOBS, &name, Some(sha256))?);
            }
        }
        for name in files::names_in(&self.dir.join(PARTIALS))? {
            if starts_with_source_key(&name) {
                downloads.extend(self.describe(PARTIALS, &name, None)?);
            }
        }
        for name in files::names_in(&self.dir.join(IMAGES))? {
            if name.trim_end_matches(".json").parse::<Digest>().is_ok() {
                downloads.extend(self.describe(IMAGES, &name, None)?);
            }
        }
        Ok(downloads)
    }

    /// Removes the records of downloads that are gone. Another user's records may stay.
    pub fn remove_orphaned_records(&self) -> io::Result<()> {
        // A record is written just before its download is moved in.
        const GRACE: Duration = Duration::from_secs(60);

        for name in files::names_in(&self.dir.join(SOURCES))? {
            if let Some((sha256, key)) = name.split_once('.')
                && let Ok(sha256) = sha256.parse()
                && starts_with_source_key(key)
                && let Some(record) = self.describe(SOURCES, &name, None)?
                && record.last_use.elapsed().unwrap_or_default() >= GRACE
                && !files::is_present(&self.blob(sha256))?
            {
                let _ = files::remove(&record.path);
            }
        }
        Ok(())
    }

    fn describe(&self, dir: &str, name: &str, sha256: Option<Digest>) -> io::Result<Option<CachedDownload>> {
        let path = self.dir.join(dir).join(name);
        match files::find(&path)? {
            Some(metadata) if metadata.is_file() => {
                let (size, last_use) = (metadata.len(), metadata.modified()?);
                Ok(Some(CachedDownload { name: format!("{dir}/{name}"), sha256, size, last_use, path }))
            }
            _ => Ok(None),
        }
    }
}

impl CachedDownload {
    /// Returns false, and removes nothing, if the download is under way.
    pub fn remove(&self) -> io::Result<bool> {
        let mut _lock = None;
        if self.name.starts_with(PARTIALS) {
            _lock = FileLock::try_acquire(&self.path)?;
            if _lock.is_none() {
                return Ok(false);
            }
        }
        files::remove(&self.path)?;
        Ok(true)
    }
}

/// Whether `name` is a source's key, alone or followed by a dot and a suffix.
fn starts_with_source_key(name: &str) -> bool {
    name.split('.').next().is_some_and(|key| key.len() == 16 && key.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
