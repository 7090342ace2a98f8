//! The bin directory: what is installed, and how it changes in one rename.
//!
//! ```text
//! BIN/goose                 -> .hatpin/goose/current/bin/goose
//! BIN/.hatpin/goose/
//!     current               -> 1.50.0-ID
//!     1.50.0-ID/            a generation
//!         bin/goose         -> ../tree/goose
//!         tree/
//!         receipt.json
//!         previous          -> ../1.49.0-ID, kept here so that it switches with `current`
//!     displaced/            what --force moved out of the way
//! BIN/.hatpin/.runtimes/    one copy of each pinned Python and Node
//! BIN/.hatpin/goose.lock    only while a change is under way
//! ```

mod commands;
mod locate;
mod runtimes;
mod slot;
mod switch;

use std::{
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

pub use commands::{OverwritePolicy, in_the_way};
pub use locate::{all_in_use, for_reading, for_writing};
pub use slot::Slot;
pub use switch::LockedSlot;

use crate::{
    model::{CommandName, Env, ToolName},
    shims,
    sys::{files, os, program},
};

const STORE: &str = ".hatpin";

/// The time of directories that belong to no one version: 2000-01-01.
const SHARED_TIME: i64 = 946_684_800;

pub struct BinDir {
    /// Absolute.
    path: PathBuf,
    was_changed: AtomicBool,
}

impl BinDir {
    pub fn at(path: PathBuf) -> Self {
        Self { path, was_changed: AtomicBool::new(false) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn slot<'a>(&'a self, tool: &'a ToolName) -> Slot<'a> {
        Slot::new(self, tool)
    }

    /// With those that are uninstalled, but still running.
    pub fn tools(&self) -> io::Result<Vec<ToolName>> {
        Ok(files::names_in(&self.store())?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub fn installed(&self) -> io::Result<Vec<ToolName>> {
        let installed = |tool| Ok(self.slot(&tool).is_installed()?.then_some(tool));
        self.tools()?.into_iter().filter_map(|tool| installed(tool).transpose()).collect()
    }

    pub fn command(&self, command: &CommandName) -> PathBuf {
        self.path.join(command.file_name())
    }

    /// Whether `path` is the link of some tool's command.
    pub fn is_command_link(path: &Path) -> io::Result<bool> {
        Ok(os::read_link(path)?.is_some_and(|target| target.starts_with(STORE)))
    }

    pub fn is_on_path(&self, env: &Env) -> bool {
        env.path_dirs().iter().any(|dir| is_same(dir, &self.path))
    }

    /// The other copy that a shell would run in place of ours.
    pub fn shadow_of(&self, command: &CommandName, env: &Env) -> Option<PathBuf> {
        // Shims are meant to come first.
        let mut dirs = env.path_dirs().into_iter().filter(|dir| !shims::is_shim_dir(dir));
        let first =
            dirs.find_map(|dir| program::in_dir(&env.cwd.join(dir), command.as_str(), env).into_iter().next())?;
        if is_same(&first, &self.command(command)) { None } else { Some(first) }
    }

    fn mark_changed(&self) {
        self.was_changed.store(true, Ordering::Relaxed);
    }

    fn store(&self) -> PathBuf {
        self.path.join(STORE)
    }
}

impl Drop for BinDir {
    /// Takes the clock out of the directories that all tools share. Whoever changes them last does
    /// this last, so it needs no lock.
    fn drop(&mut self) {
        if !*self.was_changed.get_mut()
            || std::fs::remove_dir(self.store()).is_ok()
            || os::set_time(&self.store(), SHARED_TIME).is_err()
        {
            return;
        }
        let is_link = |name| matches!(os::read_link(&self.path.join(name)), Ok(Some(to)) if to.starts_with(STORE));
        // A directory that also holds other programs keeps its own time.
        if files::names_in(&self.path)
            .is_ok_and(|names| names.iter().all(|name| name == STORE || is_link(name.clone())))
        {
            let _ = os::set_time(&self.path.join("."), SHARED_TIME);
        }
    }
}

fn is_same(a: &Path, b: &Path) -> bool {
    a == b || matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}
