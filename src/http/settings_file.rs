//! Reads another program's settings, which need not be there.

use std::{io::ErrorKind::*, path::Path};

use fs_err as fs;

use crate::model::{Code, Reporter, Result};

/// The text without its byte order mark. Stray bytes, as in a comment in Latin-1, do no harm.
pub fn read(path: &Path, reporter: Reporter) -> Result<Option<String>> {
    let unusable = |why: String| Code::BadSettings.because(why).hint("make it a readable UTF-8 file, or remove it");
    match fs::read(path) {
        Ok(bytes) if bytes.contains(&0) => Err(unusable(format!("{} is not UTF-8 text", path.display()))),
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        // Docker makes a directory of a missing file that it is to mount, and `su` may keep a HOME that is closed.
        Err(error)
            if error.kind() == IsADirectory
                || path.symlink_metadata().is_err_and(|error| error.kind() == PermissionDenied) =>
        {
            reporter.warn(format!("going on without these settings: {error}"));
            Ok(None)
        }
        Err(error) => Err(unusable(error.to_string())),
    }
}

/// For a file of logins, without which a server may refuse, but nothing else is chosen.
pub fn read_or_warn(path: &Path, reporter: Reporter) -> Option<String> {
    read(path, reporter).inspect_err(|error| reporter.warn(format!("going on without these logins: {error}"))).ok()?
}
