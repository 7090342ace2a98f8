//! One entry of the tool cache, and the state that is kept beside it.

use std::{
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use fs_err as fs;

use super::{TOOLS, TREES, is_hex, without_number};
use crate::{
    model::{Digest, Result, ToolName},
    store::{Generation, ProcessSnapshot, RECEIPT},
    sys::{Lease, NoLeases, files, os},
};

const TRASH_PREFIX: &str = ".trash-";
const PROBED_PREFIX: &str = "probed ";
const DAMAGED: &str = "damaged";

#[derive(Clone)]
pub struct CacheEntry {
    /// Its path within the cache, as reports show it.
    pub name: String,
    pub tool: ToolName,
    /// The directory that goes when the entry is removed.
    pub dir: PathBuf,
    /// The same as `dir`, except in the previous layout, where an entry is a whole bin directory.
    generation_dir: PathBuf,
}

/// What has been learnt about an entry since it was made.
#[derive(Default)]
pub struct EntryState {
    /// A digest for each list of probes that has passed. Projects that share an entry may probe it differently.
    passed_probes: Vec<Digest>,
    /// The previous layout recorded only that some probes had passed.
    passed_unknown_probes: bool,
    pub is_damaged: bool,
}

/// How an attempt to remove an entry ended.
pub enum Removal {
    Removed,
    /// With the id of a process that uses it, if one could be seen.
    InUse(Option<u32>),
    NotPermitted,
}

impl CacheEntry {
    pub(super) fn new(cache_dir: &Path, tool: &ToolName, name: &str) -> Self {
        let dir = cache_dir.join(TOOLS).join(tool.as_str()).join(name);
        Self { name: format!("{TOOLS}/{tool}/{name}"), tool: tool.clone(), generation_dir: dir.clone(), dir }
    }

    /// Returns `None` if what has this name is not a directory.
    pub(super) fn of_old_layout(cache_dir: &Path, tool: &ToolName, name: &str) -> io::Result<Option<Self>> {
        let dir = cache_dir.join(TREES).join(name);
        if !files::find(&dir)?.is_some_and(|metadata| metadata.is_dir()) {
            return Ok(None);
        }
        // If the link cannot be read, the path leads to no receipt, and so the entry counts as damaged.
        let slot = dir.join(".hatpin").join(tool.as_str());
        let current = os::read_link(&slot.join("current")).ok().flatten().unwrap_or_default();
        let generation_dir = slot.join(current.file_name().unwrap_or("current".as_ref()));
        Ok(Some(Self { name: format!("{TREES}/{name}"), tool: tool.clone(), dir, generation_dir }))
    }

    /// The version that the entry's name tells.
    pub fn version(&self) -> Option<&str> {
        version_in_name(self.generation_dir.file_name()?.to_str()?)
    }

    pub fn receipt_path(&self) -> PathBuf {
        self.generation_dir.join(RECEIPT)
    }

    /// Keeps the entry from being removed. Returns `None` if its receipt is gone.
    pub fn lease(&self) -> io::Result<Option<Lease>> {
        Lease::take(&self.receipt_path())
    }

    /// Reads the receipt. Returns `None` if that is missing or damaged.
    pub fn open(&self) -> Result<Option<Generation>> {
        match (self.generation_dir.parent(), self.generation_dir.file_name().and_then(|name| name.to_str())) {
            (Some(parent), Some(name)) => Generation::open(parent, name),
            _ => Ok(None),
        }
    }

    pub fn state(&self) -> io::Result<EntryState> {
        let mut state = EntryState::default();
        if self.generation_dir != self.dir {
            state.passed_unknown_probes = !files::is_present(&self.dir.join(".unprobed"))?;
        }
        // A state that cannot be read only means that the probes run again.
        for line in fs::read_to_string(self.state_path()).unwrap_or_default().lines() {
            match line.strip_prefix(PROBED_PREFIX) {
                Some(digest) => state.passed_probes.extend(digest.parse::<Digest>()),
                None => state.is_damaged |= line == DAMAGED,
            }
        }
        Ok(state)
    }

    /// Records that these probes have passed. In a read-only cache they run again at each start.
    pub fn record_passed_probes(&self, probes: Digest) {
        let _ = self.append_to_state(&format!("{PROBED_PREFIX}{probes}\n"));
    }

    /// Keeps later starts from using the entry, even if its damage shows only when it is hashed.
    pub fn record_damage(&self) {
        let _ = self.append_to_state(&format!("{DAMAGED}\n"));
    }

    /// Records the time of use for `cache prune`. A read-only cache does without.
    pub fn record_use(&self) {
        if files::touch(&self.state_path()).is_err() {
            let _ = self.append_to_state("");
        }
    }

    pub fn last_use(&self) -> io::Result<SystemTime> {
        let mut latest = SystemTime::UNIX_EPOCH;
        // The previous layout recorded the use in the directory's own time.
        for path in [self.state_path(), self.dir.clone()] {
            if let Some(metadata) = files::find(&path)? {
                latest = latest.max(metadata.modified()?);
            }
        }
        Ok(latest)
    }

    /// Removes files that the tool has written among its own. Returns false if the entry is in use, since a running
    /// tool may need them.
    pub fn remove_added_files(&self, paths: &[&Path]) -> io::Result<bool> {
        let Some(_no_leases) = NoLeases::confirm(&self.receipt_path())? else {
            return Ok(false);
        };
        for path in paths {
            files::remove(path)?;
        }
        Ok(true)
    }

    /// Removes the entry, unless it is in use. `processes` catches a user that has lost its lease or never had one, such
    /// as a program that was started by its path.
    pub fn remove(&self, processes: &ProcessSnapshot, dry_run: bool) -> io::Result<Removal> {
        if !os::may_write(&self.dir) {
            let is_gone = !files::is_present(&self.dir)?;
            return Ok(if is_gone { Removal::Removed } else { Removal::NotPermitted });
        }
        let user = files::if_present(processes.inside(&self.dir))?.flatten();
        let no_leases = NoLeases::confirm(&self.receipt_path())?;
        if user.is_some() || no_leases.is_none() {
            return Ok(Removal::InUse(user));
        }
        if dry_run {
            return Ok(Removal::Removed);
        }

        // The rename frees the name at once, so that a new entry can take it while this one is being deleted.
        let trash_name = format!("{TRASH_PREFIX}{}-{}", std::process::id(), Digest::of(&self.name).short());
        let trash = self.dir.with_file_name(trash_name);
        files::remove(&self.state_path())?;
        match fs::rename(&self.dir, &trash) {
            Ok(()) => {
                drop(no_leases);
                files::remove(&trash)?;
            }
            // overlayfs cannot rename a directory of a lower layer.
            Err(error) if error.kind() == ErrorKind::CrossesDevices => files::remove(&self.dir)?,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) if cfg!(windows) && error.kind() == ErrorKind::PermissionDenied => {
                return Ok(Removal::InUse(None));
            }
            Err(error) => return Err(error),
        }
        Ok(Removal::Removed)
    }

    pub(super) fn state_path(&self) -> PathBuf {
        self.dir.with_added_extension("state")
    }

    /// Appending a line needs no lock.
    fn append_to_state(&self, line: &str) -> io::Result<()> {
        let path = self.state_path();
        fs::OpenOptions::new().append(true).create(true).open(&path)?.write_all(line.as_bytes())?;
        files::give_to_directory_owner(&path);
        files::widen_mode(&path, 0o644)
    }
}

impl EntryState {
    pub fn has_passed(&self, probes: Digest) -> bool {
        self.passed_unknown_probes || self.passed_probes.contains(&probes)
    }
}

/// Reads the version from `VERSION-ID`. A second entry with the same content ends in a dot and a number, or in the
/// previous layout in plus signs.
pub(super) fn version_in_name(name: &str) -> Option<&str> {
    let (version, id) = without_number(name).trim_end_matches('+').rsplit_once('-')?;
    if is_hex(id, 16) && !version.starts_with('.') { Some(version) } else { None }
}

/// Finishes the removals in `dir` that were cut short.
pub(super) fn remove_trash(dir: &Path) -> io::Result<()> {
    for name in files::names_in(dir)? {
        let is_orphaned_state = match name.strip_suffix(".state") {
            Some(entry) => !files::is_present(&dir.join(entry))?,
            None => false,
        };
        if name.starts_with(TRASH_PREFIX) || is_orphaned_state {
            let _ = files::remove(&dir.join(name));
        }
    }
    Ok(())
}
