//! Saves changes to a manifest: under a lock, and in one rename.

use std::{
    io::Write,
    os::unix::fs::{MetadataExt, fchown},
    path::{Path, PathBuf},
};

use fs_err as fs;
use similar::TextDiff;

use crate::{
    manifest::{Manifest, Origin},
    model::{Code, Reporter, Result},
    sys::{FileLock, files},
};

const NEW_FILE: &str = "# Pinned tools. `hatpin install` installs them, and `hatpin update` moves them.\nformat = 1\n";

pub struct Editor {
    path: PathBuf,
    dry_run: bool,
    before: String,
    /// The manifest with the changes so far.
    pub manifest: Manifest,
}

impl Editor {
    /// A file that is not there yet is made by the first change.
    pub fn open(path: &Path, dry_run: bool) -> Result<Self> {
        if path.exists() && !path.is_file() {
            return Err(Code::Usage
                .because(format!("{} is not a regular file, so it cannot be edited", path.display()))
                .hint("pass --manifest the path of a pins.toml"));
        }
        let before = if path.exists() { Manifest::read(path)?.text } else { String::new() };
        Ok(Self { path: path.to_owned(), dry_run, manifest: parse(path, before.clone())?, before })
    }

    /// `edit` sees the file as it is now, which another process may have changed since `open`.
    pub fn change(&mut self, reporter: Reporter, edit: impl Fn(&Manifest) -> Result<String>) -> Result<()> {
        // Tried before locking, because the lock creates a missing file.
        let edited = parse(&self.path, edit(&self.manifest)?)?;
        if self.dry_run || (edited.text == self.manifest.text && !self.before.is_empty()) {
            self.manifest = edited;
            return Ok(());
        }
        let lock = FileLock::acquire(&self.path, || reporter.step("waiting for another hatpin to finish its edit"))?;
        let current = parse(&self.path, Manifest::read(&self.path)?.text)?;
        let edited = parse(&self.path, edit(&current)?)?;
        // A manifest that is a link stays one.
        replace(&fs::canonicalize(&self.path)?, &lock.file.metadata()?, &edited.text)?;
        self.manifest = edited;
        Ok(())
    }

    /// All changes so far as a unified diff. Empty if there are none.
    pub fn diff(&self) -> String {
        let path = self.path.display().to_string();
        TextDiff::from_lines(&self.before, &self.manifest.text).unified_diff().header(&path, &path).to_string()
    }
}

fn parse(path: &Path, text: String) -> Result<Manifest> {
    Manifest::parse(Origin::File(path.to_owned()), if text.is_empty() { NEW_FILE.to_owned() } else { text })
}

fn replace(path: &Path, old: &std::fs::Metadata, text: &str) -> Result<()> {
    let dir = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().prefix(".hatpin-edit-").tempfile_in(dir)?;
    file.write_all(text.as_bytes())?;
    // Only root may give a file away, and root in a container is who would otherwise take it.
    let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
    file.as_file().set_permissions(old.permissions())?;
    file.as_file().sync_all()?;
    file.persist(path).map_err(|failed| {
        Code::Io
            .because(format!("cannot replace {}: {}", path.display(), failed.error))
            .hint("in a container, mount the manifest's directory and not the file alone")
    })?;
    Ok(files::sync(dir)?)
}
