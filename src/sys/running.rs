//! The paths that running processes have to do with. Those of other users and other containers may be hidden.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use super::os::comparable;

pub struct Process {
    pub id: u32,
    pub executable: Option<PathBuf>,
    /// Its working directory, and the files that it has open.
    pub holds: Vec<PathBuf>,
    /// The paths among its arguments, made absolute but not resolved.
    pub arguments: Vec<PathBuf>,
    pub path_dirs: Vec<PathBuf>,
}

impl Process {
    fn new(id: u32, [executable, cwd]: [Option<PathBuf>; 2], arguments: &[OsString], variables: &[OsString]) -> Self {
        let paths = arguments.iter().map(Path::new).filter(|path| path.components().nth(1).is_some());
        let path = variables.iter().filter_map(|variable| variable.to_str()?.split_once('='));
        let path = path.filter(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        Self {
            id,
            executable: executable.as_deref().map(comparable),
            arguments: paths.map(|path| comparable(&cwd.as_deref().unwrap_or(Path::new("")).join(path))).collect(),
            holds: Vec::from_iter(cwd.as_deref().map(comparable)),
            path_dirs: path.flat_map(|(_, dirs)| std::env::split_paths(dirs)).map(|dir| comparable(&dir)).collect(),
        }
    }
}

#[cfg(target_os = "linux")]
pub fn processes() -> io::Result<Vec<Process>> {
    use std::os::unix::ffi::OsStringExt;

    use rustix::io::Errno;

    /// A process may end at any moment, or be another user's. Any other error could hide one that matters.
    fn if_visible<T>(result: io::Result<T>) -> io::Result<Option<T>> {
        match result.as_ref().map_err(Errno::from_io_error) {
            Err(Some(Errno::NOENT | Errno::SRCH | Errno::ACCESS | Errno::PERM)) => Ok(None),
            _ => result.map(Some),
        }
    }
    let entries = |dir: &Path| {
        let paths = std::fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        if_visible::<Vec<_>>(paths).map(Option::unwrap_or_default)
    };
    let mut processes = Vec::new();
    for dir in entries(Path::new("/proc"))? {
        let Some(id) = dir.file_name().and_then(|name| name.to_str()?.parse().ok()) else {
            continue;
        };
        let words = |file| {
            let bytes = if_visible(std::fs::read(dir.join(file)))?.unwrap_or_default();
            io::Result::Ok(Vec::from_iter(bytes.split(|byte| *byte == 0).map(|word| OsString::from_vec(word.to_vec()))))
        };
        // The arguments come first: a launcher gives them up only once it holds its tree open.
        let (arguments, variables) = (words("cmdline")?, words("environ")?);
        let links = [if_visible(dir.join("exe").read_link())?, if_visible(dir.join("cwd").read_link())?];
        let mut process = Process::new(id, links, &arguments, &variables);
        for descriptor in entries(&dir.join("fd"))? {
            process.holds.extend(if_visible(descriptor.read_link())?);
        }
        processes.push(process);
    }
    Ok(processes)
}

#[cfg(not(target_os = "linux"))]
pub fn processes() -> io::Result<Vec<Process>> {
    use sysinfo::{ProcessRefreshKind, RefreshKind, System, UpdateKind::Always};

    let wanted = ProcessRefreshKind::nothing().with_exe(Always).with_cwd(Always).with_cmd(Always).with_environ(Always);
    let system = System::new_with_specifics(RefreshKind::nothing().with_processes(wanted)).map_err(io::Error::other)?;
    let describe = |it: &sysinfo::Process| {
        let links = [it.exe(), it.cwd()].map(|path| path.map(Path::to_owned));
        Process::new(it.pid().as_u32(), links, it.cmd(), it.environ())
    };
    Ok(system.processes().values().map(describe).collect())
}
