//! Tells which directories running processes may still load files from.

use std::{
    collections::BTreeMap,
    io,
    ops::Bound,
    path::{Path, PathBuf},
};

use fs_err as fs;

use crate::sys::{
    os,
    running::{Process, processes},
};

/// The visible processes at one moment. Reading the process table is slow, so one snapshot answers many questions.
pub struct ProcessSnapshot {
    processes: Vec<Process>,
    /// Each path that some process uses, with that process's id. The paths below a directory sort directly after it.
    users_by_path: BTreeMap<PathBuf, u32>,
}

impl ProcessSnapshot {
    pub fn now() -> io::Result<Self> {
        let processes = processes()?;
        let mut users_by_path = BTreeMap::new();
        for process in &processes {
            // hatpin's own open files are its locks, not a use.
            let held = if process.id == std::process::id() { &[] } else { &process.holds[..] };
            for path in process.executable.iter().chain(held).chain(&process.arguments).chain(&process.path_dirs) {
                users_by_path.entry(path.clone()).or_insert(process.id);
            }
        }
        Ok(Self { processes, users_by_path })
    }

    /// A process that runs from `dir`, has a file in it open, or has it among its arguments or on its PATH.
    pub fn inside(&self, dir: &Path) -> io::Result<Option<u32>> {
        for spelling in [os::comparable(dir), os::comparable(&fs::canonicalize(dir)?)] {
            let from_here = (Bound::Included(spelling.as_path()), Bound::Unbounded);
            if let Some((path, id)) = self.users_by_path.range::<Path, _>(from_here).next()
                && path.starts_with(&spelling)
            {
                return Ok(Some(*id));
            }
        }
        Ok(None)
    }

    /// An interpreter that was given one of `links` as its script. The link may have been switched and the script closed
    /// since then, so nothing tells which version it runs. A program inside `home` does not count as an interpreter.
    pub fn started_through(&self, links: &[PathBuf], home: &Path) -> io::Result<Option<u32>> {
        let home = os::comparable(&fs::canonicalize(home)?);
        let links: Vec<_> = links.iter().map(|link| os::comparable(link)).collect();

        for process in &self.processes {
            if process.executable.as_ref().is_some_and(|path| path.starts_with(&home)) {
                continue;
            }
            let mut paths = process.executable.iter().chain(&process.arguments);
            if paths.any(|path| links.iter().any(|link| names_link(path, link))) {
                return Ok(Some(process.id));
            }
        }
        Ok(None)
    }
}

/// Whether `path` is `link` itself, perhaps reached through another spelling of its directory.
fn names_link(path: &Path, link: &Path) -> bool {
    if path.file_name() != link.file_name() {
        return false;
    }
    // Other people's arguments may name anything, so a path that cannot be resolved is no link of ours.
    let real_parent = |path: &Path| path.parent()?.canonicalize().ok();
    path == link || real_parent(link).is_some_and(|dir| Some(dir) == real_parent(path))
}
