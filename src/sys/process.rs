//! Runs a child, bounded in time and output. Whatever it has started ends with it.

use std::{
    io::{self, PipeWriter, Read},
    process::{Command, ExitStatus, Stdio},
    sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel},
    thread,
    time::{Duration, Instant},
};

use super::{interrupt, os, parallel::no_thread};
use crate::model::Result;

#[derive(Clone, Copy)]
pub struct ProcessLimits {
    pub time: Duration,
    pub bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stderr {
    Apart,
    /// In stdout, as the two came.
    Merged,
}

pub enum ProcessOutcome {
    Exited(ExitStatus),
    TimedOut(Duration),
    Flooded,
    NotStarted(io::Error),
}

const TICK: Duration = Duration::from_millis(10);
/// A child that has left the family can hold the pipes open for ever.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Returns how it ended, with its stdout and its stderr.
pub fn run(command: &mut Command, bounds: ProcessLimits, stderr: Stderr) -> Result<(ProcessOutcome, [Vec<u8>; 2])> {
    let (send, pieces) = sync_channel(4);
    let out = listen(0, send.clone())?;
    let err = if stderr == Stderr::Merged { out.try_clone()? } else { listen(1, send.clone())? };
    let spawned = spawn(command.stdin(Stdio::null()).stdout(out).stderr(err));
    // Our own copies of the writing ends would keep the pipes open.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    drop(send);

    let mut output = [Vec::new(), Vec::new()];
    let mut group = match spawned {
        Ok(group) => Some(group),
        Err(error) if os::is_at_limit(&error) => return Err(no_thread(error).into()),
        // Its input comes from there, and the error would blame the program.
        Err(_) if cfg!(unix) && !super::files::is_present("/dev/null".as_ref())? => {
            let error = crate::model::Code::Io.because("no program can be started, since /dev/null is missing");
            return Err(error.hint("mount /dev, as a container's runtime does"));
        }
        Err(error) => return Ok((ProcessOutcome::NotStarted(error), output)),
    };
    let (mut ending, mut deadline) = (ProcessOutcome::TimedOut(bounds.time), Instant::now() + bounds.time);
    while Instant::now() < deadline {
        interrupt::check()?;
        if let Some(status) = group.as_mut().map(|group| group.0.try_wait()).transpose()?.flatten() {
            (ending, deadline, group) = (ProcessOutcome::Exited(status), Instant::now() + LAST_WORDS, None);
        }
        match pieces.recv_timeout(TICK) {
            Ok((stream, piece)) => output[stream].extend(piece?),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) if group.is_none() => break,
            Err(RecvTimeoutError::Disconnected) => thread::sleep(TICK / 20),
        }
        if output.iter().any(|stream| stream.len() as u64 > bounds.bytes) {
            return Ok((ProcessOutcome::Flooded, output));
        }
    }
    Ok((ending, output))
}

/// A pipe whose bytes are sent on, marked as `stream`.
fn listen(stream: usize, send: SyncSender<(usize, io::Result<Vec<u8>>)>) -> io::Result<PipeWriter> {
    let (mut reader, writer) = io::pipe()?;
    let forward = move || {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let piece = reader.read(&mut buffer).map(|count| buffer[..count].to_vec());
            if piece.as_ref().is_ok_and(Vec::is_empty) || send.send((stream, piece)).is_err() {
                return;
            }
        }
    };
    thread::Builder::new().spawn(forward).map_err(no_thread)?;
    Ok(writer)
}

/// Another thread's fork can briefly hold the handle that the file was written through.
fn spawn(command: &mut Command) -> io::Result<os::ProcessGroup> {
    let deadline = Instant::now() + Duration::from_secs(2);
    loop {
        match os::ProcessGroup::spawn(command) {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy && Instant::now() < deadline => {
                thread::sleep(TICK);
            }
            spawned => return spawned,
        }
    }
}

/// The last lines of a child's output, ready to follow a message.
pub fn tail(output: &str) -> String {
    let end = &output[output.ceil_char_boundary(output.trim_end().len().saturating_sub(2000))..];
    let lines: Vec<_> = end.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(16)..].iter().map(|line| format!("\n  | {line}")).collect()
}
