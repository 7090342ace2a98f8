//! Runs a command in a process group of its own, bounded in time and output.

use std::{
    io::{self, PipeReader, Read},
    os::unix::process::CommandExt,
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, Signal, kill_process_group},
};

use crate::{
    model::{Result, limits},
    sys::interrupt,
};

pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    Flooded,
    NotStarted(io::Error),
}

struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        // Also after success: children may still be running.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        // It may have moved itself to another group.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Returns how it ended, with stdout and stderr as they came.
pub fn run(mut command: Command, timeout: Duration) -> Result<(Ending, Vec<u8>)> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0);
    let mut group = match spawn(command) {
        Ok(child) => Group(child),
        Err(error) => return Ok((Ending::NotStarted(error), Vec::new())),
    };
    let deadline = Instant::now() + timeout;
    let mut output = Output { reader: Some(reader), bytes: Vec::new() };
    let ending = loop {
        interrupt::check()?;
        // The end of the pipe proves nothing: a child that left the group can hold it open.
        if let Some(status) = group.0.try_wait()? {
            drop(group);
            while !output.is_flood() && Instant::now() < deadline && output.read_within(Duration::ZERO)? {}
            break if output.is_flood() { Ending::Flooded } else { Ending::Exited(status) };
        }
        if output.is_flood() {
            break Ending::Flooded;
        }
        if Instant::now() >= deadline {
            break Ending::TimedOut(timeout);
        }
        output.read_within(Duration::from_millis(10))?;
    };
    Ok((ending, output.bytes))
}

/// Another thread's fork can briefly hold the handle that the file was written through.
fn spawn(mut command: Command) -> io::Result<Child> {
    let deadline = Instant::now() + Duration::from_secs(2);
    loop {
        match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy && Instant::now() < deadline => {
                thread::sleep(Duration::from_millis(10));
            }
            spawned => return spawned,
        }
    }
}

struct Output {
    /// `None` once every writer has closed it.
    reader: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl Output {
    fn is_flood(&self) -> bool {
        self.bytes.len() as u64 > limits::PROBE_OUTPUT_BYTES
    }

    /// Whether more came.
    fn read_within(&mut self, wait: Duration) -> io::Result<bool> {
        let Some(reader) = &mut self.reader else {
            thread::sleep(wait / 20);
            return Ok(false);
        };
        let wait = Timespec { tv_sec: 0, tv_nsec: wait.subsec_nanos().into() };
        match poll(&mut [PollFd::new(reader, PollFlags::IN)], Some(&wait)) {
            Ok(0) | Err(rustix::io::Errno::INTR) => return Ok(false),
            ready => ready?,
        };
        let mut buffer = [0; 1 << 16];
        let count = reader.read(&mut buffer)?;
        self.bytes.extend(&buffer[..count]);
        if count == 0 {
            self.reader = None;
        }
        Ok(count > 0)
    }
}
