//! Finds and asks other programs: runtimes and package managers.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use super::{
    os,
    process::{self, ProcessLimits, ProcessOutcome, Stderr},
};
use crate::model::{Code, Env, Result, limits, windows};

const QUESTION: ProcessLimits = ProcessLimits { time: Duration::from_secs(8), bytes: limits::PROBE_OUTPUT_BYTES };
const RESOLUTION: ProcessLimits = ProcessLimits { time: Duration::from_secs(900), bytes: limits::DOCUMENT_BYTES };

/// Every program of this name on PATH. A relative entry would let the working directory choose.
pub fn on_path(name: &str, env: &Env) -> impl Iterator<Item = PathBuf> {
    env.path_dirs().into_iter().filter(|dir| dir.is_absolute()).flat_map(move |dir| in_dir(&dir, name, env))
}

pub fn in_dir(dir: &Path, name: &str, env: &Env) -> Vec<PathBuf> {
    let names = if cfg!(windows) { windows::spellings(name, env.var("PATHEXT")) } else { vec![name.to_owned()] };
    names.iter().map(|name| dir.join(name)).filter(|path| is_runnable(path)).collect()
}

/// As a shell does, this passes over what it cannot look at.
pub fn is_runnable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file()) && os::may_execute(path)
}

/// What a command prints, if it succeeds in time. An error is hatpin's own, such as a lack of threads.
pub fn ask(command: &mut Command) -> Result<Option<String>> {
    Ok(match process::run(command, QUESTION, Stderr::Apart)? {
        (ProcessOutcome::Exited(status), [stdout, _]) if status.success() => String::from_utf8(stdout).ok(),
        _ => None,
    })
}

pub fn answer(command: &mut Command) -> Option<String> {
    ask(command).ok()?
}

/// Runs a package manager. The error holds what it said, which explains more than hatpin could.
pub fn run(name: &str, command: &mut Command, hint: &str) -> Result<String> {
    let (ending, [stdout, stderr]) = process::run(command, RESOLUTION, Stderr::Apart)?;
    let why = match ending {
        ProcessOutcome::Exited(status) if status.success() => return Ok(String::from_utf8_lossy(&stdout).into_owned()),
        ProcessOutcome::Exited(status) => format!("ended with {status}"),
        ProcessOutcome::TimedOut(bound) => format!("did not finish within {} s", bound.as_secs()),
        ProcessOutcome::Flooded => "printed too much".to_owned(),
        ProcessOutcome::NotStarted(error) => format!("could not start: {error}"),
    };
    let said = process::tail(&String::from_utf8_lossy(&stderr));
    Err(Code::PackageManagerFailed.because(format!("{name} {why}{said}")).hint(hint))
}
