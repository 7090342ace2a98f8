//! One tool's place in the bin directory, as seen without changing it.

use std::path::{Path, PathBuf};

use super::{
    BinDir, Change, Drift, Generation, STORE,
    drift::link_drift,
    generation::{BIN, PREVIOUS, RECEIPT},
};
use crate::{
    model::{CommandName, Result, ToolName},
    sys::files,
};

pub const CURRENT: &str = "current";
pub const DISPLACED: &str = "displaced";

pub struct Slot<'a> {
    pub(super) bin: &'a BinDir,
    pub(super) tool: &'a ToolName,
    pub(super) dir: PathBuf,
}

impl<'a> Slot<'a> {
    pub(super) fn new(bin: &'a BinDir, tool: &'a ToolName) -> Self {
        Self { bin, tool, dir: bin.store().join(tool.as_str()) }
    }

    pub fn tool(&self) -> &ToolName {
        self.tool
    }

    /// `None` if nothing is installed, or its receipt is damaged: see `damage`.
    pub fn current(&self) -> Result<Option<Generation>> {
        self.open(self.current_name())
    }

    pub fn previous(&self) -> Result<Option<Generation>> {
        self.open(self.previous_name())
    }

    /// Explains a missing `current`, if something was installed.
    pub fn damage(&self) -> Option<Drift> {
        let path = self.dir.join(CURRENT).join(RECEIPT);
        let change = if path.exists() { Change::Changed } else { Change::Missing };
        files::is_present(&self.dir.join(CURRENT)).then_some(Drift { path, change })
    }

    /// The commands in the bin directory that no longer lead to `current`.
    pub fn command_drift(&self, current: &Generation) -> Vec<Drift> {
        let commands = current.receipt.commands.keys();
        commands.filter_map(|command| link_drift(self.bin.command(command), &self.link_target(command))).collect()
    }

    /// Whether a run is under way, or was cut short.
    pub fn is_unsettled(&self) -> bool {
        files::is_present(&self.lock_path()) || !self.litter().is_empty()
    }

    pub fn exists(&self) -> bool {
        files::is_present(&self.dir) || files::is_present(&self.lock_path())
    }

    pub(super) fn lock_path(&self) -> PathBuf {
        self.dir.with_extension("lock")
    }

    pub(super) fn link_target(&self, command: &CommandName) -> PathBuf {
        [STORE, self.tool.as_str(), CURRENT, BIN, command.as_str()].iter().collect()
    }

    pub(super) fn current_name(&self) -> Option<String> {
        name_behind(&self.dir.join(CURRENT))
    }

    pub(super) fn previous_name(&self) -> Option<String> {
        name_behind(&self.dir.join(CURRENT).join(PREVIOUS))
    }

    pub(super) fn litter(&self) -> Vec<PathBuf> {
        let kept = [Some(CURRENT.to_owned()), Some(DISPLACED.to_owned()), self.current_name(), self.previous_name()];
        let names =
            files::names_in(&self.dir).into_iter().filter(|name| !kept.iter().flatten().any(|kept| kept == name));
        names.map(|name| self.dir.join(name)).collect()
    }

    fn open(&self, name: Option<String>) -> Result<Option<Generation>> {
        let Some(name) = name else {
            return Ok(None);
        };
        // The name holds the receipt's digest, so an edited receipt counts as damaged.
        Ok(Generation::open(self.dir.join(&name))?.filter(|generation| name.starts_with(&generation.name())))
    }
}

fn name_behind(link: &Path) -> Option<String> {
    Some(link.read_link().ok()?.file_name()?.to_str()?.to_owned())
}
