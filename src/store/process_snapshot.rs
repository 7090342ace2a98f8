//! Which trees running processes may still load files from.

use std::{
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;

use crate::sys::{
    os,
    running::{Process, processes},
};

pub struct ProcessSnapshot(Vec<Process>);

impl ProcessSnapshot {
    pub fn now() -> io::Result<Self> {
        let mut all = processes()?;
        // hatpin has its own lock open there.
        all.iter_mut().filter(|process| process.id == std::process::id()).for_each(|own| own.holds.clear());
        Ok(Self(all))
    }

    /// A process that runs from `dir`, has a file of it open, or has it among its arguments or on its PATH.
    pub fn inside(&self, dir: &Path) -> io::Result<Option<u32>> {
        let spellings = [dir, &fs::canonicalize(dir)?].map(os::comparable);
        let is_inside = |path: &PathBuf| spellings.iter().any(|dir| path.starts_with(dir));
        let uses = |it: &&Process| {
            it.executable.iter().chain(&it.holds).chain(&it.arguments).chain(&it.path_dirs).any(is_inside)
        };
        Ok(self.0.iter().find(uses).map(|process| process.id))
    }

    /// An interpreter that was given one of `links` as its script. The link may have been switched since,
    /// and the script closed, so nothing tells which version it runs. A program within `home` is no interpreter.
    pub fn started_through(&self, links: &[PathBuf], home: &Path) -> io::Result<Option<u32>> {
        let home = os::comparable(&fs::canonicalize(home)?);
        let links = Vec::from_iter(links.iter().map(|link| os::comparable(link)));
        // Other people's arguments may name anything, so what cannot be resolved is no link of ours.
        let real_parent = |path: &Path| path.parent()?.canonicalize().ok();
        let is_link = |path: &PathBuf| {
            let mut namesakes = links.iter().filter(|link| link.file_name() == path.file_name());
            namesakes.any(|link| link == path || real_parent(link).is_some_and(|dir| Some(dir) == real_parent(path)))
        };
        let uses = |it: &&Process| {
            !it.executable.as_ref().is_some_and(|path| path.starts_with(&home))
                && it.executable.iter().chain(&it.arguments).any(is_link)
        };
        Ok(self.0.iter().find(uses).map(|process| process.id))
    }
}
