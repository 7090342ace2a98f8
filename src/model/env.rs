use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

/// The process's surroundings, read once by the command line and handed down.
#[derive(Debug, Clone, Default)]
pub struct Env {
    pub vars: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
}

impl Env {
    /// Empty counts as unset, which is how Docker's `ARG` leaves a variable.
    pub fn var_os(&self, name: &str) -> Option<&OsStr> {
        let in_any_case = || self.vars.iter().find(|(other, _)| cfg!(windows) && other.eq_ignore_ascii_case(name));
        let value = self.vars.get(OsStr::new(name)).or_else(|| Some(in_any_case()?.1))?;
        (!value.is_empty()).then_some(value.as_os_str())
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        let value = self.var_os(name)?.to_str()?.trim();
        (!value.is_empty()).then_some(value)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.vars.keys().filter_map(|name| name.to_str())
    }

    /// The home directory, if there really is one.
    pub fn home(&self) -> Option<&Path> {
        let home = Path::new(self.var_os(if cfg!(windows) { "USERPROFILE" } else { "HOME" })?);
        (home.is_absolute() && home.metadata().is_ok_and(|found| found.is_dir())).then_some(home)
    }

    pub fn temporary_dir(&self) -> PathBuf {
        let (variable, usual) = if cfg!(windows) { ("TEMP", "/Windows/Temp") } else { ("TMPDIR", "/tmp") };
        self.cwd.join(self.var_os(variable).unwrap_or(usual.as_ref()))
    }

    /// On Windows, the one directory for all that hatpin keeps.
    pub fn windows_place(&self) -> Option<PathBuf> {
        Some(Path::new(self.var_os("LOCALAPPDATA").filter(|_| cfg!(windows))?).join("hatpin"))
    }

    pub fn path_dirs(&self) -> Vec<PathBuf> {
        self.var_os("PATH").map(|path| std::env::split_paths(path).collect()).unwrap_or_default()
    }
}
