//! Finds and runs runtimes and package managers, and writes the scripts that start them.

use std::{
    io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{files, interrupt};
use crate::model::{Code, Env, Result};

/// Every program of this name on PATH. A relative entry would let the working directory choose.
pub fn on_path(name: &str, env: &Env) -> impl Iterator<Item = PathBuf> + use<> {
    let name = name.to_owned();
    let dirs = env.path_dirs().into_iter().filter(|dir| dir.is_absolute());
    dirs.map(move |dir| dir.join(&name)).filter(|path| files::is_executable(path))
}

/// What a command prints, if it succeeds.
pub fn answer(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

/// Runs a package manager. The error holds what it said, which explains more than hatpin could.
pub fn run(name: &str, command: &mut Command, hint: &str) -> Result<String> {
    let failed = |why: String| Code::PackageManagerFailed.because(format!("{name} {why}")).hint(hint);
    let output = command.stdin(Stdio::null()).output().map_err(|error| failed(format!("could not start: {error}")))?;
    interrupt::check()?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> =
        said.lines().filter(|line| !line.trim().is_empty()).map(|line| format!("\n  | {line}")).collect();
    Err(failed(format!("ended with {}{}", output.status, lines[lines.len().saturating_sub(20)..].concat())))
}

pub fn write_script(path: &Path, text: impl AsRef<[u8]>) -> io::Result<()> {
    files::remove(path)?;
    fs_err::write(path, text)?;
    files::set_mode(path, 0o755)
}
