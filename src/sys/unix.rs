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
    time::{Duration, SystemTime},
};

use fs_err as fs;
use rustix::{
    fs::{Access, AtFlags, CWD, Timespec, Timestamps},
    io::Errno,
    process::{Pid, Resource, Signal, geteuid, getrlimit, kill_process_group},
};

use super::stat::{find, if_present};

/// The permission bits, where the system has them.
pub fn mode(metadata: &Metadata) -> Option<u32> {
    Some(metadata.mode() & 0o7777)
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

/// When the file was last created or changed. `set_time` cannot move this time back.
pub fn touched(metadata: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(metadata.ctime().unsigned_abs())
}

/// Creates a link at `path` that leads to `target`.
pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    fs::os::unix::fs::symlink(target, path)?;
    // macOS applies the umask to a link, and enforces its mode. Some of its network filesystems have no such modes.
    #[cfg(target_os = "macos")]
    let _ = rustix::fs::chmodat(CWD, path, rustix::fs::Mode::from_raw_mode(0o777), AtFlags::SYMLINK_NOFOLLOW);
    Ok(())
}

/// Creates a link that can be run as a command.
pub fn link_command(target: &Path, path: &Path) -> io::Result<()> {
    link(target, path)
}

/// The target of the link at `path`, or `None` if there is no link.
pub fn read_link(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::read_link(path) {
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(None),
        read => if_present(read),
    }
}

/// Whether the error was caused by a cycle of links.
pub fn is_link_loop(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::LOOP)
}

/// Renames `from` to `to`. That replaces a file, but fails if `to` is a directory with anything in it.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Retries `attempt` while another program has its file open. On Unix that is never an obstacle.
pub fn patiently<T>(attempt: impl Fn() -> io::Result<T>) -> io::Result<T> {
    attempt()
}

/// Whether `path` still names this file.
pub fn is_open_at(file: &fs::File, path: &Path) -> io::Result<bool> {
    let opened = file.metadata()?;
    Ok(if_present(fs::metadata(path))?.is_some_and(|named| is_same_inode(&named, &opened)))
}

/// Whether two paths are hard links of each other. Neither is followed.
pub fn is_same_entry(a: &Path, b: &Path) -> io::Result<bool> {
    match (find(a)?, find(b)?) {
        (Some(a), Some(b)) => Ok(is_same_inode(&a, &b)),
        _ => Ok(false),
    }
}

fn is_same_inode(a: &Metadata, b: &Metadata) -> bool {
    a.dev() == b.dev() && a.ino() == b.ino()
}

/// Normalises a path so that it can be compared with others. On Unix there is nothing to do.
pub fn comparable(path: &Path) -> PathBuf {
    path.to_owned()
}

/// Whether a program can be synced to the disk while it runs.
pub const CAN_SYNC_WHAT_RUNS: bool = true;

/// Makes a file's content, or a directory's list of names, survive a power cut.
pub fn sync(path: &Path) -> io::Result<()> {
    let file = fs::File::open(path)?;
    match file.sync_all() {
        // On macOS `sync_all` also flushes the drive's cache, which a network share cannot do.
        Err(_) if cfg!(target_os = "macos") => Ok(rustix::fs::fsync(&file)?),
        result => result,
    }
}

/// Starts moving a file's content to the disk. On macOS this leaves out the flush of the drive's own cache, which is
/// slow, and which a network share refuses.
pub fn write_back(file: &fs::File) -> io::Result<()> {
    if cfg!(target_os = "macos") { Ok(rustix::fs::fsync(file)?) } else { file.sync_data() }
}

/// Syncs `paths`, which are all below `dir`, at a fraction of the cost of calling `sync` for each.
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

/// Whether this user may create files in the directory at `path`.
pub fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, Access::WRITE_OK | Access::EXEC_OK).is_ok()
}

pub fn may_execute(path: &Path) -> bool {
    rustix::fs::access(path, Access::EXEC_OK).is_ok()
}

/// Whether `path` lies on a filesystem that is mounted with `noexec`.
pub fn is_mounted_noexec(path: &Path) -> bool {
    #[cfg(target_os = "linux")]
    if let Some(filesystem) = path.ancestors().find_map(|path| rustix::fs::statvfs(path).ok()) {
        return filesystem.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC);
    }
    let _ = path;
    false
}

/// Sets the name that the program sees as its first argument.
pub fn set_program_name(command: &mut Command, name: &std::ffi::OsStr) {
    command.arg0(name);
}

pub const ROOT: u32 = 0;

/// The effective user id.
pub fn user() -> u32 {
    geteuid().as_raw()
}

pub fn owner(metadata: &Metadata) -> u32 {
    metadata.uid()
}

/// Gives `path` the owner and group of `like`, so that root in a container does not take over a user's file. Only root
/// may do that, so a failure is ignored.
pub fn try_to_give_away(path: &Path, like: &Metadata) {
    let _ = std::os::unix::fs::lchown(path, Some(like.uid()), Some(like.gid()));
}

/// The limit on open files, if there is one.
pub fn max_open_files() -> Option<u64> {
    getrlimit(Resource::Nofile).current
}

/// The limit on threads and processes, if there is one.
pub fn max_threads() -> Option<u64> {
    getrlimit(Resource::Nproc).current
}

pub fn died_of_unknown_instruction(status: ExitStatus) -> bool {
    status.signal() == Some(Signal::ILL.as_raw())
}

/// Whether a file failed to start because the system does not know its format.
pub fn is_not_a_program(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::NOEXEC)
}

/// Whether the error says that this process has no room for another file, thread or child.
pub fn is_at_limit(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::AGAIN | Errno::MFILE | Errno::NFILE | Errno::NOMEM))
}

/// Replaces this process with `command`. Returns only if that cannot start.
pub fn become_command(command: &mut Command) -> io::Error {
    command.exec()
}

/// A child and all that it starts. They are killed when this is dropped.
pub struct ProcessGroup {
    pub child: Child,
}

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let child = command.process_group(0).spawn()?;
        Ok(Self { child })
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        // It may have moved itself to another group.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
