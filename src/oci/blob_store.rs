//! Keeps blobs, and records of what they were made from, between builds.
//!
//! ```text
//! DIR/DIGEST       a layer, or a part of a base image
//! DIR/KEY.json     a record, whose name is a digest of all that decided its content
//! DIR/work-N/      the scratch directory of one run, which holds DIR/work-N.lock
//! ```

use std::{
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
    time::SystemTime,
};

use fs_err as fs;
use serde::{Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;

use super::{
    Descriptor,
    hashing::{BUFFER_BYTES, HashingWriter, file_has_digest},
};
use crate::{
    model::{Code, Digest, Result},
    sys::{
        FileLock,
        files::{self, PrivateDir},
        os,
    },
};

pub struct BlobStore {
    dir: PathBuf,
    scratch: PrivateDir,
    /// Declared last, so that it is released after the scratch directory is removed.
    _lock: Option<FileLock>,
}

impl BlobStore {
    /// Opens a store that outlasts this run, and removes what a run that was killed has left in it.
    pub fn open(dir: &Path) -> io::Result<Self> {
        files::create_shared_dirs(dir)?;
        let mut number = 0;
        loop {
            let work_dir = dir.join(format!("work-{number}"));
            match FileLock::try_acquire(&work_dir.with_extension("lock")) {
                Ok(Some(lock)) => {
                    // Where the filesystem has no locks, what is there may belong to a live run.
                    if lock.exclusive {
                        files::remove(&work_dir)?;
                    }
                    files::create_dirs(&work_dir)?;
                    let scratch = PrivateDir::temporary(&work_dir)?;
                    return Ok(Self { dir: dir.to_owned(), scratch, _lock: Some(lock) });
                }
                Ok(None) => number += 1,
                // The lock file is another user's.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied && os::may_write(dir) => number += 1,
                Err(error) => return Err(error),
            }
        }
    }

    /// Creates a store inside `parent` that is removed when it is dropped.
    pub fn temporary(parent: &Path) -> io::Result<Self> {
        let scratch = PrivateDir::temporary(parent)?;
        Ok(Self { dir: scratch.path().to_owned(), scratch, _lock: None })
    }

    /// A private directory on the store's filesystem.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    pub(super) fn path(&self, digest: Digest) -> PathBuf {
        self.dir.join(digest.to_string())
    }

    /// Whether the blob is here and has its digest.
    pub(super) fn has(&self, digest: Digest) -> bool {
        mark_used(&self.path(digest));
        file_has_digest(&self.path(digest), digest)
    }

    pub(super) fn new_file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.scratch())
    }

    /// Moves a finished file into the store. It is not synced, because whoever uses it later hashes it first.
    pub(super) fn keep(&self, file: NamedTempFile, digest: Digest) -> io::Result<()> {
        persist(file, &self.path(digest))
    }

    /// Stores a download, unless it is not the blob that was asked for.
    pub(super) fn receive(&self, blob: &Descriptor, download: impl Read) -> Result<()> {
        let mut writer = HashingWriter::new(self.new_file()?);
        let mut limited = BufReader::with_capacity(BUFFER_BYTES, download.take(blob.size.saturating_add(1)));
        io::copy(&mut limited, &mut writer)?;

        let received = writer.finish();
        if received.digest != blob.digest || received.size != blob.size {
            return Err(Code::DigestMismatch
                .because(format!(
                    "the registry sent other bytes for a part of the base: expected SHA-256 {} and {} bytes, got {}",
                    blob.digest, blob.size, received.digest
                ))
                .hint("do not trust this registry's copy; check any proxy in the way, or take the base from another"));
        }
        Ok(self.keep(received.inner, blob.digest)?)
    }

    /// Reads a record. Nothing can verify one, so it counts only if this user or root wrote it.
    pub fn read_record<T: DeserializeOwned>(&self, key: Digest) -> Option<T> {
        let path = self.record_path(key);
        if files::foreign_owner(&path).ok()?.is_some() {
            return None;
        }
        mark_used(&path);
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub fn write_record(&self, key: Digest, record: &impl Serialize) -> io::Result<()> {
        let file = self.new_file()?;
        fs::write(file.path(), serde_json::to_vec(record)?)?;
        persist(file, &self.record_path(key))
    }

    fn record_path(&self, key: Digest) -> PathBuf {
        self.dir.join(format!("{key}.json"))
    }
}

/// Renames a temporary file to `path`, and lets everyone read it.
pub(super) fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    os::set_mode(file.path(), 0o644)?;
    os::rename(&file.into_temp_path(), path)
}

/// Records the use for `cache prune`. A file of another user keeps its time.
pub(super) fn mark_used(path: &Path) {
    if let Ok(file) = std::fs::File::open(path) {
        let _ = file.set_modified(SystemTime::now());
    }
}
