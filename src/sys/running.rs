//! Lists the running processes, with the paths that each one uses. Processes of other users and of other containers may
//! be hidden.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use super::os::comparable;

/// A running process. Its paths are spelled as `os::comparable` spells them.
pub struct Process {
    pub id: u32,
    pub executable: Option<PathBuf>,
    /// Its working directory, and the files that it has open.
    pub holds: Vec<PathBuf>,
    /// The paths among its arguments, made absolute but not resolved.
    pub arguments: Vec<PathBuf>,
    /// The entries of its PATH.
    pub path_dirs: Vec<PathBuf>,
}

impl Process {
    fn new(
        id: u32,
        executable: Option<&Path>,
        cwd: Option<&Path>,
        arguments: &[OsString],
        variables: &[OsString],
    ) -> Self {
        Self {
            id,
            executable: executable.map(comparable),
            holds: cwd.into_iter().map(comparable).collect(),
            arguments: paths_among(arguments, cwd.unwrap_or(Path::new(""))),
            path_dirs: path_dirs(variables),
        }
    }
}

/// The arguments that look like paths, which are those with a directory in them.
fn paths_among(arguments: &[OsString], cwd: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for argument in arguments {
        if Path::new(argument).components().nth(1).is_some() {
            paths.push(comparable(&cwd.join(argument)));
        }
    }
    paths
}

/// The entries of PATH, given variables in the form `NAME=value`.
fn path_dirs(variables: &[OsString]) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for variable in variables {
        if let Some(text) = variable.to_str()
            && let Some((name, value)) = text.split_once('=')
            && name.eq_ignore_ascii_case("PATH")
        {
            dirs.extend(std::env::split_paths(value).map(|dir| comparable(&dir)));
        }
    }
    dirs
}

/// Lists the visible processes.
#[cfg(target_os = "linux")]
pub fn processes() -> io::Result<Vec<Process>> {
    let mut processes = Vec::new();
    for dir in procfs::list_dir(Path::new("/proc"))? {
        if let Some(id) = dir.file_name().and_then(|name| name.to_str()?.parse().ok()) {
            processes.push(procfs::read_process(id, &dir)?);
        }
    }
    Ok(processes)
}

#[cfg(target_os = "linux")]
mod procfs {
    use std::{
        ffi::OsString,
        fs, io,
        os::unix::ffi::OsStringExt,
        path::{Path, PathBuf},
    };

    use rustix::io::Errno;

    use super::Process;

    pub fn read_process(id: u32, dir: &Path) -> io::Result<Process> {
        // The arguments are read before the open files. A launcher opens its tree before it replaces its arguments,
        // so in this order it shows in at least one of the two.
        let arguments = read_nul_separated(&dir.join("cmdline"))?;
        let variables = read_nul_separated(&dir.join("environ"))?;
        let executable = if_visible(dir.join("exe").read_link())?;
        let cwd = if_visible(dir.join("cwd").read_link())?;

        let mut process = Process::new(id, executable.as_deref(), cwd.as_deref(), &arguments, &variables);
        for descriptor in list_dir(&dir.join("fd"))? {
            process.holds.extend(if_visible(descriptor.read_link())?);
        }
        Ok(process)
    }

    pub fn list_dir(dir: &Path) -> io::Result<Vec<PathBuf>> {
        let paths = fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        Ok(if_visible(paths)?.unwrap_or_default())
    }

    fn read_nul_separated(path: &Path) -> io::Result<Vec<OsString>> {
        let bytes = if_visible(fs::read(path))?.unwrap_or_default();
        Ok(bytes.split(|byte| *byte == 0).map(|word| OsString::from_vec(word.to_vec())).collect())
    }

    /// Gives `None` if the process has ended or belongs to another user. Any other error is returned, because ignoring
    /// it could hide a process that uses a tree.
    fn if_visible<T>(result: io::Result<T>) -> io::Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) => match Errno::from_io_error(&error) {
                Some(Errno::NOENT | Errno::SRCH | Errno::ACCESS | Errno::PERM) => Ok(None),
                _ => Err(error),
            },
        }
    }
}

/// Lists the visible processes. Their open files are not known here.
#[cfg(not(target_os = "linux"))]
pub fn processes() -> io::Result<Vec<Process>> {
    use sysinfo::{ProcessRefreshKind, RefreshKind, System, UpdateKind::Always};

    let wanted = ProcessRefreshKind::nothing().with_exe(Always).with_cwd(Always).with_cmd(Always).with_environ(Always);
    let system = System::new_with_specifics(RefreshKind::nothing().with_processes(wanted)).map_err(io::Error::other)?;

    let mut processes = Vec::new();
    for process in system.processes().values() {
        let id = process.pid().as_u32();
        processes.push(Process::new(id, process.exe(), process.cwd(), process.cmd(), process.environ()));
    }
    Ok(processes)
}
