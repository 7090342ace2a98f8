//! A download that is being written into the cache.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    path::PathBuf,
};

use fs_err as fs;

use super::{BLOBS, Cache, PARTIALS, SOURCES, ServedBy};
use crate::{
    model::{Digest, Reporter, Result, Source},
    sys::{FileLock, files, os},
};

/// A download on its way into the cache. What it holds outlives the process, to be resumed.
pub struct Partial<'a> {
    cache: &'a Cache,
    path: PathBuf,
    lock: FileLock,
    stored: bool,
}

impl Cache {
    /// Waits while another process downloads from `source`.
    pub fn partial(&self, source: &Source, reporter: Reporter) -> Result<Partial<'_>> {
        let key = Digest::of(source.identity()).short();
        let path = self.dir.join(PARTIALS).join(&key);
        files::create_shared_dirs(&self.dir.join(PARTIALS))?;
        let mut lock = FileLock::acquire(&path, || reporter.note("waiting for another download of the same file"))?;
        files::give_to_directory_owner(&path);
        if lock.exclusive {
            return Ok(Partial { cache: self, path, lock, stored: false });
        }
        // Without locks, only a file of our own is safe from other writers.
        let (file, path) = tempfile::NamedTempFile::with_prefix_in(format!("{key}."), self.dir.join(PARTIALS))?
            .keep()
            .map_err(|kept| kept.error)?;
        lock.file = fs::File::from_parts(file, &path);
        Ok(Partial { cache: self, path, lock, stored: false })
    }
}

impl Partial<'_> {
    /// The number of bytes that have been downloaded so far.
    pub fn held(&self) -> io::Result<u64> {
        Ok(self.lock.file.metadata()?.len())
    }

    /// Reads the bytes so far. The reader shares its position with `append`, so read it to the end before appending.
    pub fn reread(&mut self) -> io::Result<impl Read + Send + use<>> {
        self.lock.file.seek(SeekFrom::Start(0))?;
        Ok(self.lock.file.try_clone()?.take(self.held()?))
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.lock.file.write_all(bytes)
    }

    pub fn clear(&mut self) -> io::Result<()> {
        self.lock.file.set_len(0)?;
        self.lock.file.rewind()
    }

    /// Moves the finished download into the cache. It is not synced: if a power cut damages it, it fails its next hashing
    /// and is fetched again.
    pub fn store(mut self, sha256: Digest, source: &Source, served_by: ServedBy) -> io::Result<()> {
        files::create_shared_dirs(&self.cache.dir.join(BLOBS))?;
        files::create_shared_dirs(&self.cache.dir.join(SOURCES))?;
        // The record comes first, so that a process waiting for our lock finds a hit.
        let record = self.cache.record(sha256, source, served_by);
        if !files::is_present(&record)? {
            fs::write(&record, [])?;
            files::widen_mode(&record, 0o644)?;
        }
        files::widen_mode(&self.path, 0o644)?;
        os::rename(&self.path, &self.cache.blob(sha256))?;
        self.stored = true;
        Ok(())
    }
}

impl Drop for Partial<'_> {
    fn drop(&mut self) {
        if !self.stored && (!self.lock.exclusive || self.held().is_ok_and(|held| held == 0)) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
