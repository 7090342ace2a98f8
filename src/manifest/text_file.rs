//! Reads the text of a manifest or a lock, up to a limit.

use std::{io::ErrorKind, path::Path};

use fs_err as fs;

use crate::{
    model::{Code, Error, Result, limits},
    sys::files,
};

pub fn read_manifest_text(path: &Path) -> Result<String> {
    read_text(path, Code::BadManifest, "pass --manifest the path of a pins.toml")
}

/// Reads a manifest or a lock. `hint` is the next step if the file cannot be opened.
pub fn read_text(path: &Path, code: Code, hint: &str) -> Result<String> {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};

    let bytes = match fs::File::open(path).and_then(|file| files::read_up_to(file, limits::MANIFEST_BYTES)) {
        Ok(Some(bytes)) => bytes,
        Ok(None) => return Err(too_large(path, code)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory | PermissionDenied) => {
            return Err(code.because(error.to_string()).hint(hint));
        }
        Err(error) => return Err(error.into()),
    };
    String::from_utf8(bytes).map_err(|error| {
        code.because(format!("{} is not UTF-8 text: {error}", path.display())).hint("save it as UTF-8")
    })
}

pub fn too_large(path: &Path, code: Code) -> Error {
    code.because(format!("{} is larger than the limit of {} MiB", path.display(), limits::MANIFEST_BYTES / limits::MIB))
        .hint("check that it is the right file, or split it")
}
