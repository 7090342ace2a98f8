//! Mutual exclusion between processes.

use std::{fs::TryLockError, io, path::Path, time::Duration};

use fs_err as fs;

use super::{files, interrupt, os};
use crate::model::Result;

/// A kernel lock on the file at a path. The kernel releases it when its process ends, so it is never stale.
///
/// The holder may delete or rename the file. The next process to get the lock notices that, and opens the path again.
pub struct FileLock {
    pub file: fs::File,
    /// False on a filesystem that has no locks, where other processes are not kept out.
    pub exclusive: bool,
}

impl FileLock {
    /// Waits for the lock, calling `on_wait` once if someone else has it.
    pub fn acquire(path: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        if let Some(lock) = Self::try_acquire(path)? {
            return Ok(lock);
        }
        on_wait();
        loop {
            interrupt::sleep(Duration::from_millis(20))?;
            if let Some(lock) = Self::try_acquire(path)? {
                return Ok(lock);
            }
        }
    }

    /// Takes the lock, or returns `None` if someone else has it.
    pub fn try_acquire(path: &Path) -> io::Result<Option<Self>> {
        const MAX_OPEN_RETRIES: usize = 16;

        let mut open_retries = 0;
        loop {
            let file = match os::patiently(|| open(path)) {
                Ok(file) => file,
                // The last holder removed the directory just after it was created here.
                Err(error) if error.kind() == io::ErrorKind::NotFound && open_retries < MAX_OPEN_RETRIES => {
                    open_retries += 1;
                    continue;
                }
                Err(error) => return Err(error),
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
    let file = fs::OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
    // If root is killed now, the file stays, and the directory's owner must still be able to take the lock.
    files::give_to_directory_owner(path);
    Ok(file)
}
