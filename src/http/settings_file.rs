//! Reads another program's settings file, which need not exist.

use std::{
    io::{self, ErrorKind},
    path::Path,
};

use fs_err as fs;

use crate::{
    model::{Code, Reporter, Result},
    sys::files,
};

/// Returns the text without any byte order mark, or `None` if there is no file. Bytes that are not UTF-8, as in a
/// comment in Latin-1, are replaced.
pub fn read(path: &Path, reporter: Reporter) -> Result<Option<String>> {
    let unusable = |why: String| Code::BadSettings.because(why).hint("make it a readable UTF-8 file, or remove it");
    let bytes = match files::if_present(fs::read(path)) {
        Ok(Some(bytes)) => bytes,
        Ok(None) => return Ok(None),
        Err(error) if is_probably_absent(path, &error) => {
            reporter.warn(format!("going on without these settings: {error}"));
            return Ok(None);
        }
        Err(error) => return Err(unusable(error.to_string())),
    };

    // NUL bytes are the mark of UTF-16.
    if bytes.contains(&0) {
        return Err(unusable(format!("{} is not UTF-8 text", path.display())));
    }
    Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()))
}

/// Docker creates a directory when it is asked to mount a file that is missing. And after `su`, HOME may name a
/// directory that this user cannot enter.
fn is_probably_absent(path: &Path, error: &io::Error) -> bool {
    let is_in_closed_dir = path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
    error.kind() == ErrorKind::IsADirectory || is_in_closed_dir
}

/// Like `read`, but any error is only a warning. This is for a file of logins: without it a server may refuse a
/// request, but no other file can be chosen.
pub fn read_or_warn(path: &Path, reporter: Reporter) -> Option<String> {
    read(path, reporter).unwrap_or_else(|error| {
        reporter.warn(format!("going on without these logins: {error}"));
        None
    })
}
