//! The calls that are particular to Linux and macOS.

use std::{
    fs::{Metadata, Permissions},
    io,
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, SystemTime},
};

use fs_err as fs;
use rustix::{
    fs::{Access, AtFlags, CWD, Timespec, Timestamps},
    io::Errno,
    process::{Pid, Resource, Signal, geteuid, getrlimit, kill_process_group},
};

use super::files::{find, if_present};

/// The permission bits, where the system has them.
pub fn mode(found: &Metadata) -> Option<u32> {
    Some(found.mode() & 0o7777)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn set_file_mode(file: &fs::File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

/// Sets the time of a file, a directory or a link itself.
pub fn set_time(path: &Path, seconds: i64) -> io::Result<()> {
    let time = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW).map_err(|errno| {
        io::Error::new(errno.kind(), format!("failed to set the time of `{}`: {errno}", path.display()))
    })
}

/// When it was last touched, whatever `set_time` has made of its other times.
pub fn touched(found: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(found.ctime().unsigned_abs())
}

pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    fs::os::unix::fs::symlink(target, path)
}

/// A link that can be run.
pub fn link_command(target: &Path, path: &Path) -> io::Result<()> {
    link(target, path)
}

/// `None` for anything but a link.
pub fn read_link(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::read_link(path) {
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(None),
        read => if_present(read),
    }
}

/// Whether the error is that of links which lead round in a circle.
pub fn is_link_loop(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::LOOP)
}

/// Replaces a file, but no directory that holds anything.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Tries again while another program is in the way, which here none can be.
pub fn patiently<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    attempt()
}

/// Whether `path` still names this file.
pub fn is_open_at(file: &fs::File, path: &Path) -> io::Result<bool> {
    Ok(if_present(fs::metadata(path))?.map(identity) == Some(identity(file.metadata()?)))
}

/// Whether two paths are hard links of each other. Neither is followed.
pub fn is_same_entry(a: &Path, b: &Path) -> io::Result<bool> {
    Ok(find(a)?.zip(find(b)?).is_some_and(|(a, b)| identity(a) == identity(b)))
}

fn identity(found: Metadata) -> (u64, u64) {
    (found.dev(), found.ino())
}

/// The one spelling that is compared with other paths.
pub fn comparable(path: &Path) -> PathBuf {
    path.to_owned()
}

pub const CAN_SYNC_WHAT_RUNS: bool = true;

/// Makes a file's content, or a directory's list of names, survive a power cut.
pub fn sync(path: &Path) -> io::Result<()> {
    let file = fs::File::open(path)?;
    // On macOS this empties the drive's cache too, which a network share cannot do.
    file.sync_all().or_else(|error| if cfg!(target_os = "macos") { Ok(rustix::fs::fsync(&file)?) } else { Err(error) })
}

/// The same for `paths`, which are all in `dir`, at a fraction of the cost.
pub fn sync_all(dir: &Path, paths: &[PathBuf]) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if paths.len() > 64 {
        return Ok(rustix::fs::syncfs(fs::File::open(dir)?)?);
    }
    for path in paths {
        rustix::fs::fsync(fs::File::open(path)?)?;
    }
    sync(dir)
}

pub fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, Access::WRITE_OK | Access::EXEC_OK).is_ok()
}

pub fn may_execute(path: &Path) -> bool {
    rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

pub const ROOT: u32 = 0;

pub fn user() -> u32 {
    geteuid().as_raw()
}

pub fn owner(found: &Metadata) -> u32 {
    found.uid()
}

/// Only root may give a file away, and root in a container is who would otherwise take it.
pub fn try_to_give_away(path: &Path, like: &Metadata) {
    let _ = std::os::unix::fs::lchown(path, Some(like.uid()), Some(like.gid()));
}

/// The most open files, and the most threads and processes.
pub fn limits() -> [Option<u64>; 2] {
    [Resource::Nofile, Resource::Nproc].map(|resource| getrlimit(resource).current)
}

/// Catches the signals that ask hatpin to stop, but for those that its caller ignores, as `nohup` does.
pub fn raise_on_stop(flag: Arc<AtomicBool>) -> io::Result<()> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let bit = |signal: i32| 1 << (signal - 1);
    // Where nothing tells, a hang-up is left as it was inherited.
    let ignored = ignored.unwrap_or(bit(Signal::HUP.as_raw()));
    let all = [Signal::HUP, Signal::INT, Signal::TERM].map(Signal::as_raw);
    let mut caught = all.into_iter().filter(|signal| ignored & bit(*signal) == 0);
    caught.try_for_each(|signal| signal_hook::flag::register(signal, flag.clone()).map(drop))
}

pub fn died_of_unknown_instruction(status: ExitStatus) -> bool {
    status.signal() == Some(Signal::ILL.as_raw())
}

pub fn is_not_a_program(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::NOEXEC)
}

/// Whether the error says that this process has no room for another file, thread or child.
pub fn is_at_limit(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::AGAIN | Errno::MFILE | Errno::NFILE | Errno::NOMEM))
}

/// Hands this process over to `command`, and so returns only if that cannot start.
pub fn become_command(command: &mut Command) -> io::Error {
    command.exec()
}

/// A child and all that it starts. They are killed when this is dropped.
pub struct ProcessGroup(pub Child);

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        command.process_group(0).spawn().map(Self)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        // It may have moved itself to another group.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
