//! Runs a child process with limits on its time and its output. Whatever the child starts is killed when it ends.

use std::{
    io::{self, PipeReader, PipeWriter, Read, Write},
    process::{Command, ExitStatus, Stdio},
    sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel},
    thread,
    time::{Duration, Instant},
};

use super::{files, interrupt, os, parallel::thread_limit_error};
use crate::model::{Code, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How long output is still read after the child has exited. A process that left the child's process group is not
/// killed, and could hold the pipes open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// How long a child may run, and how much it may print to each stream.
#[derive(Clone, Copy)]
pub struct ProcessLimits {
    pub time: Duration,
    pub bytes: u64,
}

/// Where a child's standard error goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Stderr {
    Separate,
    /// Into the same pipe as standard output, so that the order of the two is kept.
    Merged,
}

/// What is written to a child's standard input.
pub struct Input {
    pub text: String,
    /// The child is stopped once it has printed this. Until then its input stays open, since a server that sees the
    /// end of its input may exit without answering.
    pub answer: Option<String>,
}

/// How a child ended.
pub enum ProcessOutcome {
    Exited(ExitStatus),
    /// It printed the answer to its input, and was stopped.
    Answered,
    TimedOut(Duration),
    TooMuchOutput,
    NotStarted(io::Error),
}

/// How a child ended, and what it printed.
pub struct ProcessOutput {
    pub outcome: ProcessOutcome,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Clone, Copy)]
enum OutputStream {
    Stdout,
    Stderr,
}

/// The result of one read from one of the child's pipes.
struct Chunk {
    stream: OutputStream,
    bytes: io::Result<Vec<u8>>,
}

/// Runs `command` to its end. An error is hatpin's own failure: whatever the child does is in the outcome.
pub fn run(command: &mut Command, limits: ProcessLimits, stderr: Stderr) -> Result<ProcessOutput> {
    run_with_input(command, limits, stderr, None)
}

/// Like `run`. Without `input`, the child's standard input is empty.
pub fn run_with_input(
    command: &mut Command,
    limits: ProcessLimits,
    stderr: Stderr,
    input: Option<&Input>,
) -> Result<ProcessOutput> {
    let answer = input.and_then(|input| input.answer.as_deref());
    let mut open_stdin = None;
    if let Some(input) = input {
        let (reader, writer) = filled_pipe(input.text.clone())?;
        command.stdin(reader);
        if answer.is_some() {
            open_stdin = Some(writer);
        }
    } else {
        command.stdin(Stdio::null());
    }

    let (sender, chunks) = sync_channel(4);
    let stdout_pipe = forwarding_pipe(OutputStream::Stdout, sender.clone())?;
    let stderr_pipe = match stderr {
        Stderr::Merged => stdout_pipe.try_clone()?,
        Stderr::Separate => forwarding_pipe(OutputStream::Stderr, sender.clone())?,
    };
    drop(sender);

    let spawned = spawn(command.stdout(stdout_pipe).stderr(stderr_pipe));
    // The command holds copies of the child's ends, which would keep the pipes open.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());

    match spawned {
        Ok(group) => {
            let output = collect_output(group, &chunks, limits, answer);
            drop(open_stdin);
            output
        }
        Err(error) if os::is_at_limit(&error) => Err(thread_limit_error(error).into()),
        // Standard input is opened there, and "not found" would blame the program.
        Err(_) if cfg!(unix) && !files::is_present("/dev/null".as_ref())? => Err(Code::Io
            .because("no program can be started, since /dev/null is missing")
            .hint("mount /dev, as a container's runtime does")),
        Err(error) => {
            Ok(ProcessOutput { outcome: ProcessOutcome::NotStarted(error), stdout: Vec::new(), stderr: Vec::new() })
        }
    }
}

/// Gathers output until the child has exited and its pipes are closed, or until it answers or passes a limit.
fn collect_output(
    group: os::ProcessGroup,
    chunks: &Receiver<Chunk>,
    limits: ProcessLimits,
    answer: Option<&str>,
) -> Result<ProcessOutput> {
    let mut output =
        ProcessOutput { outcome: ProcessOutcome::TimedOut(limits.time), stdout: Vec::new(), stderr: Vec::new() };
    let mut running = Some(group);
    let mut deadline = Instant::now() + limits.time;

    while Instant::now() < deadline {
        interrupt::check()?;
        if let Some(group) = &mut running
            && let Some(status) = group.child.try_wait()?
        {
            output.outcome = ProcessOutcome::Exited(status);
            deadline = Instant::now() + DRAIN_TIMEOUT;
            // Dropping the group kills whatever the child left running.
            running = None;
        }

        match chunks.recv_timeout(POLL_INTERVAL) {
            Ok(Chunk { stream: OutputStream::Stdout, bytes }) => {
                // The answer may have begun in the previous chunk.
                let unsearched = output.stdout.len().saturating_sub(answer.map_or(0, str::len));
                output.stdout.extend(bytes?);
                if answer.is_some_and(|answer| String::from_utf8_lossy(&output.stdout[unsearched..]).contains(answer)) {
                    output.outcome = ProcessOutcome::Answered;
                    break;
                }
            }
            Ok(Chunk { stream: OutputStream::Stderr, bytes }) => output.stderr.extend(bytes?),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) if running.is_none() => break,
            // The pipes are closed, so the child is most likely about to exit.
            Err(RecvTimeoutError::Disconnected) => thread::sleep(POLL_INTERVAL / 20),
        }

        if output.stdout.len().max(output.stderr.len()) as u64 > limits.bytes {
            output.outcome = ProcessOutcome::TooMuchOutput;
            break;
        }
    }
    Ok(output)
}

/// Creates a pipe, and a thread that writes `text` to it. The pipe stays open for as long as the returned writer lives.
fn filled_pipe(text: String) -> io::Result<(PipeReader, PipeWriter)> {
    let (reader, writer) = io::pipe()?;
    let mut threads_writer = writer.try_clone()?;
    // A child is free to ignore its input, so a failed write is no error.
    thread::Builder::new().spawn(move || threads_writer.write_all(text.as_bytes())).map_err(thread_limit_error)?;
    Ok((reader, writer))
}

/// Creates a pipe, and a thread that sends whatever is written to it to `sender`.
fn forwarding_pipe(stream: OutputStream, sender: SyncSender<Chunk>) -> io::Result<PipeWriter> {
    let (mut reader, writer) = io::pipe()?;
    let forward = move || {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let bytes = match reader.read(&mut buffer) {
                Ok(0) => return,
                Ok(count) => Ok(buffer[..count].to_vec()),
                Err(error) => Err(error),
            };
            if sender.send(Chunk { stream, bytes }).is_err() {
                return;
            }
        }
    };
    thread::Builder::new().spawn(forward).map_err(thread_limit_error)?;
    Ok(writer)
}

/// Starts the command, and retries on ETXTBSY. A program that was just unpacked can still be open for writing in the
/// child that another thread has forked, until that child calls `exec`.
fn spawn(command: &mut Command) -> io::Result<os::ProcessGroup> {
    let deadline = Instant::now() + Duration::from_secs(2);
    loop {
        match os::ProcessGroup::spawn(command) {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy && Instant::now() < deadline => {
                thread::sleep(POLL_INTERVAL);
            }
            spawned => return spawned,
        }
    }
}

/// The last lines of a child's output, indented so that they can be appended to a message.
pub fn tail(output: &str) -> String {
    const MAX_BYTES: usize = 2000;
    const MAX_LINES: usize = 16;

    let start = output.ceil_char_boundary(output.trim_end().len().saturating_sub(MAX_BYTES));
    let lines: Vec<_> = output[start..].lines().filter(|line| !line.trim().is_empty()).collect();
    let last_lines = &lines[lines.len().saturating_sub(MAX_LINES)..];
    last_lines.iter().map(|line| format!("\n  | {line}")).collect()
}
