//! File operations whose result does not depend on the umask or the clock.

use std::{
    fs::Permissions,
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use fs_err as fs;
use rustix::fs::{Access, AtFlags, CWD, Timespec, Timestamps};

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn create_dir(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    set_mode(path, 0o755)
}

/// Creates what is missing of `path`, readable by all. Existing directories keep their modes.
pub fn create_dirs(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|dir| !dir.as_os_str().is_empty() && !dir.is_dir()).collect();
    for dir in missing.into_iter().rev() {
        match create_dir(dir) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists && !dir.is_file() => {}
            created => created?,
        }
    }
    Ok(())
}

/// Sets the time of a file, a directory or a link itself.
pub fn set_time(path: &Path, seconds: i64) -> io::Result<()> {
    let time = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW).map_err(|errno| {
        io::Error::new(errno.kind(), format!("failed to set the time of `{}`: {errno}", path.display()))
    })
}

/// Makes a file's content, or a directory's list of names, survive a power cut.
pub fn sync(path: &Path) -> io::Result<()> {
    fs::File::open(path)?.sync_all()
}

/// Whether anything is at `path`, even a dangling link.
pub fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn is_writable_dir(path: &Path) -> bool {
    path.is_dir() && rustix::fs::access(path, Access::WRITE_OK | Access::EXEC_OK).is_ok()
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

/// The names in a directory, sorted; none if it cannot be read.
pub fn names_in(dir: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// Removes whatever is at `path`, if anything. Links are not followed.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(found) if !found.is_dir() => fs::remove_file(path),
        // Tools leave read-only directories behind, which only root can empty as they are.
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            set_mode(path, 0o700)?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
    }
}

/// Reads all of `source`, or gives `None` as soon as it proves longer than `limit`.
pub fn read_up_to(source: impl Read, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}
