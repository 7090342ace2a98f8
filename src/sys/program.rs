//! Finds and runs other programs: runtimes and package managers.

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

const QUERY_LIMITS: ProcessLimits = ProcessLimits { time: Duration::from_secs(8), bytes: limits::PROBE_OUTPUT_BYTES };
const PACKAGE_MANAGER_LIMITS: ProcessLimits =
    ProcessLimits { time: Duration::from_secs(900), bytes: limits::DOCUMENT_BYTES };

/// Every program of this name on PATH, in order. Relative entries are skipped, because they would let the working
/// directory choose the program.
pub fn on_path(name: &str, env: &Env) -> impl Iterator<Item = PathBuf> {
    env.path_dirs().into_iter().filter(|dir| dir.is_absolute()).flat_map(move |dir| in_dir(&dir, name, env))
}

/// The programs of this name in `dir`. Windows may have several, with different extensions.
pub fn in_dir(dir: &Path, name: &str, env: &Env) -> Vec<PathBuf> {
    let names = if cfg!(windows) { windows::spellings(name, env.var("PATHEXT")) } else { vec![name.to_owned()] };
    names.iter().map(|name| dir.join(name)).filter(|path| is_runnable(path)).collect()
}

/// Whether `path` is an executable file. As in a shell, a path that cannot be inspected is not.
pub fn is_runnable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file()) && os::may_execute(path)
}

/// Runs a quick command and returns its standard output, or `None` if it fails or times out. An error is hatpin's own
/// failure, such as a lack of threads.
pub fn ask(command: &mut Command) -> Result<Option<String>> {
    let output = process::run(command, QUERY_LIMITS, Stderr::Separate)?;
    match output.outcome {
        ProcessOutcome::Exited(status) if status.success() => Ok(String::from_utf8(output.stdout).ok()),
        _ => Ok(None),
    }
}

/// Like `ask`, for callers that can do without the output whatever the reason.
pub fn answer(command: &mut Command) -> Option<String> {
    ask(command).ok()?
}

/// Runs a package manager and returns its standard output. If it fails, the error quotes its standard error, which
/// explains more than hatpin could.
pub fn run(name: &str, command: &mut Command, hint: &str) -> Result<String> {
    let output = process::run(command, PACKAGE_MANAGER_LIMITS, Stderr::Separate)?;
    let cause = match output.outcome {
        ProcessOutcome::Exited(status) if status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        ProcessOutcome::Exited(status) => format!("ended with {status}"),
        ProcessOutcome::TimedOut(timeout) => format!("did not finish within {} s", timeout.as_secs()),
        ProcessOutcome::Answered => "was stopped".to_owned(),
        ProcessOutcome::TooMuchOutput => "printed too much".to_owned(),
        ProcessOutcome::NotStarted(error) => format!("could not start: {error}"),
    };
    let stderr = process::tail(&String::from_utf8_lossy(&output.stderr));
    Err(Code::PackageManagerFailed.because(format!("{name} {cause}{stderr}")).hint(hint))
}
