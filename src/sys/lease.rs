//! Shows other processes that something is in use, for as long as this process or the program that it becomes lives.

use std::{fs::TryLockError, io, path::Path};

use fs_err as fs;

use super::{files, os};

/// A shared kernel lock on a file. Any number of processes may hold one, and it ends with its last holder.
pub struct Lease {
    file: std::fs::File,
}

/// Proof that nobody holds a lease on a file. While it exists, `Lease::take` waits.
pub struct NoLeases {
    _file: Option<std::fs::File>,
}

impl Lease {
    /// Takes a lease on the file at `path`, or returns `None` if there is no such file.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        let Some(file) = files::if_present(fs::File::open(path))? else {
            return Ok(None);
        };
        // On a filesystem without locks, the open file still shows in the process table.
        let _ = file.file().lock_shared();

        // The file may have been removed while this process waited for the lock.
        if !os::is_open_at(&file, path)? {
            return Ok(None);
        }
        Ok(Some(Self { file: file.into_parts().0 }))
    }

    /// Hands the lease on to the program that this process is about to become.
    #[cfg(unix)]
    pub fn keep_across_exec(self) -> io::Result<Self> {
        use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

        // Shell scripts use the low descriptors by number, which would close the lease.
        const LOWEST_DESCRIPTOR: i32 = 60;

        let file = match fcntl_dupfd_cloexec(&self.file, LOWEST_DESCRIPTOR) {
            Ok(descriptor) => descriptor.into(),
            Err(_) => self.file,
        };
        fcntl_setfd(&file, FdFlags::empty())?;
        Ok(Self { file })
    }

    /// Windows has no `exec`. This process waits for the program, and holds the lease meanwhile.
    #[cfg(windows)]
    pub fn keep_across_exec(self) -> io::Result<Self> {
        Ok(Self { file: self.file })
    }
}

impl NoLeases {
    /// Returns `None` if some process holds a lease on the file at `path`.
    pub fn confirm(path: &Path) -> io::Result<Option<Self>> {
        let Some(file) = files::if_present(fs::File::open(path))? else {
            return Ok(Some(Self { _file: None }));
        };
        if let Err(TryLockError::WouldBlock) = file.file().try_lock() {
            return Ok(None);
        }
        // Windows cannot rename a directory while a file in it is open. That rule also keeps it safe without the lock.
        let file = if cfg!(windows) { None } else { Some(file.into_parts().0) };
        Ok(Some(Self { _file: file }))
    }
}
