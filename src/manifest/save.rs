//! Replaces a manifest and its lock files together, even if the process is killed half way.
//!
//! 1. Each new text is written to a draft beside its file, the manifest's first. An empty draft asks for a lock's removal.
//! 2. The manifest's draft is renamed into place. This commits the edit.
//! 3. The drafts of the locks are renamed into place.
//!
//! After a crash, the next command looks for the manifest's draft. If it is still there, the edit was not committed and
//! all drafts are removed. Otherwise step 3 is completed.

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

/// Keeps other processes from editing a manifest. Its marker file exists only during an edit, or after a crash.
pub struct ManifestLock {
    manifest: PathBuf,
    /// The file behind any link. It is replaced, so that the link stays a link.
    real: PathBuf,
    _lock: FileLock,
}

pub fn finish_if_cut_short(manifest: &Path) -> Result<()> {
    // A user who cannot write there cannot finish the edit, and is later told that the lock file does not match.
    let marker = marker_path(manifest);
    if marker.parent().is_some_and(|dir| os::may_write(&Path::new(".").join(dir))) && files::is_present(&marker)? {
        ManifestLock::take(manifest, || {})?.end()?;
    }
    Ok(())
}

impl ManifestLock {
    pub fn take(manifest: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let file_lock = FileLock::acquire(&marker_path(manifest), on_wait)?;
        let real = files::if_present(fs::canonicalize(manifest))?.unwrap_or_else(|| manifest.to_owned());
        let lock = Self { manifest: manifest.to_owned(), real, _lock: file_lock };
        lock.complete_or_undo()?;
        Ok(lock)
    }

    /// Does steps 1 and 2. Each tool in `locks` comes with its new lock text, or with `None` if its lock is to be removed.
    pub fn save(&self, text: &str, locks: &[(&ToolName, Option<&str>)]) -> Result<()> {
        let original = files::if_present(fs::metadata(&self.real))?;
        write(&draft_path(&self.real), text, original.as_ref())?;
        for (tool, text) in locks {
            if !files::is_dir(&self.locks_dir())? {
                files::create_dir(&self.locks_dir())?;
                if let Some(original) = &original {
                    os::try_to_give_away(&self.locks_dir(), original);
                }
            }
            let draft = self.locks_dir().join(format!("{}{tool}", self.lock_prefix()));
            write(&draft, text.unwrap_or_default(), original.as_ref())?;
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
        self.complete_or_undo()?;
        Ok(files::remove(&marker_path(&self.manifest))?)
    }

    fn complete_or_undo(&self) -> Result<()> {
        let is_committed = !files::is_present(&draft_path(&self.real))?;
        for name in files::names_in(&self.locks_dir())? {
            let Some(tool) = name.strip_prefix(&self.lock_prefix()).and_then(|tool| tool.parse().ok()) else {
                continue;
            };
            let (draft, lock) = (self.locks_dir().join(&name), lock_path(&self.manifest, &tool));
            if !is_committed {
                files::remove(&draft)?;
            } else if fs::metadata(&draft)?.len() == 0 {
                files::remove(&lock)?;
                files::remove(&draft)?;
            } else {
                os::rename(&draft, &lock)?;
            }
            sync_beside(&lock)?;
            // This removes the directory only if the last lock has gone.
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
fn write(path: &Path, text: &str, original: Option<&Metadata>) -> io::Result<()> {
    let mut file = fs::File::create_new(path)?;
    if let Some(original) = original {
        os::try_to_give_away(path, original);
        file.set_permissions(original.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    os::write_back(&file)?;
    sync_beside(path)
}

fn sync_beside(file: &Path) -> io::Result<()> {
    os::sync(&Path::new(".").join(file).with_file_name("."))
}
