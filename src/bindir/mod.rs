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
mod locked_slot;
mod runtimes;
mod slot;

use std::{
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

pub use commands::{OverwritePolicy, commands_to_displace, tool_behind_link};
pub use locate::{all_in_use, for_reading, for_writing};
pub use locked_slot::LockedSlot;
pub use slot::Slot;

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

    /// Every tool that has a slot. That includes one that was uninstalled while it was running.
    pub fn tools(&self) -> io::Result<Vec<ToolName>> {
        Ok(files::names_in(&self.store())?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    pub fn installed(&self) -> io::Result<Vec<ToolName>> {
        let mut installed = Vec::new();
        for tool in self.tools()? {
            if self.slot(&tool).is_installed()? {
                installed.push(tool);
            }
        }
        Ok(installed)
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

    fn holds_only_hatpins_files(&self) -> bool {
        let is_hatpins = |name: &String| name == STORE || Self::is_command_link(&self.path.join(name)).unwrap_or(false);
        files::names_in(&self.path).is_ok_and(|names| names.iter().all(is_hatpins))
    }

    fn mark_changed(&self) {
        self.was_changed.store(true, Ordering::Relaxed);
    }

    fn store(&self) -> PathBuf {
        self.path.join(STORE)
    }
}

impl Drop for BinDir {
    /// Gives a fixed time to the directories that all tools share, so that installs are reproducible. This needs no lock,
    /// because the last run to change them also does this last.
    fn drop(&mut self) {
        if !*self.was_changed.get_mut() {
            return;
        }
        let was_store_empty = std::fs::remove_dir(self.store()).is_ok();
        if was_store_empty {
            return;
        }
        // A directory that also holds other programs keeps its own time.
        if os::set_time(&self.store(), SHARED_TIME).is_ok() && self.holds_only_hatpins_files() {
            let _ = os::set_time(&self.path.join("."), SHARED_TIME);
        }
    }
}

fn is_same(a: &Path, b: &Path) -> bool {
    a == b || matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}
