//! Replaces a manifest and its locks as one.
//!
//! The new texts are written beside their files, the manifest's first. Renaming that one decides: if the run
//! is cut short, the next command drops the new locks while it is still there, and moves them in once it is gone.

use std::{
    fs::Metadata,
    io::{self, Write},
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::pin::{LOCKS_DIR, lock_path};
use crate::{
    model::{Code, Result, ToolName},
    sys::{FileLock, files, os},
};

/// The right to change a manifest. Its file is there only while an edit is under way, or was cut short.
pub struct ManifestLock {
    manifest: PathBuf,
    /// The file behind any link. It is replaced, so that the link stays a link.
    real: PathBuf,
    _held: FileLock,
}

pub fn finish_if_cut_short(manifest: &Path) -> Result<()> {
    // Whoever may not write there cannot finish it, and is told of the lock that does not match.
    let marker = marker_path(manifest);
    if marker.parent().is_some_and(|dir| os::may_write(&Path::new(".").join(dir))) && files::is_present(&marker)? {
        ManifestLock::take(manifest, || {})?.end()?;
    }
    Ok(())
}

impl ManifestLock {
    pub fn take(manifest: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let held = FileLock::acquire(&marker_path(manifest), on_wait)?;
        let real = files::if_present(fs::canonicalize(manifest))?.unwrap_or_else(|| manifest.to_owned());
        let lock = Self { manifest: manifest.to_owned(), real, _held: held };
        lock.settle()?;
        Ok(lock)
    }

    /// An empty text removes that lock.
    pub fn save(&self, text: &str, locks: &[(&ToolName, &str)]) -> Result<()> {
        let like = files::if_present(fs::metadata(&self.real))?;
        write(&draft_path(&self.real), text, like.as_ref())?;
        for (tool, text) in locks {
            if !files::is_dir(&self.locks_dir())? {
                files::create_dir(&self.locks_dir())?;
                if let Some(like) = &like {
                    os::try_to_give_away(&self.locks_dir(), like);
                }
            }
            write(&self.locks_dir().join(format!("{}{tool}", self.lock_prefix())), text, like.as_ref())?;
        }
        os::rename(&draft_path(&self.real), &self.real).map_err(|error| {
            Code::Io
                .because(error.to_string())
                .hint("in a container, mount the manifest's directory and not the file alone")
        })?;
        Ok(sync_beside(&self.real)?)
    }

    /// Completes a save that got as far as the manifest, and undoes any other.
    pub fn end(self) -> Result<()> {
        self.settle()?;
        Ok(files::remove(&marker_path(&self.manifest))?)
    }

    fn settle(&self) -> Result<()> {
        let is_decided = !files::is_present(&draft_path(&self.real))?;
        for name in files::names_in(&self.locks_dir())? {
            let Some(tool) = name.strip_prefix(&self.lock_prefix()).and_then(|tool| tool.parse().ok()) else {
                continue;
            };
            let (draft, lock) = (self.locks_dir().join(&name), lock_path(&self.manifest, &tool));
            match (is_decided, fs::metadata(&draft)?.len()) {
                (false, _) => files::remove(&draft)?,
                (true, 0) => files::remove(&lock).and_then(|()| files::remove(&draft))?,
                (true, _) => os::rename(&draft, &lock)?,
            }
            sync_beside(&lock)?;
            // Fails while other locks are left.
            let _ = fs::remove_dir(self.locks_dir());
        }
        Ok(files::remove(&draft_path(&self.real))?)
    }

    fn locks_dir(&self) -> PathBuf {
        self.real.with_file_name(LOCKS_DIR)
    }

    fn lock_prefix(&self) -> String {
        format!("{}.", draft_path(&self.manifest).file_name().unwrap_or_default().display())
    }
}

fn draft_path(file: &Path) -> PathBuf {
    file.with_file_name(format!(".hatpin-edit-{}", file.file_name().unwrap_or_default().display()))
}

fn marker_path(manifest: &Path) -> PathBuf {
    draft_path(manifest).with_added_extension("lock")
}

/// The file gets the owner and mode of the manifest.
fn write(path: &Path, text: &str, like: Option<&Metadata>) -> io::Result<()> {
    let mut file = fs::File::create_new(path)?;
    if let Some(like) = like {
        os::try_to_give_away(path, like);
        file.set_permissions(like.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    os::write_back(&file)?;
    sync_beside(path)
}

fn sync_beside(file: &Path) -> io::Result<()> {
    os::sync(&Path::new(".").join(file).with_file_name("."))
}
