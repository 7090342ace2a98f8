//! Keeps one copy of each pinned runtime, for as long as some generation links to it.
//!
//! ```text
//! BIN/.hatpin/.runtimes/node-24.21.0-ID/
//! BIN/.hatpin/gemini/0.58.0-ID/runtime -> ../../.runtimes/node-24.21.0-ID
//! BIN/.hatpin/node/24.21.0-ID/tree     -> ../../.runtimes/node-24.21.0-ID
//! ```

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::{BinDir, SHARED_TIME};
use crate::{
    build::{RUNTIME, TREE},
    model::{Reporter, Result},
    store::{CheckDepth, DriftKind, Generation, ProcessSnapshot, RuntimeDir, SHARED_RUNTIMES, SharedRuntime},
    sys::{FileLock, files, os},
};

/// Held from the moment that a runtime is shared until its user is in its slot, and while runtimes are removed. So a
/// runtime is never removed just before it gets a user.
pub(super) struct RuntimesLock<'a> {
    bin: &'a BinDir,
    _lock: FileLock,
}

impl BinDir {
    /// The directory that holds the shared runtimes.
    pub fn runtimes_dir(&self) -> PathBuf {
        self.store().join(SHARED_RUNTIMES)
    }

    /// Replaces the runtime of a staged generation with a link to the shared copy. The caller must keep the lock until
    /// the generation is in its slot.
    pub(super) fn share_runtime(&self, staged: &Generation) -> Result<Option<RuntimesLock<'_>>> {
        // On Windows a link is a plain file, through which a runtime could not load its own files.
        if cfg!(windows) {
            return Ok(None);
        }
        let Some(runtime) = RuntimeDir::of(&staged.receipt) else {
            return Ok(None);
        };
        let own_copy = staged.dir.join(runtime.name);
        let shared = runtime.shared_in(&self.store());

        let lock = RuntimesLock::acquire(self)?;
        if files::find(&shared.dir)?.is_some_and(|metadata| metadata.is_dir()) {
            repair(&shared, &own_copy)?;
            files::remove(&own_copy)?;
        } else {
            files::remove(&shared.dir)?;
            files::create_dirs(&self.runtimes_dir())?;
            os::rename(&own_copy, &shared.dir)?;
            set_times(&shared)?;
            os::sync(&self.runtimes_dir())?;
            os::sync(&self.store())?;
        }
        os::link(&shared.link_target, &own_copy)?;
        os::set_time(&own_copy, staged.time())?;
        os::sync(&staged.dir)?;
        Ok(Some(lock))
    }

    /// Removes the runtimes that no generation links to. One that a process still runs from is left for a later run.
    pub fn remove_unused_runtimes(&self, reporter: Reporter) -> Result<()> {
        if self.unused_runtimes()?.is_empty() || !os::may_write(&self.runtimes_dir()) {
            return Ok(());
        }
        let _lock = RuntimesLock::acquire(self)?;
        let processes = ProcessSnapshot::now()?;
        for runtime in self.unused_runtimes()? {
            match processes.inside(&runtime)? {
                Some(id) => reporter
                    .note(format!("keeping {} while process {id} uses it; a later run removes it", runtime.display())),
                None => files::remove(&runtime)?,
            }
        }
        Ok(())
    }

    fn unused_runtimes(&self) -> io::Result<Vec<PathBuf>> {
        let mut unused: BTreeSet<_> = files::names_in(&self.runtimes_dir())?.into_iter().collect();
        if unused.is_empty() {
            return Ok(Vec::new());
        }
        for tool in self.tools()? {
            let slot_dir = self.slot(&tool).dir;
            // A name that starts with a dot is another run's staging directory, which may be closed to this user.
            for generation in files::names_in(&slot_dir)?.iter().filter(|name| !name.starts_with('.')) {
                for link in [RUNTIME, TREE] {
                    if let Some(target) = os::read_link(&slot_dir.join(generation).join(link))?
                        && let Some(name) = target.file_name().and_then(|name| name.to_str())
                    {
                        unused.remove(name);
                    }
                }
            }
        }
        Ok(unused.into_iter().map(|name| self.runtimes_dir().join(name)).collect())
    }

    fn runtimes_lock_path(&self) -> PathBuf {
        self.store().join(format!("{SHARED_RUNTIMES}.lock"))
    }
}

/// Takes whatever has drifted from `good_copy`. The directory itself stays, because other tools may be running from it.
fn repair(shared: &SharedRuntime, good_copy: &Path) -> io::Result<()> {
    let mut differences = shared.differences(CheckDepth::Hash)?;
    if differences.is_empty() {
        return Ok(());
    }
    // A directory comes before what it holds.
    differences.sort();
    let mut replaced: Vec<&Path> = Vec::new();
    for drift in &differences {
        let path = drift.path.as_path();
        if replaced.iter().any(|dir| path.starts_with(dir)) {
            continue;
        }
        let good = good_copy.join(path.strip_prefix(&shared.dir).map_err(io::Error::other)?);
        let is_dir = |path| Ok::<_, io::Error>(files::find(path)?.is_some_and(|metadata| metadata.is_dir()));

        if drift.change == DriftKind::Added {
            files::remove(path)?;
        } else if drift.change == DriftKind::Mode && is_dir(path)? {
            os::set_mode(path, 0o755)?;
        } else {
            // A rename replaces a file in one step, but not where a directory is involved.
            if is_dir(path)? || is_dir(&good)? {
                files::remove(path)?;
                replaced.push(path);
            }
            os::rename(&good, path)?;
        }
    }
    set_times(shared)
}

fn set_times(shared: &SharedRuntime) -> io::Result<()> {
    for path in shared.files.keys() {
        os::set_time(&shared.dir.join(path), shared.time)?;
    }
    os::set_time(&shared.dir, shared.time)
}

impl<'a> RuntimesLock<'a> {
    fn acquire(bin: &'a BinDir) -> Result<Self> {
        Ok(Self { bin, _lock: FileLock::acquire(&bin.runtimes_lock_path(), || {})? })
    }
}

impl Drop for RuntimesLock<'_> {
    /// Leaves neither an empty directory nor the time of this run.
    fn drop(&mut self) {
        if fs::remove_dir(self.bin.runtimes_dir()).is_err() {
            let _ = os::set_time(&self.bin.runtimes_dir(), SHARED_TIME);
        }
        let _ = fs::remove_file(self.bin.runtimes_lock_path());
        self.bin.mark_changed();
    }
}
