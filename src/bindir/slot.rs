//! One tool's place in the bin directory, as seen without changing it.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{BinDir, STORE};
use crate::{
    build::BIN,
    model::{Code, CommandName, Error, Result, ToolName, Version},
    store::{Drift, Generation, RECEIPT},
    sys::{files, os},
};

pub const CURRENT: &str = "current";
pub const PREVIOUS: &str = "previous";
pub const DISPLACED: &str = "displaced";

pub struct Slot<'a> {
    pub(super) bin: &'a BinDir,
    pub tool: &'a ToolName,
    pub(super) dir: PathBuf,
}

impl<'a> Slot<'a> {
    pub(super) fn new(bin: &'a BinDir, tool: &'a ToolName) -> Self {
        Self { bin, tool, dir: bin.store().join(tool.as_str()) }
    }

    pub fn current_tree(&self) -> PathBuf {
        self.dir.join(CURRENT).join(crate::build::TREE)
    }

    /// `None` if nothing is installed, or its receipt is damaged: see `damage`.
    pub fn current(&self) -> Result<Option<Generation>> {
        self.current_name()?.map_or(Ok(None), |name| Generation::open(&self.dir, &name))
    }

    pub fn previous(&self) -> Result<Option<Generation>> {
        self.previous_name()?.map_or(Ok(None), |name| Generation::open(&self.dir, &name))
    }

    /// The installed version, read from its directory's name. That is much cheaper than reading a large receipt.
    pub fn current_version(&self) -> io::Result<Option<Version>> {
        Ok(self.current_name()?.and_then(|name| version_in_name(&name)))
    }

    pub fn previous_version(&self) -> io::Result<Option<Version>> {
        Ok(self.previous_name()?.and_then(|name| version_in_name(&name)))
    }

    /// Explains a missing `current`, if something was installed.
    pub fn damage(&self) -> io::Result<Option<Drift>> {
        let current = self.dir.join(CURRENT);
        let path = if self.current_name()?.is_some() { current.join(RECEIPT) } else { current };
        self.is_installed()?.then(|| Drift::at(path)).transpose()
    }

    /// The commands in the bin directory that no longer lead to `current`.
    pub fn command_drift(&self, current: &Generation) -> io::Result<Vec<Drift>> {
        let mut drift = Vec::new();
        for command in current.receipt.commands.keys() {
            if !self.is_linked(command)? {
                drift.push(Drift::at(self.bin.command(command))?);
            }
        }
        Ok(drift)
    }

    /// Whether a run is under way, was cut short, or has left a version that was in use.
    pub fn is_unsettled(&self) -> io::Result<bool> {
        Ok(files::is_present(&self.lock_path())? || !self.stale_entries()?.is_empty())
    }

    pub fn is_installed(&self) -> io::Result<bool> {
        files::is_present(&self.dir.join(CURRENT))
    }

    /// Whether there is anything at all to remove.
    pub fn exists(&self) -> io::Result<bool> {
        Ok(files::is_present(&self.dir)? || files::is_present(&self.lock_path())?)
    }

    pub fn is_writable(&self) -> bool {
        os::may_write(&self.dir) && os::may_write(&self.bin.store())
    }

    /// Adds to a refused file operation whose directory is in the way, if it is another user's.
    pub fn name_the_owner(&self, error: Error) -> Error {
        let inside = |dir: &Path| {
            Vec::from_iter(files::names_in(dir).unwrap_or_default().into_iter().map(|name| dir.join(name)))
        };
        // Root may have left bytecode deep in a version, so go down as far as the error does.
        let is_named = |dir: &PathBuf| error.message.contains(&*dir.join("").to_string_lossy());
        let named = std::iter::successors(Some(self.dir.clone()), |dir| inside(dir).into_iter().find(is_named));
        let dirs = [self.bin.path().to_owned(), self.bin.store()].into_iter().chain(named);
        let foreign = dirs.chain(inside(&self.dir)).find_map(|dir| {
            let found = dir.symlink_metadata().ok().filter(|found| found.is_dir() && !os::may_write(&dir))?;
            Some((os::owner(&found), dir)).filter(|(owner, _)| *owner != os::user())
        });
        match foreign.filter(|_| error.code == Code::Io) {
            Some((owner, dir)) => {
                let owner = if owner == os::ROOT { "root (uid 0)".to_owned() } else { format!("uid {owner}") };
                error.hint(format!(
                    "{} belongs to {owner}: run this as that user, or choose another --bin-dir",
                    dir.display()
                ))
            }
            None => error,
        }
    }

    pub fn current_name(&self) -> io::Result<Option<String>> {
        name_behind(&self.dir.join(CURRENT))
    }

    pub(super) fn previous_name(&self) -> io::Result<Option<String>> {
        self.current_name()?.map_or(Ok(None), |current| name_behind(&self.dir.join(current).join(PREVIOUS)))
    }

    pub(super) fn lock_path(&self) -> PathBuf {
        self.dir.with_extension("lock")
    }

    pub(super) fn link_target(&self, command: &CommandName) -> PathBuf {
        [STORE, self.tool.as_str(), CURRENT, BIN, command.as_str()].iter().collect()
    }

    pub(super) fn is_linked(&self, command: &CommandName) -> io::Result<bool> {
        Ok(os::read_link(&self.bin.command(command))? == Some(self.link_target(command)))
    }

    /// The commands of the version in this directory, whatever its receipt says.
    pub(super) fn commands_in(generation: &Path) -> io::Result<Vec<CommandName>> {
        Ok(files::names_in(&generation.join(BIN))?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// The commands of every version that is here.
    pub(super) fn known_commands(&self) -> io::Result<Vec<CommandName>> {
        let versions = files::names_in(&self.dir)?.into_iter().filter(|name| name != DISPLACED);
        Ok(versions.map(|name| Self::commands_in(&self.dir.join(name))).collect::<io::Result<Vec<_>>>()?.concat())
    }

    pub(super) fn stale_entries(&self) -> io::Result<Vec<String>> {
        let kept = [Some(CURRENT.to_owned()), Some(DISPLACED.to_owned()), self.current_name()?, self.previous_name()?];
        let mut names = files::names_in(&self.dir)?;
        names.retain(|name| !kept.iter().flatten().any(|kept| kept == name));
        Ok(names)
    }
}

/// A generation's directory is named `VERSION-ID`.
fn version_in_name(name: &str) -> Option<Version> {
    name.rsplit_once('-')?.0.parse().ok()
}

fn name_behind(link: &Path) -> io::Result<Option<String>> {
    Ok(os::read_link(link)?.and_then(|target| Some(target.file_name()?.to_str()?.to_owned())))
}
