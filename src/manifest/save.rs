//! Replaces a manifest and its locks together, even if the process is killed half way.
//!
//! 1. Each new text is written to a pending file beside the old one, the manifest's first. An empty pending file asks
//!    for a lock's removal.
//! 2. The manifest's pending file is renamed into place. This commits the edit.
//! 3. The pending files of the locks are renamed into place.
//!
//! After a crash, the next command looks for the manifest's pending file. If it is still there, the edit was not
//! committed and all pending files are removed. Otherwise step 3 is completed.

use std::{
    fs::Metadata,
    io::{self, Write},
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::pin::{LOCKS_DIR, behind_link, lock_path};
use crate::{
    model::{Code, Result, ToolName},
    sys::{FileLock, files, os},
};

/// One edit of a manifest. It holds a file lock, whose file exists only during an edit or after a crash.
pub struct Transaction {
    /// The file behind any link. It is the one that is locked and replaced, so that the link stays a link.
    manifest: PathBuf,
    _file_lock: FileLock,
}

pub fn finish_if_cut_short(manifest: &Path) -> Result<()> {
    // A user who cannot write there cannot finish the edit, and is later told that the lock does not match.
    let lock_file = file_lock_path(&behind_link(manifest));
    if lock_file.parent().is_some_and(|dir| os::may_write(&Path::new(".").join(dir))) && files::is_present(&lock_file)?
    {
        Transaction::begin(manifest, || {})?.end()?;
    }
    Ok(())
}

impl Transaction {
    /// Waits for other edits to finish, and completes or undoes one that was cut short.
    pub fn begin(manifest: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let manifest = behind_link(manifest);
        let file_lock = FileLock::acquire(&file_lock_path(&manifest), on_wait)?;
        let transaction = Self { manifest, _file_lock: file_lock };
        transaction.complete_or_undo()?;
        Ok(transaction)
    }

    /// Does steps 1 and 2. Each tool in `locks` comes with its new lock text, or with `None` if its lock is to be removed.
    pub fn commit(&self, text: &str, locks: &[(&ToolName, Option<&str>)]) -> Result<()> {
        let original = files::if_present(fs::metadata(&self.manifest))?;
        write(&pending_path(&self.manifest), text, original.as_ref())?;
        for (tool, text) in locks {
            if !files::is_dir(&self.locks_dir())? {
                files::create_dir(&self.locks_dir())?;
                if let Some(original) = &original {
                    os::try_to_give_away(&self.locks_dir(), original);
                }
            }
            let pending = self.locks_dir().join(format!("{}{tool}", self.pending_lock_prefix()));
            write(&pending, text.unwrap_or_default(), original.as_ref())?;
        }
        os::rename(&pending_path(&self.manifest), &self.manifest).map_err(|error| {
            Code::Io
                .because(error.to_string())
                .hint("in a container, mount the manifest's directory and not the file alone")
        })
    }

    /// Completes an edit that was committed, and undoes any other.
    pub fn end(self) -> Result<()> {
        // The manifest's rename must reach the disk before those of the locks.
        sync_beside(&self.manifest)?;
        self.complete_or_undo()?;
        Ok(files::remove(&file_lock_path(&self.manifest))?)
    }

    fn complete_or_undo(&self) -> Result<()> {
        let is_committed = !files::is_present(&pending_path(&self.manifest))?;
        for name in files::names_in(&self.locks_dir())? {
            let Some(tool) = name.strip_prefix(&self.pending_lock_prefix()).and_then(|tool| tool.parse().ok()) else {
                continue;
            };
            let (pending, lock) = (self.locks_dir().join(&name), lock_path(&self.manifest, &tool));
            if !is_committed {
                files::remove(&pending)?;
            } else if fs::metadata(&pending)?.len() == 0 {
                files::remove(&lock)?;
                files::remove(&pending)?;
            } else {
                os::rename(&pending, &lock)?;
            }
            sync_beside(&lock)?;
            // This removes the directory only if the last lock has gone.
            let _ = fs::remove_dir(self.locks_dir());
        }
        Ok(files::remove(&pending_path(&self.manifest))?)
    }

    fn locks_dir(&self) -> PathBuf {
        self.manifest.with_file_name(LOCKS_DIR)
    }

    fn pending_lock_prefix(&self) -> String {
        format!("{}.", pending_path(&self.manifest).file_name().unwrap_or_default().display())
    }
}

fn pending_path(manifest: &Path) -> PathBuf {
    manifest.with_file_name(format!(".hatpin-edit-{}", manifest.file_name().unwrap_or_default().display()))
}

fn file_lock_path(manifest: &Path) -> PathBuf {
    pending_path(manifest).with_added_extension("lock")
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
