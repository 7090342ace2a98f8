//! Lists a directory together with the metadata of its entries.
//!
//! Every start of a Python tool does this for thousands of files. With musl, the standard library looks each entry up
//! by its whole path, which takes twice as long as a lookup in the open directory.

use std::{ffi::OsStr, fs::Metadata, io, path::Path, time::UNIX_EPOCH};

use super::os;

/// The part of an entry's metadata that a drift check needs. A link is not followed.
pub struct EntryStatus {
    pub is_dir: bool,
    pub is_file: bool,
    pub size: u64,
    /// The permission bits, where the system has them.
    pub mode: Option<u32>,
    /// The modification time in seconds since 1970. It is `None` if that is not a whole number.
    pub modified: Option<i64>,
}

impl EntryStatus {
    pub fn of(metadata: &Metadata) -> Self {
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self {
            is_dir: metadata.is_dir(),
            is_file: metadata.is_file(),
            size: metadata.len(),
            mode: os::mode(metadata),
            modified: modified.filter(|time| time.subsec_nanos() == 0).map(|time| time.as_secs().cast_signed()),
        }
    }
}

/// Calls `visit` for each entry of `dir`. A directory that does not exist has none, and an entry that is removed
/// meanwhile is passed over.
#[cfg(unix)]
pub fn for_each_entry(dir: &Path, mut visit: impl FnMut(&OsStr, EntryStatus) -> io::Result<()>) -> io::Result<()> {
    use std::os::unix::ffi::OsStrExt;

    use rustix::{
        fs::{AtFlags, Dir, FileType, Mode, OFlags},
        io::Errno,
    };

    let failure =
        |errno: Errno| io::Error::new(errno.kind(), format!("failed to read directory `{}`: {errno}", dir.display()));
    let opened = rustix::fs::open(dir, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
    let Some(descriptor) = super::stat::if_present(opened.map_err(failure))? else {
        return Ok(());
    };

    let mut entries = Dir::new(descriptor).map_err(failure)?;
    while let Some(entry) = entries.read() {
        let entry = entry.map_err(failure)?;
        let name = entry.file_name();
        if name == c"." || name == c".." {
            continue;
        }
        let stat = match rustix::fs::statat(entries.fd().map_err(failure)?, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => stat,
            Err(Errno::NOENT) => continue,
            Err(errno) => return Err(failure(errno)),
        };
        let kind = FileType::from_raw_mode(stat.st_mode);
        #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
        let mode = u32::from(stat.st_mode) & 0o7777;
        let status = EntryStatus {
            is_dir: kind.is_dir(),
            is_file: kind.is_file(),
            size: stat.st_size.unsigned_abs(),
            mode: Some(mode),
            modified: (stat.st_mtime_nsec == 0).then_some(stat.st_mtime),
        };
        visit(OsStr::from_bytes(name.to_bytes()), status)?;
    }
    Ok(())
}

/// On Windows the listing itself holds the metadata.
#[cfg(windows)]
pub fn for_each_entry(dir: &Path, mut visit: impl FnMut(&OsStr, EntryStatus) -> io::Result<()>) -> io::Result<()> {
    for entry in super::stat::if_present(fs_err::read_dir(dir))?.into_iter().flatten() {
        let entry = entry?;
        visit(&entry.file_name(), EntryStatus::of(&entry.metadata()?))?;
    }
    Ok(())
}
