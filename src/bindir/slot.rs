//! One tool's directory inside the bin directory. `Slot` only reads it, and `LockedSlot` changes it.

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

    /// `None` if nothing is installed, or if the receipt is damaged. `damage` tells the two apart.
    pub fn current(&self) -> Result<Option<Generation>> {
        match self.current_name()? {
            Some(name) => Generation::open(&self.dir, &name),
            None => Ok(None),
        }
    }

    pub fn previous(&self) -> Result<Option<Generation>> {
        match self.previous_name()? {
            Some(name) => Generation::open(&self.dir, &name),
            None => Ok(None),
        }
    }

    /// The installed version, read from its directory's name. That is much cheaper than reading a large receipt.
    pub fn current_version(&self) -> io::Result<Option<Version>> {
        Ok(self.current_name()?.and_then(|name| version_in_name(&name)))
    }

    pub fn previous_version(&self) -> io::Result<Option<Version>> {
        Ok(self.previous_name()?.and_then(|name| version_in_name(&name)))
    }

    /// When `current` has given `None`, this names the damaged file. It is `None` if the tool is simply not installed.
    pub fn damage(&self) -> io::Result<Option<Drift>> {
        if !self.is_installed()? {
            return Ok(None);
        }
        let link = self.dir.join(CURRENT);
        let damaged = if self.current_name()?.is_some() { link.join(RECEIPT) } else { link };
        Ok(Some(Drift::at(damaged)?))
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

    /// Whether a run is under way, was interrupted, or had to leave a generation that was in use.
    pub fn has_leftovers(&self) -> io::Result<bool> {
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

    /// A file operation usually fails here because root has been there before. If so, the hint names the directory.
    pub fn explain_foreign_owner(&self, error: Error) -> Error {
        if error.code != Code::Io {
            return error;
        }
        let foreign = ForeignDir::at(self.bin.path())
            .or_else(|| ForeignDir::at(&self.bin.store()))
            .or_else(|| ForeignDir::at_or_below(&self.dir));
        let Some(ForeignDir { path, owner }) = foreign else {
            return error;
        };
        let owner = if owner == os::ROOT { "root (uid 0)".to_owned() } else { format!("uid {owner}") };
        error.hint(format!("{} belongs to {owner}: run this as that user, or choose another --bin-dir", path.display()))
    }

    /// The name of the current generation's directory.
    pub fn current_name(&self) -> io::Result<Option<String>> {
        generation_behind(&self.dir.join(CURRENT), "")
    }

    pub(super) fn previous_name(&self) -> io::Result<Option<String>> {
        match self.current_name()? {
            Some(current) => generation_behind(&self.dir.join(current).join(PREVIOUS), ".."),
            None => Ok(None),
        }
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

    /// The commands of every generation in the slot.
    pub(super) fn known_commands(&self) -> io::Result<Vec<CommandName>> {
        let mut commands = Vec::new();
        for name in files::names_in(&self.dir)? {
            if name != DISPLACED {
                commands.extend(Self::commands_in(&self.dir.join(name))?);
            }
        }
        Ok(commands)
    }

    /// The names in the slot that are no longer needed: older generations, and what interrupted runs have left.
    pub(super) fn stale_entries(&self) -> io::Result<Vec<String>> {
        let mut needed = vec![CURRENT.to_owned(), DISPLACED.to_owned()];
        needed.extend(self.current_name()?);
        needed.extend(self.previous_name()?);

        let mut names = files::names_in(&self.dir)?;
        names.retain(|name| !needed.contains(name));
        Ok(names)
    }
}

/// A directory that another user owns, and that this user cannot write to.
struct ForeignDir {
    path: PathBuf,
    owner: u32,
}

impl ForeignDir {
    fn at(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        let owner = os::owner(&metadata);
        if metadata.is_dir() && owner != os::user() && !os::may_write(path) {
            return Some(Self { path: path.to_owned(), owner });
        }
        None
    }

    /// Searches the whole tree, because running a Python tool as root leaves bytecode directories deep inside it.
    fn at_or_below(path: &Path) -> Option<Self> {
        if !path.symlink_metadata().ok()?.is_dir() {
            return None;
        }
        Self::at(path).or_else(|| files::paths_in(path).ok()?.iter().find_map(|child| Self::at_or_below(child)))
    }
}

/// A generation's directory is named `VERSION-ID`.
fn version_in_name(name: &str) -> Option<Version> {
    name.rsplit_once('-')?.0.parse().ok()
}

/// The name of the generation that `link` leads to. `slot_dir` is the way from the link to the slot. A link to anywhere
/// else gives `None`, because the files that hatpin checks would not be the ones that run.
fn generation_behind(link: &Path, slot_dir: &str) -> io::Result<Option<String>> {
    let Some(target) = os::read_link(link)? else {
        return Ok(None);
    };
    if target.parent() != Some(Path::new(slot_dir)) {
        return Ok(None);
    }
    Ok(target.file_name().and_then(|name| name.to_str()).map(str::to_owned))
}
