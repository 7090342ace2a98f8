//! The commands in the bin directory, and other people's files of the same names.

use std::{os::unix::fs::MetadataExt, path::PathBuf};

use fs_err as fs;

use super::{Generation, LockedSlot, Slot, generation::BIN, slot::DISPLACED};
use crate::{
    model::{Code, CommandName, Commands, Result},
    sys::files,
};

impl Slot<'_> {
    /// The commands whose place is taken by a file that is not hatpin's. An error unless `force`.
    pub fn in_the_way<'c>(
        &self,
        commands: impl IntoIterator<Item = &'c CommandName>,
        force: bool,
    ) -> Result<Vec<&'c CommandName>> {
        let owned = self.current()?.map(|current| current.receipt.commands).unwrap_or_default();
        let is_foreign = |command: &&CommandName| {
            // A self-updater may replace our link with a file, but a directory is someone's data.
            let found = self.bin.command(command).symlink_metadata();
            found.is_ok_and(|found| found.is_dir() || !(owned.contains_key(command) || self.is_linked(command)))
        };
        let foreign: Vec<_> = commands.into_iter().filter(is_foreign).collect();
        match foreign.first() {
            Some(command) if !force => Err(Code::InTheWay
                .because(format!(
                    "{} exists, and hatpin did not put it there for {}",
                    self.bin.command(command).display(),
                    self.tool
                ))
                .hint("pass --force to replace it; it is kept, and `hatpin uninstall` puts it back")),
            _ => Ok(foreign),
        }
    }

    fn is_linked(&self, command: &CommandName) -> bool {
        self.bin.command(command).read_link().is_ok_and(|target| target == self.link_target(command))
    }

    fn displaced(&self, command: &CommandName) -> PathBuf {
        self.dir.join(DISPLACED).join(command.as_str())
    }
}

impl LockedSlot<'_> {
    /// Saves the files in the way before the switch, after which their names count as hatpin's.
    pub(super) fn make_way(&self, commands: &Commands, force: bool) -> Result<()> {
        for command in self.in_the_way(commands.keys(), force)? {
            let (path, saved) = (self.bin.command(command), self.displaced(command));
            self.put_back(command)?;
            files::create_dirs(&self.dir.join(DISPLACED))?;
            // A hard link leaves the old command working until ours replaces it.
            fs::hard_link(&path, &saved).or_else(|_| fs::rename(&path, &saved))?;
            files::sync(&self.dir.join(DISPLACED))?;
            self.reporter.step(format!("keeping {} as {}", path.display(), saved.display()));
        }
        Ok(())
    }

    /// Links the commands of `current`, and gives up every other name.
    pub(super) fn link_commands(&self, current: Option<&Generation>) -> Result<()> {
        if let Some(current) = current {
            for command in current.receipt.commands.keys() {
                if self.is_linked(command) {
                    files::set_time(&self.bin.command(command), current.time())?;
                } else {
                    self.place_link(&self.bin.command(command), &self.link_target(command), current)?;
                }
            }
        }
        // Only an uninstall looks at every name, so that installing many tools is not quadratic.
        let places = match current {
            Some(_) => {
                files::names_in(&self.dir).iter().map(|generation| self.dir.join(generation).join(BIN)).collect()
            }
            None => vec![self.bin.path().to_owned()],
        };
        let names = places.into_iter().chain([self.dir.join(DISPLACED)]).flat_map(|dir| files::names_in(&dir));
        for command in names.filter_map(|name| name.parse::<CommandName>().ok()) {
            if current.is_none_or(|current| !current.receipt.commands.contains_key(&command)) {
                if self.is_linked(&command) {
                    fs::remove_file(self.bin.command(&command))?;
                }
                self.put_back(&command)?;
            }
        }
        Ok(())
    }

    /// Returns a displaced file to its place, or beside it if another file has taken that.
    fn put_back(&self, command: &CommandName) -> Result<()> {
        let (saved, mut place) = (self.displaced(command), self.bin.command(command));
        let Ok(kept) = saved.symlink_metadata() else {
            return Ok(());
        };
        if place.symlink_metadata().is_ok_and(|found| found.ino() == kept.ino()) {
            // A run was cut short before its switch, so the file never left.
            return Ok(fs::remove_file(saved)?);
        }
        while files::is_present(&place) {
            place.as_mut_os_string().push(".before-hatpin");
        }
        fs::rename(saved, &place)?;
        self.reporter.step(format!("put back {}", place.display()));
        Ok(())
    }
}
