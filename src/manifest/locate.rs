//! Finds a project's manifests, and reads them.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::{FILE_NAME, LOCAL_FILE_NAME, Manifest, Origin, parse, parse::parse_one_file, save};
use crate::{
    model::{Code, Error, Result, limits},
    sys::files,
};

/// The manifests that apply in a directory. Outside a project there are none.
#[derive(Default, Clone, PartialEq)]
pub struct ProjectFiles {
    /// The nearest `pins.toml`.
    pub shared: Option<PathBuf>,
    /// The nearest `pins.local.toml` that is not above `shared`.
    pub local: Option<PathBuf>,
}

impl ProjectFiles {
    /// Searches `cwd` and its parents. Nothing is read.
    pub fn find(cwd: &Path) -> io::Result<Self> {
        let mut found = Self::default();
        for dir in cwd.ancestors() {
            if found.local.is_none() {
                found.local = if_there(dir.join(LOCAL_FILE_NAME))?;
            }
            found.shared = if_there(dir.join(FILE_NAME))?;
            if found.shared.is_some() {
                break;
            }
        }
        Ok(found)
    }

    /// The file that is nearest to the directory of the search. Searching from its own directory finds the same files.
    pub fn nearest(&self) -> Option<&Path> {
        match (&self.shared, &self.local) {
            (Some(shared), Some(local)) if shared.parent() != local.parent() => Some(local),
            _ => self.shared.as_deref().or(self.local.as_deref()),
        }
    }

    /// The real paths that must be trusted before a shim obeys these files.
    pub fn trust_keys(&self) -> io::Result<Vec<PathBuf>> {
        let mut keys = Vec::new();
        if let Some(shared) = &self.shared {
            keys.push(fs::canonicalize(shared)?);
        }
        if let Some(local) = &self.local {
            // A local file is covered only if it lies beside the real manifest. Otherwise a stranger's repository could
            // borrow the trust in another project by linking to its manifest.
            let local_dir = fs::canonicalize(local.with_file_name("."))?;
            if keys.first().and_then(|shared| shared.parent()) != Some(&local_dir) {
                keys.push(local_dir.join(LOCAL_FILE_NAME));
            }
        }
        Ok(keys)
    }
}

fn if_there(path: PathBuf) -> io::Result<Option<PathBuf>> {
    match files::is_present(&path) {
        Ok(true) => Ok(Some(path)),
        Ok(false) => Ok(None),
        // After `su`, the working directory may lie inside one that this user cannot search.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        Err(error) => Err(error),
    }
}

/// Reads the named manifest, else the nearest `pins.toml` at or above `cwd`, else the built-in catalog.
pub fn locate(named: Option<&Path>, cwd: &Path) -> Result<Manifest> {
    if let Some(path) = named {
        return read(path);
    }
    match ProjectFiles::find(cwd)?.shared {
        Some(path) => {
            refuse_planted_file(&path, cwd)?;
            read(&path)
        }
        None => catalog(),
    }
}

/// Anyone can plant a manifest in a shared parent such as `/tmp`, and a manifest chooses what runs. One in the working
/// directory itself is accepted, because a repository that is mounted into a container often has another owner.
pub(super) fn refuse_planted_file(path: &Path, cwd: &Path) -> Result<()> {
    if path.parent() != Some(cwd)
        && let Some(owner) = files::foreign_owner(path)?
    {
        return Err(Code::BadManifest
            .because(format!("{} belongs to another user (uid {owner})", path.display()))
            .hint("if you trust it, name it with --manifest"));
    }
    Ok(())
}

pub fn catalog() -> Result<Manifest> {
    parse(Origin::Catalog, include_str!("../../pins.toml").to_owned())
}

/// Reads a manifest, with what it includes.
pub fn read(path: &Path) -> Result<Manifest> {
    save::finish_if_cut_short(path)?;
    parse(Origin::File(path.to_owned()), read_manifest_text(path)?)
}

/// Reads a manifest without the files that it refers to.
pub(super) fn read_one_file(path: &Path) -> Result<Manifest> {
    save::finish_if_cut_short(path)?;
    parse_one_file(Origin::File(path.to_owned()), read_manifest_text(path)?)
}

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
