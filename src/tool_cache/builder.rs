//! Adds an entry to the tool cache.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{CacheEntry, TOOLS, ToolCache};
use crate::{
    model::{Code, Digest, Reporter, Result},
    plan::Plan,
    store::Generation,
    sys::{
        FileLock, Lease,
        files::{self, PrivateDir},
        os,
    },
};

const BUILD_PREFIX: &str = ".build-";
const LOCK_SUFFIX: &str = ".lock";

/// The right to build or probe one version of a tool, with a private directory to do it in. Other runs of this user
/// wait for it, so that the work is done once.
pub struct EntryBuilder<'a> {
    cache: ToolCache<'a>,
    staging: PrivateDir,
    // Declared after `staging`, so that it is released after that is removed.
    lock: BuildLock,
}

struct BuildLock {
    path: PathBuf,
    _lock: FileLock,
}

impl<'a> EntryBuilder<'a> {
    /// Waits for any other run that works on this version.
    pub fn start(cache: ToolCache<'a>, plan: &Plan, reporter: Reporter) -> Result<Self> {
        let dir = cache.dir.join(TOOLS).join(plan.tool.as_str());
        files::create_shared_dirs(&dir)?;

        let key = Digest::of(format!("{} {} {}", plan.version, plan.target, os::user())).short();
        let build_name = format!("{BUILD_PREFIX}{}", &key[..8]);
        let path = dir.join(format!("{build_name}{LOCK_SUFFIX}"));
        let lock = FileLock::acquire(&path, || reporter.note("waiting for another hatpin"))?;
        if lock.exclusive {
            remove_staging_dirs(&dir, &build_name)?;
        }

        let lock = BuildLock { path, _lock: lock };
        let staging = PrivateDir::create(&dir, &format!("{build_name}-"))?;
        Ok(Self { cache, staging, lock })
    }

    /// A private directory on the cache's filesystem.
    pub fn staging(&self) -> &Path {
        self.staging.path()
    }

    /// Moves a generation out of the staging directory and into the cache. It must have been synced.
    pub fn finish(&self, generation: &mut Generation) -> Result<(CacheEntry, Lease)> {
        // The lease comes first where it can, so that a prune never sees the entry without one.
        let receipt = generation.dir.join(crate::store::RECEIPT);
        let early_lease = if cfg!(windows) { None } else { Lease::take(&receipt)? };

        let entry = self.move_in(generation)?;
        generation.dir = entry.dir.clone();
        entry.record_use();
        give_directories_away(&entry.dir, self.lock.path.parent().unwrap_or(&entry.dir))?;

        let lease = match early_lease {
            Some(lease) => Some(lease),
            None => entry.lease()?,
        };
        let lease = lease.ok_or_else(|| {
            Code::Io
                .because(format!("{} was removed as it was made", entry.dir.display()))
                .hint("run the command again")
        })?;
        Ok((entry, lease))
    }

    /// The plain name may be taken by a damaged entry that is still in use, or by another user's.
    fn move_in(&self, generation: &Generation) -> io::Result<CacheEntry> {
        let mut name = generation.name();
        let mut number = 0;
        loop {
            let entry = CacheEntry::new(self.cache.dir, &generation.receipt.tool, &name);
            if !files::is_present(&entry.dir)? {
                // What is known about an earlier entry of this name does not hold for this one.
                files::remove(&entry.state_path())?;
                match os::rename(&generation.dir, &entry.dir) {
                    Ok(()) => return Ok(entry),
                    Err(_) if files::is_present(&entry.dir)? => {}
                    Err(error) => return Err(error),
                }
            }
            number += 1;
            name = format!("{}.{number}", generation.name());
        }
    }
}

impl Drop for BuildLock {
    fn drop(&mut self) {
        let _ = files::remove(&self.path);
        // A first build that failed leaves nothing behind.
        if let Some(dir) = self.path.parent() {
            let _ = std::fs::remove_dir(dir);
        }
    }
}

/// When root builds in a user's cache, the user must still be able to prune it. The files stay root's, so root can still
/// trust the receipt.
fn give_directories_away(entry_dir: &Path, tool_dir: &Path) -> io::Result<()> {
    let like = fs_err::metadata(tool_dir)?;
    if os::user() != os::ROOT || os::owner(&like) == os::ROOT {
        return Ok(());
    }
    let mut dirs = vec![entry_dir.to_owned()];
    let mut next = 0;
    while let Some(dir) = dirs.get(next).cloned() {
        for child in fs_err::read_dir(dir)? {
            let child = child?;
            if child.file_type()?.is_dir() {
                dirs.push(child.path());
            }
        }
        next += 1;
    }
    // The deepest go first, so that the user cannot change a path that is yet to be followed.
    for dir in dirs.iter().rev() {
        os::try_to_give_away(dir, &like);
    }
    Ok(())
}

/// Removes the builds in a tool's directory whose process has died.
pub(super) fn remove_abandoned_builds(dir: &Path) -> io::Result<()> {
    for name in files::names_in(dir)? {
        let path = dir.join(&name);
        if name.starts_with(BUILD_PREFIX)
            && let Some(build_name) = name.strip_suffix(LOCK_SUFFIX)
            && let Ok(Some(FileLock { exclusive: true, file: _held })) = FileLock::try_acquire(&path)
        {
            remove_staging_dirs(dir, build_name)?;
            let _ = files::remove(&path);
        }
    }
    Ok(())
}

fn remove_staging_dirs(dir: &Path, build_name: &str) -> io::Result<()> {
    let prefix = format!("{build_name}-");
    for name in files::names_in(dir)? {
        if name.starts_with(&prefix) {
            let _ = files::remove(&dir.join(name));
        }
    }
    Ok(())
}
