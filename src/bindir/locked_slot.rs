//! Changes a slot. Each change takes effect in one rename. A failure before that rename leaves the old version in place,
//! and everything after it is clean-up, which any later run can finish.

use std::{env::consts::EXE_SUFFIX, io, ops::Deref, path::Path, time::Duration};

use fs_err as fs;

use super::{
    OverwritePolicy, Slot, commands,
    slot::{CURRENT, DISPLACED, PREVIOUS},
};
use crate::{
    build::BIN,
    model::{CommandName, Reporter, Result},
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

/// When a slot is cleaned up, which decides what the user is told.
#[derive(Clone, Copy, PartialEq)]
enum CleanUp {
    /// Whatever is removed now was left by an earlier run.
    BeforeChange,
    AfterChange,
}

impl<'a> LockedSlot<'a> {
    /// Waits for other runs to finish, and cleans up after any that were interrupted.
    pub fn take(slot: Slot<'a>, reporter: Reporter<'a>) -> Result<Self> {
        let lock = FileLock::acquire(&slot.lock_path(), || reporter.note("waiting for another hatpin"))?;
        Ok(Self::new(slot, lock, reporter))
    }

    /// Like `take`, but gives `None` if another run has the lock.
    pub fn try_take(slot: Slot<'a>, reporter: Reporter<'a>) -> Result<Option<Self>> {
        let lock = FileLock::try_acquire(&slot.lock_path())?;
        Ok(lock.map(|lock| Self::new(slot, lock, reporter)))
    }

    fn new(slot: Slot<'a>, lock: FileLock, reporter: Reporter<'a>) -> Self {
        let locked = Self { slot, lock, reporter };
        locked.clean_up(CleanUp::BeforeChange);
        locked
    }

    /// A private directory beside the destination, so that moving in is a rename.
    pub fn stage(&self) -> io::Result<PrivateDir> {
        files::create_dirs(&self.dir)?;
        PrivateDir::create(&self.dir, ".staging-")
    }

    /// Makes `next` the current generation. It is a staged one or one of the slot's own, and must have been synced.
    pub fn switch_to(&self, mut next: Generation, overwrite: &OverwritePolicy) -> Result<Generation> {
        let occupied = self.switch(&mut next, overwrite).inspect_err(|_| self.clean_up(CleanUp::AfterChange))?;
        let taken_over = commands::take_over(self, &occupied);

        let changed_dirs = [&self.dir, &self.bin.store(), self.bin.path()];
        match changed_dirs.into_iter().try_for_each(os::sync) {
            Ok(()) => self.clean_up(CleanUp::AfterChange),
            // A power cut could still undo the switch, so the old generation is not cleaned up.
            Err(error) => self.reporter.warn(format!("the switch is made, but may not survive a power cut: {error}")),
        }
        taken_over.map_err(|error| {
            error.hint("the new version is in place, but not all its commands are; run `hatpin install` again")
        })?;
        Ok(next)
    }

    /// Does everything up to the rename. Returns the commands whose names are still occupied by other files.
    fn switch(&self, next: &mut Generation, overwrite: &OverwritePolicy) -> Result<Vec<CommandName>> {
        let previous = match self.current()? {
            Some(current) if current.id != next.id => self.current_name()?,
            // A repair brings no new version, so the previous one stays the same.
            _ => self.previous_name()?,
        };
        let is_staged = next.dir.parent() != Some(&self.dir);
        if is_staged {
            self.move_in(next)?;
        }
        self.record_previous(next, previous.as_deref())?;
        let occupied = commands::link_free_names(self, next, overwrite, self.reporter)?;
        os::sync(&self.dir)?;

        // This rename is the switch. Every command's link leads through `current`.
        self.replace_link(&self.dir.join(CURRENT), Path::new(next.dir.file_name().unwrap_or_default()))?;
        Ok(occupied)
    }

    fn move_in(&self, staged: &mut Generation) -> Result<()> {
        let _runtimes_lock = self.bin.share_runtime(staged)?;
        // A damaged or running generation may have the same name. It keeps that name, since overlayfs cannot rename it.
        staged.dir = files::create_unique(self.dir.join(staged.name()), |dir| os::rename(&staged.dir, dir))?;
        Ok(())
    }

    /// Points `next`'s `previous` link at the generation of that name, or removes the link.
    fn record_previous(&self, next: &Generation, previous: Option<&str>) -> io::Result<()> {
        let target = match previous {
            Some(name) if !next.dir.ends_with(name) => Some(Path::new("..").join(name)),
            _ => None,
        };
        let link = next.dir.join(PREVIOUS);
        if os::read_link(&link)? == target {
            return Ok(());
        }
        match target {
            Some(target) => self.replace_link(&link, &target)?,
            None => files::remove(&link)?,
        }
        os::sync(&next.dir)
    }

    /// Creates or replaces a link in one rename.
    fn replace_link(&self, path: &Path, target: &Path) -> io::Result<()> {
        let new_link = files::create_unique(self.dir.join(".link"), |link| os::link(target, link))?;
        files::rename_over(&new_link, path)
    }

    /// Removes the previous version, so that `rollback` cannot return to it. If it is running, a later run removes it.
    pub fn remove_previous(&self) -> Result<()> {
        if let Some(current) = self.current_name()? {
            files::remove(&self.dir.join(&current).join(PREVIOUS))?;
            os::sync(&self.dir.join(current))?;
        }
        self.clean_up(CleanUp::AfterChange);
        Ok(())
    }

    pub fn uninstall(&self) -> Result<()> {
        let names = match self.current()? {
            Some(current) => current.receipt.commands.into_keys().collect(),
            // Without a receipt, any name in the bin directory could be one of this tool's links.
            None => files::names_in(self.bin.path())?
                .iter()
                .filter_map(|name| name.trim_end_matches(EXE_SUFFIX).parse().ok())
                .collect(),
        };
        // Every command stops working at this one step.
        files::remove(&self.dir.join(CURRENT))?;
        commands::release(self, names, self.reporter)?;
        os::sync(self.bin.path())?;
        self.clean_up(CleanUp::AfterChange);
        Ok(())
    }

    /// A failure is only a warning, because the next run tries again.
    fn clean_up(&self, when: CleanUp) {
        if let Err(error) = self.try_clean_up(when) {
            self.reporter.warn(format!("not tidied up: {error}"));
        }
        // This fails, as it should, while a displaced file is inside.
        let _ = fs::remove_dir(self.dir.join(DISPLACED));
    }

    fn try_clean_up(&self, when: CleanUp) -> Result<()> {
        commands::release(self, self.known_commands()?, self.reporter)?;
        self.remove_stale_entries(when)?;
        self.bin.remove_unused_runtimes(self.reporter)
    }

    fn remove_stale_entries(&self, when: CleanUp) -> Result<()> {
        // Temporary entries start with a dot. Nothing but a probe has ever run from one.
        let (temporary, generations): (Vec<_>, Vec<_>) =
            self.stale_entries()?.into_iter().partition(|name| name.starts_with('.'));
        for name in temporary {
            self.remove_stale(&self.dir.join(name), when)?;
        }
        if generations.is_empty() {
            return Ok(());
        }

        let processes = ProcessSnapshot::now()?;
        for name in generations {
            let path = self.dir.join(name);
            if let Some(id) = self.process_using(&path, &processes)? {
                if when == CleanUp::AfterChange {
                    self.reporter
                        .note(format!("keeping {} while process {id} uses it; a later run removes it", path.display()));
                }
            } else if self.remove_stale(&path, when)? && when == CleanUp::BeforeChange {
                self.reporter.note(format!("removed {}, which is no longer in use", path.display()));
            }
        }
        Ok(())
    }

    /// Returns whether the entry was removed.
    fn remove_stale(&self, path: &Path, when: CleanUp) -> Result<bool> {
        // On a filesystem without locks, a recent entry may belong to another run that is still working.
        if !self.lock.exclusive && !is_a_day_old(path)? {
            return Ok(false);
        }
        let Err(error) = files::remove(path) else {
            return Ok(true);
        };
        if when == CleanUp::AfterChange {
            let error = self.explain_foreign_owner(error.into());
            self.reporter.warn(match error.hint {
                Some(hint) => format!("{}; {hint}", error.message),
                None => error.message,
            });
        }
        Ok(false)
    }

    /// The ID of a process that runs from the generation, or that may be about to.
    fn process_using(&self, generation: &Path, processes: &ProcessSnapshot) -> io::Result<Option<u32>> {
        if let Some(id) = processes.inside(generation)? {
            return Ok(Some(id));
        }
        let mut links = Vec::new();
        for command in Slot::commands_in(generation)? {
            links.push(self.dir.join(CURRENT).join(BIN).join(command.as_str()));
            links.push(self.bin.command(&command));
        }
        processes.started_through(&links, &self.dir)
    }

    /// Only one previous version is kept, so that version's own `previous` link leads nowhere.
    fn remove_link_to_older_version(&self) -> io::Result<()> {
        match self.previous_name()? {
            Some(previous) => files::remove(&self.dir.join(previous).join(PREVIOUS)),
            None => Ok(()),
        }
    }

    /// Replaces the clock's time on everything that a run touches, so that installs are reproducible. Failures are ignored,
    /// since it does no harm if another user's files keep their times.
    fn set_reproducible_times(&self) -> Result<()> {
        let Some(current) = self.current()? else {
            return Ok(());
        };
        if let Some(previous) = self.previous()? {
            let _ = os::set_time(&previous.dir, previous.time());
        }
        for command in current.receipt.commands.keys() {
            if self.is_linked(command).unwrap_or(false) {
                let _ = os::set_time(&self.bin.command(command), current.time());
            }
        }
        for path in [&current.dir.join(PREVIOUS), &current.dir, &self.dir.join(CURRENT), &self.dir] {
            let _ = os::set_time(path, current.time());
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
    fn drop(&mut self) {
        // The slot is empty if a first install failed, or after an uninstall.
        let was_empty = fs::remove_dir(&self.dir).is_ok();
        if !was_empty {
            let _ = self.remove_link_to_older_version();
            let _ = self.set_reproducible_times();
        }
        let _ = fs::remove_file(self.lock_path());
        self.bin.mark_changed();
    }
}

fn is_a_day_old(path: &Path) -> io::Result<bool> {
    let age = files::find(path)?.and_then(|found| os::touched(&found).elapsed().ok());
    Ok(age.is_some_and(|age| age > Duration::from_secs(86_400)))
}
