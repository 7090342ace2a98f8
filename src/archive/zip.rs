//! Reads a zip file.

use std::{
    io::{BufRead, BufReader, Read, Seek},
    path::Path,
};

use zip::ZipArchive;

use super::{
    errors::{too_many_entries, unreadable, unsafe_archive},
    tree_writer::{BUFFER_BYTES, Member, TreeWriter},
};
use crate::{
    model::{Result, limits},
    sys::files,
};

// The file types in a Unix mode.
const KIND_BITS: u32 = 0o170_000;
const DIRECTORY: u32 = 0o040_000;
const REGULAR: u32 = 0o100_000;
const SYMLINK: u32 = 0o120_000;

pub fn unpack(path: &Path, writer: &mut TreeWriter) -> Result<()> {
    files::parse(path, |file| unpack_from(file, writer))?
}

fn unpack_from(file: impl Read + Seek, writer: &mut TreeWriter) -> Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(unreadable)?;
    if archive.len() > limits::ENTRIES {
        return Err(too_many_entries());
    }
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(unreadable)?;
        // Some Windows zippers write backslashes.
        let name = entry.name().map_err(unreadable)?.replace('\\', "/");
        let starts_with_drive = matches!(name.as_bytes(), [_, b':', b'/', ..]);
        if starts_with_drive {
            return Err(unsafe_archive(format!("the path {name:?} does not stay inside the archive")));
        }
        // Finder keeps resource forks there.
        if name.starts_with("__MACOSX/") {
            continue;
        }

        // A zip from Windows has no modes.
        let mode = entry.unix_mode().unwrap_or(0);
        let size = entry.size();
        let mut body = BufReader::with_capacity(size.clamp(1, BUFFER_BYTES as u64) as usize, entry);
        let target;
        let member = match mode & KIND_BITS {
            kind if kind == DIRECTORY || name.ends_with('/') => Member::Dir,
            SYMLINK => {
                target =
                    files::read_up_to(&mut body, limits::PATH_BYTES as u64).map_err(unreadable)?.unwrap_or_default();
                Member::Symlink(&target)
            }
            REGULAR | 0 => Member::File { executable: mode & 0o111 != 0, size, body: &mut body },
            _ => Member::Special,
        };
        writer.add(name.as_bytes(), member)?;
        // The CRC is checked only by a read that reaches the end of the entry.
        body.fill_buf().map_err(unreadable)?;
    }
    Ok(())
}
