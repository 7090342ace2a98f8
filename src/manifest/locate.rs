//! Finds a project's manifests, and reads them.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use super::{
    FILE_NAME, LOCAL_FILE_NAME, Manifest, Origin, include, parse::parse_one_file, save, text_file::read_manifest_text,
};
use crate::{
    model::{Code, Result},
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
            keys.push(files::real_path(shared)?);
        }
        if let Some(local) = &self.local {
            // A local file is covered only if it lies beside the real manifest. Otherwise a stranger's repository could
            // borrow the trust in another project by linking to its manifest.
            let local_dir = files::real_path(&local.with_file_name("."))?;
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

/// Parses and validates a manifest, and reads the files that it refers to.
pub fn parse(origin: Origin, text: String) -> Result<Manifest> {
    let mut manifest = parse_one_file(origin, text)?;
    include::resolve(&mut manifest)?;
    if let Some(path) = manifest.origin.path()
        && path.ends_with(LOCAL_FILE_NAME)
        && let Some(dir) = std::path::absolute(path)?.parent()
        && let Some(shared) = ProjectFiles::find(dir)?.shared
    {
        refuse_planted_file(&shared, dir)?;
        manifest.shared_manifest = Some(Box::new(read(&shared)?));
    }
    Ok(manifest)
}
