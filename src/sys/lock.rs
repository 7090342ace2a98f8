use std::{fs::TryLockError, io, path::Path, time::Duration};

use fs_err as fs;

use super::{files, interrupt, os};
use crate::model::Result;

/// A kernel lock on the file at a path. It ends with its process, so none is ever stale.
///
/// The holder may delete or rename the file: whoever gets the lock next notices and starts over.
pub struct FileLock {
    pub file: fs::File,
    /// False on a filesystem without locks, where others may be at work too.
    pub exclusive: bool,
}

impl FileLock {
    /// Waits for the lock, calling `on_wait` once if someone else has it.
    pub fn acquire(path: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let mut on_wait = Some(on_wait);
        loop {
            if let Some(lock) = Self::try_acquire(path)? {
                return Ok(lock);
            }
            if let Some(announce) = on_wait.take() {
                announce();
            }
            interrupt::sleep(Duration::from_millis(20))?;
        }
    }

    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        // The last holder may be removing the directory while we make it.
        let mut vanishings = 0;
        loop {
            let file = match os::patiently(|| open(path)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound && vanishings < 16 => {
                    vanishings += 1;
                    continue;
                }
                opened => opened?,
            };
            let exclusive = match file.file().try_lock() {
                Ok(()) => true,
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(_)) => false,
            };
            if os::is_open_at(&file, path)? {
                return Ok(Some(Self { file, exclusive }));
            }
        }
    }
}

fn open(path: &Path) -> io::Result<fs::File> {
    if let Some(directory) = path.parent() {
        files::create_dirs(directory)?;
    }
    // NFS grants an exclusive lock only on a handle that is open for writing.
    fs::OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)
}
