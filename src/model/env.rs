//! A snapshot of the environment variables and the working directory.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

/// The environment of the process. The command line reads it once and passes it down.
#[derive(Debug, Clone, Default)]
pub struct Env {
    pub vars: BTreeMap<OsString, OsString>,
    pub cwd: PathBuf,
}

impl Env {
    /// The variable that names the home directory on this system.
    pub const HOME_VARIABLE: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

    /// The variable that moves the directory for shims on this system. On macOS, it moves only with `HOME`.
    pub const DATA_DIR_VARIABLE: &str = if cfg!(windows) {
        "LOCALAPPDATA"
    } else if cfg!(target_os = "macos") {
        Self::HOME_VARIABLE
    } else {
        "XDG_DATA_HOME"
    };

    /// The value of a variable. An empty value counts as unset, because that is how Docker's `ARG` leaves one.
    pub fn var_os(&self, name: &str) -> Option<&OsStr> {
        let value = match self.vars.get(OsStr::new(name)) {
            Some(value) => value,
            // Windows ignores the case of variable names.
            None if cfg!(windows) => self.vars.iter().find(|(other, _)| other.eq_ignore_ascii_case(name))?.1,
            None => return None,
        };
        if value.is_empty() { None } else { Some(value) }
    }

    /// The value of a variable as trimmed text. A value that is blank or not UTF-8 counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        let value = self.var_os(name)?.to_str()?.trim();
        if value.is_empty() { None } else { Some(value) }
    }

    /// The names of all variables, except those that are not UTF-8.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.vars.keys().filter_map(|name| name.to_str())
    }

    /// The home directory, if it is an absolute path and exists.
    pub fn home(&self) -> Option<&Path> {
        let home = Path::new(self.var_os(Self::HOME_VARIABLE)?);
        let is_usable = home.is_absolute() && home.metadata().is_ok_and(|metadata| metadata.is_dir());
        if is_usable { Some(home) } else { None }
    }

    /// The absolute path of the directory for temporary files.
    pub fn temporary_dir(&self) -> PathBuf {
        let (variable, default) = if cfg!(windows) { ("TEMP", "/Windows/Temp") } else { ("TMPDIR", "/tmp") };
        self.cwd.join(self.var_os(variable).unwrap_or(default.as_ref()))
    }

    /// On Windows, the directory that holds both the default bin directory and the cache. Elsewhere, `None`.
    pub fn windows_place(&self) -> Option<PathBuf> {
        if !cfg!(windows) {
            return None;
        }
        Some(Path::new(self.var_os("LOCALAPPDATA")?).join("hatpin"))
    }

    /// The entries of `PATH`, in order.
    pub fn path_dirs(&self) -> Vec<PathBuf> {
        self.var_os("PATH").map(|path| std::env::split_paths(path).collect()).unwrap_or_default()
    }
}
