//! Saves changes to a manifest: under a lock, and in one rename.

use std::{
    io::Write,
    os::unix::fs::{MetadataExt, chown, fchown},
    path::{Path, PathBuf},
};

use fs_err as fs;
use similar::TextDiff;

use crate::{
    manifest::{Manifest, Origin, locked::lock_path},
    model::{Code, Reporter, Result, ToolName},
    sys::{FileLock, files},
};

const NEW_FILE: &str = "# Pinned tools. `hatpin install` installs them, and `hatpin update` moves them.\nformat = 1\n";

pub struct Editor {
    path: PathBuf,
    dry_run: bool,
    before: String,
    lock_diffs: String,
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
        Ok(Self {
            path: path.to_owned(),
            dry_run,
            manifest: parse(path, before.clone())?,
            before,
            lock_diffs: String::new(),
        })
    }

    /// `edit` sees the file as it is now, which another process may have changed since `open`.
    pub fn change(&mut self, reporter: Reporter, edit: impl Fn(&Manifest) -> Result<String>) -> Result<()> {
        self.change_with_lock(reporter, None, edit)
    }

    /// Also gives a tool's lock file this text, or removes it if that is empty. Both change, or neither.
    pub fn change_with_lock(
        &mut self,
        reporter: Reporter,
        lock_file: Option<(&ToolName, &str)>,
        edit: impl Fn(&Manifest) -> Result<String>,
    ) -> Result<()> {
        // Tried before locking, because the lock creates a missing file.
        let mut edited = parse(&self.path, edit(&self.manifest)?)?;
        let rewrite =
            lock_file.map(|(tool, new)| Rewrite::of(lock_path(&self.path, tool), new)).filter(Rewrite::is_change);
        let is_same = edited.text == self.manifest.text && !self.before.is_empty() && rewrite.is_none();
        if !self.dry_run && !is_same {
            let lock =
                FileLock::acquire(&self.path, || reporter.step("waiting for another hatpin to finish its edit"))?;
            let current = parse(&self.path, Manifest::read(&self.path)?.text)?;
            edited = parse(&self.path, edit(&current)?)?;
            // A manifest that is a link stays one.
            let (real, found) = (fs::canonicalize(&self.path)?, lock.file.metadata()?);
            rewrite.iter().try_for_each(|it| it.save(it.new, &found))?;
            replace(&real, &found, &edited.text).inspect_err(|_| {
                let _ = rewrite.iter().try_for_each(|it| it.save(&it.old, &found));
            })?;
        }
        self.lock_diffs.extend(rewrite.map(|it| diff(&it.path, &it.old, it.new)));
        self.manifest = edited;
        Ok(())
    }

    /// All changes so far as a unified diff. Empty if there are none.
    pub fn diff(&self) -> String {
        diff(&self.path, &self.before, &self.manifest.text) + &self.lock_diffs
    }
}

/// A change to a lock file, in which the empty text stands for no file.
struct Rewrite<'t> {
    path: PathBuf,
    old: String,
    new: &'t str,
}

impl<'t> Rewrite<'t> {
    fn of(path: PathBuf, new: &'t str) -> Self {
        Self { old: fs::read_to_string(&path).unwrap_or_default(), path, new }
    }

    /// A checkout with CRLF line ends is no reason to write.
    fn is_change(&self) -> bool {
        !self.old.lines().eq(self.new.lines())
    }

    /// A lock file has the owner and mode of its manifest.
    fn save(&self, text: &str, manifest: &std::fs::Metadata) -> Result<()> {
        let dir = self.path.parent().unwrap_or(&self.path);
        if text.is_empty() {
            files::remove(&self.path)?;
            // Fails while other locks are left.
            let _ = fs::remove_dir(dir);
            return Ok(());
        }
        if !dir.exists() {
            files::create_dir(dir)?;
            let _ = chown(dir, Some(manifest.uid()), Some(manifest.gid()));
        }
        replace(&self.path, manifest, text)
    }
}

fn diff(path: &Path, old: &str, new: &str) -> String {
    let path = path.display().to_string();
    TextDiff::from_lines(old, new).unified_diff().header(&path, &path).to_string()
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
