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
//! BIN/.hatpin/goose.lock    only while a change is under way
//! ```

mod drift;
mod generation;
mod links;
mod locate;
mod receipt;
mod slot;
mod staging;
mod switch;

use std::{
    path::{Path, PathBuf},
    sync::atomic::AtomicBool,
};

pub use drift::{Change, Depth, Drift};
pub use generation::Generation;
pub use receipt::{PinnedNode, Receipt, Runtime};
pub use slot::Slot;
pub use staging::Staging;
pub use switch::LockedSlot;

use crate::{
    model::{CommandName, Env, ToolName},
    sys::files,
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
    fn at(path: PathBuf) -> Self {
        Self { path, was_changed: AtomicBool::new(false) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn slot<'a>(&'a self, tool: &'a ToolName) -> Slot<'a> {
        Slot::new(self, tool)
    }

    pub fn tools(&self) -> Vec<ToolName> {
        files::names_in(&self.store()).iter().filter_map(|name| name.parse().ok()).collect()
    }

    pub fn command(&self, command: &CommandName) -> PathBuf {
        self.path.join(command.as_str())
    }

    pub fn is_on_path(&self, env: &Env) -> bool {
        env.path_dirs().iter().any(|dir| is_same(dir, &self.path))
    }

    /// The other copy that a shell would run in place of ours.
    pub fn shadow_of(&self, command: &CommandName, env: &Env) -> Option<PathBuf> {
        let mut copies = env.path_dirs().into_iter().map(|dir| env.cwd.join(dir).join(command.as_str()));
        copies.find(|copy| files::is_executable(copy)).filter(|first| !is_same(first, &self.command(command)))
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
            || files::set_time(&self.store(), SHARED_TIME).is_err()
        {
            return;
        }
        let is_ours =
            |name: &String| name == STORE || self.path.join(name).read_link().is_ok_and(|to| to.starts_with(STORE));
        // A directory that also holds other programs keeps its own time.
        if files::names_in(&self.path).iter().all(is_ours) {
            let _ = files::set_time(&self.path.join("."), SHARED_TIME);
        }
    }
}

fn is_same(a: &Path, b: &Path) -> bool {
    a == b || matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}
