//! The calls that are particular to Windows. None needs an administrator, Developer Mode, a symlink or a junction.
//!
//! `unix.rs` documents what each function is for, and the comments here say only what differs. Modes and user ids are
//! not used on Windows, so the functions for them do nothing.

use std::{
    fs::{File, Metadata},
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    os::windows::{fs::OpenOptionsExt, io::AsRawHandle},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
    thread,
    time::{Duration, SystemTime},
};

use fs_err as fs;
use same_file::Handle;
use win32job::{ExtendedLimitInfo, Job};

use super::{interrupt, link_file, stat};

const FILE_WRITE_ATTRIBUTES: u32 = 0x100;
/// Lets a directory be opened.
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
const ERROR_SHARING_VIOLATION: i32 = 32;

pub fn mode(_: &Metadata) -> Option<u32> {
    None
}

pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

pub fn set_file_mode(_: &fs::File, _: u32) -> io::Result<()> {
    Ok(())
}

pub fn set_time(path: &Path, seconds: i64) -> io::Result<()> {
    let file =
        File::options().access_mode(FILE_WRITE_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?;
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.unsigned_abs()))
}

pub fn touched(metadata: &Metadata) -> SystemTime {
    metadata.created().unwrap_or_else(|_| SystemTime::now())
}

pub fn link(target: &Path, path: &Path) -> io::Result<()> {
    let mut file = fs::File::create_new(path)?;
    file.write_all(&link_file::trailer(target))?;
    file.sync_all()
}

/// Writes a copy of hatpin with the trailer of a link. When the copy starts, it finds the trailer and runs the target.
pub fn link_command(target: &Path, path: &Path) -> io::Result<()> {
    if stat::is_present(path)? {
        return Err(ErrorKind::AlreadyExists.into());
    }
    let mut file = tempfile::NamedTempFile::with_prefix_in(".hatpin-", path.parent().unwrap_or(path))?;
    io::copy(&mut fs::File::open(std::env::current_exe()?)?, &mut file)?;
    file.write_all(&link_file::trailer(target))?;
    file.as_file().sync_all()?;

    // A failed attempt hands the temporary file back.
    let mut waiting = Some(file.into_temp_path());
    patiently(|| {
        if let Some(temporary) = waiting.take()
            && let Err(failure) = temporary.persist_noclobber(path)
        {
            waiting = Some(failure.path);
            return Err(failure.error);
        }
        Ok(())
    })
}

pub fn read_link(path: &Path) -> io::Result<Option<PathBuf>> {
    if !stat::is_file(path)? {
        return Ok(None);
    }
    let Some(mut file) = stat::if_present(patiently(|| File::open(path)))? else {
        return Ok(None);
    };
    let mut end_of_file = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(link_file::MAX_TRAILER_BYTES)))?;
    file.read_to_end(&mut end_of_file)?;
    Ok(link_file::target(&end_of_file))
}

pub fn is_link_loop(_: &io::Error) -> bool {
    false
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    if stat::is_dir(to)? {
        return Err(ErrorKind::AlreadyExists.into());
    }
    // The retries need the raw error code, which `fs_err` hides. A last attempt through it puts the paths in the error.
    patiently(|| std::fs::rename(from, to)).or_else(|_| fs::rename(from, to))
}

/// A virus scanner, or a command that is just starting, may have the file open. A scan of a large program takes
/// seconds, so the waits double until they add up to 16 s.
pub fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const DOUBLINGS: u32 = 14;

    let is_busy = |error: &io::Error| {
        error.kind() == ErrorKind::PermissionDenied || error.raw_os_error() == Some(ERROR_SHARING_VIOLATION)
    };
    for doubling in 0..DOUBLINGS {
        match attempt() {
            Err(error) if is_busy(&error) && interrupt::check().is_ok() => {
                thread::sleep(Duration::from_millis(1 << doubling));
            }
            outcome => return outcome,
        }
    }
    attempt()
}

pub fn is_open_at(file: &fs::File, path: &Path) -> io::Result<bool> {
    let named = stat::if_present(patiently(|| Handle::from_path(path)))?;
    Ok(named == Some(Handle::from_file(file.file().try_clone()?)?))
}

pub fn is_same_entry(a: &Path, b: &Path) -> io::Result<bool> {
    Ok(!stat::is_dir(a)? && stat::if_present(same_file::is_same_file(a, b))? == Some(true))
}

/// Removes the `\\?\` prefix, which only some calls return, and converts to lower case.
pub fn comparable(path: &Path) -> PathBuf {
    path.to_string_lossy().trim_start_matches(r"\\?\").to_lowercase().into()
}

/// NTFS journals the names in a directory by itself.
pub fn sync(path: &Path) -> io::Result<()> {
    if stat::is_dir(path)? { Ok(()) } else { patiently(|| File::options().write(true).open(path))?.sync_all() }
}

pub fn write_back(file: &fs::File) -> io::Result<()> {
    file.sync_data()
}

pub fn sync_all(_: &Path, paths: &[PathBuf]) -> io::Result<()> {
    paths.iter().try_for_each(|path| sync(path))
}

/// A running program cannot be opened for its sync.
pub const CAN_SYNC_WHAT_RUNS: bool = false;

pub fn may_write(path: &Path) -> bool {
    path.metadata().is_ok()
}

pub fn may_execute(_: &Path) -> bool {
    true
}

pub fn is_mounted_noexec(_: &Path) -> bool {
    false
}

/// A program always sees its own path here.
pub fn set_program_name(_: &mut Command, _: &std::ffi::OsStr) {}

pub const ROOT: u32 = 0;

pub fn user() -> u32 {
    1
}

pub fn owner(_: &Metadata) -> u32 {
    user()
}

pub fn try_to_give_away(_: &Path, _: &Metadata) {}

pub fn max_open_files() -> Option<u64> {
    None
}

pub fn max_threads() -> Option<u64> {
    None
}

pub fn died_of_unknown_instruction(status: ExitStatus) -> bool {
    const STATUS_ILLEGAL_INSTRUCTION: u32 = 0xC000_001D;
    status.code() == Some(STATUS_ILLEGAL_INSTRUCTION.cast_signed())
}

pub fn is_not_a_program(error: &io::Error) -> bool {
    const ERROR_BAD_EXE_FORMAT: i32 = 193;
    error.raw_os_error() == Some(ERROR_BAD_EXE_FORMAT)
}

pub fn is_at_limit(error: &io::Error) -> bool {
    error.kind() == ErrorKind::OutOfMemory
}

/// Windows has no `exec`, so this process waits for the command and exits with its status. The console sends Ctrl-C to
/// both, and only the command acts on it. If this process is killed, the command is killed too.
#[expect(clippy::exit, reason = "an ExitCode holds only 8 of the status's 32 bits")]
pub fn become_command(command: &mut Command) -> io::Error {
    interrupt::hand_over();
    match run_in_foreground(command) {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

fn run_in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    // A tool may start a daemon that leaves the job, as Codex does. A probe may not.
    let mut group = ProcessGroup::spawn_in_job(command, ExtendedLimitInfo::new().limit_breakaway_ok())?;
    let status = group.child.wait()?;
    // Clearing the limits spares the processes that the command left running on purpose.
    group.job.set_extended_limit_info(&ExtendedLimitInfo::new())?;
    Ok(status)
}

/// A child in a job object. Closing the job ends every process in it.
pub struct ProcessGroup {
    pub child: Child,
    job: Job,
}

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        Self::spawn_in_job(command, &mut ExtendedLimitInfo::new())
    }

    fn spawn_in_job(command: &mut Command, limits: &mut ExtendedLimitInfo) -> io::Result<Self> {
        let job = Job::create_with_limit_info(limits.limit_kill_on_job_close())?;
        let mut child = command.spawn()?;
        // A child that has already exited cannot join a job, and does not need to.
        if let Err(error) = job.assign_process(child.as_raw_handle() as isize)
            && child.try_wait()?.is_none()
        {
            child.kill()?;
            return Err(error.into());
        }
        Ok(Self { child, job })
    }
}
