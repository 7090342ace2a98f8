//! Finds and reads a manifest.

use std::{io::ErrorKind, path::Path};

use fs_err as fs;

use super::{FILE_NAME, Manifest, Origin, parse};
use crate::{
    manifest::save,
    model::{Code, Result, limits},
    sys::files,
};

/// The named manifest, else the nearest at or above `cwd`, else the built-in catalog.
pub fn locate(named: Option<&Path>, cwd: &Path) -> Result<Manifest> {
    if let Some(path) = named {
        return read(path);
    }
    for dir in cwd.ancestors() {
        let path = dir.join(FILE_NAME);
        match files::is_present(&path) {
            Ok(false) => continue,
            // After `su`, the working directory may lie in one that this user cannot search.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => continue,
            found => found?,
        };
        // Anyone can plant a manifest in a shared parent such as /tmp, and a manifest chooses what runs.
        if dir != cwd
            && let Some(owner) = files::foreign_owner(&path)?
        {
            return Err(Code::BadManifest
                .because(format!("{} belongs to another user (uid {owner})", path.display()))
                .hint("if you trust it, name it with --manifest"));
        }
        return read(&path);
    }
    catalog()
}

pub fn catalog() -> Result<Manifest> {
    parse(Origin::Catalog, include_str!("../../pins.toml").to_owned())
}

pub fn read(path: &Path) -> Result<Manifest> {
    save::finish_if_cut_short(path)?;
    parse(Origin::File(path.to_owned()), read_manifest_text(path)?)
}

pub fn read_manifest_text(path: &Path) -> Result<String> {
    read_text(path, Code::BadManifest, "pass --manifest the path of a pins.toml")
}

/// `if_unreadable` is the next step for a file that is not there.
pub fn read_text(path: &Path, code: Code, if_unreadable: &str) -> Result<String> {
    use ErrorKind::{IsADirectory, NotADirectory, NotFound, PermissionDenied};
    let bytes = match fs::File::open(path).and_then(|file| files::read_up_to(file, limits::MANIFEST_BYTES)) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory | PermissionDenied) => {
            return Err(code.because(error.to_string()).hint(if_unreadable));
        }
        read => read?.ok_or_else(|| too_large(path, code))?,
    };
    String::from_utf8(bytes).map_err(|error| {
        code.because(format!("{} is not UTF-8 text: {error}", path.display())).hint("save it as UTF-8")
    })
}

pub fn too_large(path: &Path, code: Code) -> crate::model::Error {
    code.because(format!("{} is larger than the limit of {} MiB", path.display(), limits::MANIFEST_BYTES / limits::MIB))
        .hint("check that it is the right file, or split it")
}
