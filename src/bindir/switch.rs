//! Changes to a slot. One rename decides each: a failure before it is undone, and what follows it is
//! only tidying, which any later run can finish.

use std::{env::consts::EXE_SUFFIX, io, ops::Deref, path::Path, time::Duration};

use fs_err as fs;

use super::{
    OverwritePolicy, Slot, commands,
    slot::{CURRENT, DISPLACED, PREVIOUS},
};
use crate::{
    build::BIN,
    model::{CommandName, Error, Reporter, Result},
    store::{Generation, ProcessSnapshot},
    sys::{
        FileLock,
        files::{self, PrivateDir},
        os,
    },
};

/// A slot that no other run is changing.
pub struct LockedSlot<'a> {
    slot: Slot<'a>,
    lock: FileLock,
    reporter: Reporter<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    /// What goes now was left by an earlier run.
    Before,
    After,
}

impl<'a> LockedSlot<'a> {
    /// Waits for other runs, and sweeps up after them.
    pub fn take(slot: Slot<'a>, reporter: Reporter<'a>) -> Result<Self> {
        let lock = FileLock::acquire(&slot.lock_path(), || reporter.note("waiting for another hatpin"))?;
        Ok(Self { slot, lock, reporter }.swept())
    }

    /// `None` while another run has it.
    pub fn try_take(slot: Slot<'a>, reporter: Reporter<'a>) -> Result<Option<Self>> {
        Ok(FileLock::try_acquire(&slot.lock_path())?.map(|lock| Self { slot, lock, reporter }.swept()))
    }

    fn swept(self) -> Self {
        self.tidy(Moment::Before);
        self
    }

    /// A private directory beside the destination, so that moving in is a rename.
    pub fn stage(&self) -> io::Result<PrivateDir> {
        files::create_dirs(&self.dir)?;
        PrivateDir::create(&self.dir, ".staging-")
    }

    /// Makes a staged or the previous generation the current one. It must have been synced.
    pub fn switch_to(&self, mut next: Generation, overwrite: &OverwritePolicy) -> Result<Generation> {
        let switched = self.switch(&mut next, overwrite).and_then(|held| commands::take_over(self, &held));
        if switched.is_ok()
            && let Err(error) = [&self.dir, &self.bin.store(), self.bin.path()].into_iter().try_for_each(os::sync)
        {
            // The old version must then outlast the switch.
            self.reporter.warn(format!("the switch is made, but may not survive a power cut: {error}"));
            return Ok(next);
        }
        self.tidy(Moment::After);
        switched.map(|()| next)
    }

    /// Returns the commands that are yet to be taken over.
    fn switch(&self, next: &mut Generation, overwrite: &OverwritePolicy) -> Result<Vec<CommandName>> {
        let previous = match self.current()? {
            Some(current) if current.id != next.id => self.current_name()?,
            // A repair is no new version.
            _ => self.previous_name()?,
        };
        if next.dir.parent() != Some(&self.dir) {
            let _runtimes_lock = self.bin.share_runtime(next)?;
            // A twin that has drifted or is in use keeps its name: overlayfs cannot rename it anyway.
            next.dir = files::create_unique(self.dir.join(next.name()), |dir| os::rename(&next.dir, dir))?;
        }
        let name = next.dir.file_name().unwrap_or_default();
        let previous = previous.filter(|previous| name != previous.as_str()).map(|it| Path::new("..").join(it));
        let link = next.dir.join(PREVIOUS);
        if os::read_link(&link)? != previous {
            previous.map_or_else(|| files::remove(&link), |previous| replace_link(self, &link, &previous))?;
            os::sync(&next.dir)?;
        }
        let held = commands::claim(self, next, overwrite, self.reporter)?;
        os::sync(&self.dir)?;
        replace_link(self, &self.dir.join(CURRENT), Path::new(name))?;
        Ok(held)
    }

    /// Removes the previous version, so that `rollback` cannot return to it. If it is running, a later run removes it.
    pub fn remove_previous(&self) -> Result<()> {
        if let Some(current) = self.current_name()? {
            files::remove(&self.dir.join(&current).join(PREVIOUS))?;
            os::sync(&self.dir.join(current))?;
        }
        self.tidy(Moment::After);
        Ok(())
    }

    pub fn uninstall(&self) -> Result<()> {
        // Only where the versions cannot tell is every name looked at, so that removing many tools is not quadratic.
        let names = match self.current()? {
            Some(current) => current.receipt.commands.into_keys().collect(),
            None => files::names_in(self.bin.path())?
                .iter()
                .filter_map(|name| name.trim_end_matches(EXE_SUFFIX).parse().ok())
                .collect(),
        };
        // Every command stops working at this one step.
        files::remove(&self.dir.join(CURRENT))?;
        commands::release(self, names, self.reporter)?;
        os::sync(self.bin.path())?;
        self.tidy(Moment::After);
        Ok(())
    }

    /// What cannot be done now is tried again by the next run.
    fn tidy(&self, moment: Moment) {
        let names = self.known_commands().map_err(Error::from);
        let released = names.and_then(|names| commands::release(self, names, self.reporter));
        let swept = released.and_then(|()| self.sweep(moment));
        if let Err(error) = swept.and_then(|()| self.bin.remove_unused_runtimes(self.reporter)) {
            self.reporter.warn(format!("not tidied up: {error}"));
        }
        let _ = fs::remove_dir(self.dir.join(DISPLACED));
    }

    fn sweep(&self, moment: Moment) -> Result<()> {
        let stale_entries = self.stale_entries()?;
        // What hatpin is still making starts with a dot, and nothing but a probe has run from it.
        let is_version = |name: &String| !name.starts_with('.');
        let users = stale_entries.iter().any(is_version).then(ProcessSnapshot::now).transpose()?;
        for name in &stale_entries {
            let path = self.dir.join(name);
            let user = users.as_ref().filter(|_| is_version(name)).map(|users| self.user_of(&path, users));
            if let Some(id) = user.transpose()?.flatten() {
                if moment == Moment::After {
                    self.reporter
                        .note(format!("keeping {} while process {id} uses it; a later run removes it", path.display()));
                }
                continue;
            }
            // Without a real lock, fresh litter may be another run's work.
            if !self.lock.exclusive && !is_a_day_old(&path)? {
                continue;
            }
            match files::remove(&path).map_err(|error| self.name_the_owner(error.into())) {
                Err(Error { message, hint, .. }) if moment == Moment::After => {
                    self.reporter.warn(hint.into_iter().fold(message, |cause, hint| format!("{cause}; {hint}")));
                }
                Ok(()) if moment == Moment::Before && is_version(name) => {
                    self.reporter.note(format!("removed {}, which is no longer in use", path.display()));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn user_of(&self, version: &Path, users: &ProcessSnapshot) -> io::Result<Option<u32>> {
        let in_current = self.dir.join(CURRENT).join(BIN);
        let links = Slot::commands_in(version)?
            .into_iter()
            .flat_map(|it| [in_current.join(it.as_str()), self.bin.command(&it)]);
        Ok(users.inside(version)?.or(users.started_through(&Vec::from_iter(links), &self.dir)?))
    }

    /// Takes the clock out of all that a run touches. Another user's files keep their times, which harms nothing.
    fn stamp(&self) -> Result<()> {
        let Some(current) = self.current()? else {
            return Ok(());
        };
        if let Some(previous) = self.previous()? {
            let _ = files::remove(&previous.dir.join(PREVIOUS));
            let _ = os::set_time(&previous.dir, previous.time());
        }
        let linked = current.receipt.commands.keys().filter(|command| self.is_linked(command).is_ok_and(|it| it));
        let frame = [current.dir.join(PREVIOUS), current.dir.clone(), self.dir.join(CURRENT), self.dir.clone()];
        for path in linked.map(|command| self.bin.command(command)).chain(frame) {
            let _ = os::set_time(&path, current.time());
        }
        Ok(())
    }
}

impl<'a> Deref for LockedSlot<'a> {
    type Target = Slot<'a>;

    fn deref(&self) -> &Slot<'a> {
        &self.slot
    }
}

impl Drop for LockedSlot<'_> {
    /// Leaves no trace of a run that installed nothing, and no clock time after one that did.
    fn drop(&mut self) {
        if fs::remove_dir(&self.dir).is_err() {
            let _ = self.stamp();
        }
        let _ = fs::remove_file(self.lock_path());
        self.bin.mark_changed();
    }
}

/// Creates or replaces a link in one step.
fn replace_link(slot: &Slot, path: &Path, target: &Path) -> io::Result<()> {
    replace(&files::create_unique(slot.dir.join(".link"), |link| os::link(target, link))?, path)
}

pub(super) fn replace(link: &Path, path: &Path) -> io::Result<()> {
    if files::find(path)?.is_some_and(|found| found.is_dir()) {
        files::remove(path)?;
    }
    os::rename(link, path)
}

fn is_a_day_old(path: &Path) -> io::Result<bool> {
    let age = files::find(path)?.and_then(|found| os::touched(&found).elapsed().ok());
    Ok(age.is_some_and(|age| age > Duration::from_secs(86_400)))
}
