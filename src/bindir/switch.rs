//! Changes to a slot. Each is ordered so that a crash leaves the old version or the new one, and
//! `settle` can finish the rest.

use std::{io, ops::Deref, os::unix::fs::MetadataExt, path::Path, sync::atomic::Ordering, time::UNIX_EPOCH};

use fs_err as fs;

use super::{
    Generation, Slot, Staging,
    generation::PREVIOUS,
    slot::{CURRENT, DISPLACED},
};
use crate::{
    model::{Reporter, Result},
    sys::{FileLock, files},
};

pub struct LockedSlot<'a> {
    slot: Slot<'a>,
    lock: FileLock,
    pub(super) reporter: Reporter<'a>,
}

impl<'a> Slot<'a> {
    /// Waits for other runs, and sweeps up after any that were cut short.
    pub fn lock(self, reporter: Reporter<'a>) -> Result<LockedSlot<'a>> {
        let lock = FileLock::acquire(&self.lock_path(), || reporter.step("waiting for another hatpin"))?;
        let locked = LockedSlot { slot: self, lock, reporter };
        locked.sweep();
        Ok(locked)
    }
}

impl LockedSlot<'_> {
    pub fn stage(&self) -> Result<Staging> {
        Staging::create(&self.dir)
    }

    /// Makes a staged or the previous generation the current one. It must have been synced.
    pub fn switch_to(&self, mut next: Generation, force: bool) -> Result<Generation> {
        let previous = match self.current()? {
            Some(current) if current.id != next.id => self.current_name(),
            // A repair is no new version.
            _ => self.previous_name(),
        };
        self.make_way(&next.receipt.commands, force)?;

        if next.dir.parent() != Some(&self.dir) {
            // A drifted twin keeps its name until the switch: overlayfs cannot rename it anyway.
            let mut dir = self.dir.join(next.name());
            while let Err(error) = fs::rename(&next.dir, &dir) {
                if !files::is_present(&dir) {
                    return Err(error.into());
                }
                dir.as_mut_os_string().push("+");
            }
            next.dir = dir;
        }
        let name = next.dir.file_name().unwrap_or_default();
        match previous.filter(|previous| name != previous.as_str()) {
            Some(previous) => self.place_link(&next.dir.join(PREVIOUS), &Path::new("..").join(previous), &next)?,
            None => files::remove(&next.dir.join(PREVIOUS))?,
        }
        files::sync(&self.dir)?;
        self.place_link(&self.dir.join(CURRENT), Path::new(name), &next)?;
        self.settle(&next)?;
        Ok(next)
    }

    /// Brings the commands, the leftovers and the times in line with the current generation.
    fn settle(&self, current: &Generation) -> Result<()> {
        self.link_commands(Some(current))?;
        if let Ok(Some(previous)) = self.previous() {
            files::remove(&previous.dir.join(PREVIOUS))?;
            files::set_time(&previous.dir, previous.time())?;
        }
        self.sweep();
        for path in [&current.dir, &self.dir.join(CURRENT)] {
            files::set_time(path, current.time())?;
        }
        Ok([&self.bin.store(), self.bin.path()].into_iter().try_for_each(files::sync)?)
    }

    pub fn uninstall(&self) -> Result<()> {
        // Every command stops working at this one step.
        files::remove(&self.dir.join(CURRENT))?;
        self.link_commands(None)?;
        files::sync(self.bin.path())?;
        Ok(files::remove(&self.dir)?)
    }

    /// Creates or replaces a link in one step, durably, with the time of `owner`.
    pub(super) fn place_link(&self, path: &Path, target: &Path, owner: &Generation) -> io::Result<()> {
        let mut builder = tempfile::Builder::new();
        let link = builder.prefix(".link-").make_in(&self.dir, |link| fs::os::unix::fs::symlink(target, link))?;
        files::set_time(link.path(), owner.time())?;
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            files::remove(path)?;
        }
        fs::rename(link.path(), path)?;
        files::sync(path.parent().unwrap_or(path))
    }

    /// What cannot be removed now is tried again by the next run.
    fn sweep(&self) {
        for path in self.litter() {
            // Without a real lock, fresh litter may be another run's work.
            if (self.lock.exclusive || is_a_day_old(&path))
                && let Err(error) = files::remove(&path)
            {
                self.reporter.warn(error.to_string());
            }
        }
        let _ = fs::remove_dir(self.dir.join(DISPLACED));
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
        if fs::remove_dir(&self.dir).is_err()
            && let Ok(link) = self.dir.join(CURRENT).symlink_metadata()
        {
            let _ = files::set_time(&self.dir, link.mtime());
        }
        let _ = fs::remove_file(self.lock_path());
        self.bin.was_changed.store(true, Ordering::Relaxed);
    }
}

/// Goes by the inode's change time, since hatpin sets the other times.
fn is_a_day_old(path: &Path) -> bool {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    path.symlink_metadata().is_ok_and(|found| found.ctime().unsigned_abs() + 86_400 < now)
}
