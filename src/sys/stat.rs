//! Asks what is at a path. Unlike `Path::exists`, these functions never mistake an I/O error for absence.

use std::{
    fs::Metadata,
    io::{self, ErrorKind},
    path::Path,
};

use fs_err as fs;

/// Turns a "not found" error into `None`. Every other error stays an error.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The metadata of whatever is at `path`. A link is not followed.
pub fn find(path: &Path) -> io::Result<Option<Metadata>> {
    if_present(fs::symlink_metadata(path))
}

/// Whether anything is at `path`, even a dangling link.
pub fn is_present(path: &Path) -> io::Result<bool> {
    Ok(find(path)?.is_some())
}

/// Whether `path` is a regular file, or a link to one.
pub fn is_file(path: &Path) -> io::Result<bool> {
    Ok(if_present(fs::metadata(path))?.is_some_and(|metadata| metadata.is_file()))
}

/// Whether `path` is a directory, or a link to one.
pub fn is_dir(path: &Path) -> io::Result<bool> {
    Ok(if_present(fs::metadata(path))?.is_some_and(|metadata| metadata.is_dir()))
}
