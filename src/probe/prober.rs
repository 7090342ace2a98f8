//! Runs one probe and judges its result.

use std::{ffi::OsString, path::Path, process::Command, time::Duration};

use super::{
    Probe,
    diagnose::{Diagnosis, diagnose},
};
use crate::{
    model::{Code, CommandName, Env, Result, Version, limits},
    sys::{
        confine::{self, SandboxPolicy},
        files::{self, PrivateDir},
        os,
        process::{self, Input, ProcessLimits, ProcessOutcome, Stderr},
    },
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);

/// The only variables of the user's that a probe gets.
const INHERITED_VARIABLES: &[&str] = if cfg!(windows) {
    &["PATH", "PATHEXT", "SystemRoot", "SystemDrive", "windir", "ComSpec"]
} else {
    &["PATH", "LANG", "LD_LIBRARY_PATH"]
};
const HOME_VARIABLES: &[&str] =
    if cfg!(windows) { &["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"] } else { &["HOME"] };
const TEMPORARY_DIR_VARIABLES: &[&str] = if cfg!(windows) { &["TMPDIR", "TEMP", "TMP"] } else { &["TMPDIR"] };

/// Runs the probes of one build.
pub struct Prober<'a> {
    pub env: &'a Env,
    /// Replaces each probe's own time limit.
    pub timeout: Option<Duration>,
    /// A private directory, in which each probe gets a throwaway one.
    pub scratch: &'a Path,
    pub version: &'a Version,
    /// Set for a build that is not pinned yet, and so is not trusted.
    pub sandbox: Option<&'a SandboxPolicy>,
}

impl Prober<'_> {
    /// Runs `probe` on the command `name`, whose file is `program`.
    pub fn run(&self, probe: &Probe, name: &CommandName, program: &Path) -> Result<()> {
        let throwaway = PrivateDir::create(self.scratch, "probe-")?;
        let mut command = self.command(probe, name, program, throwaway.path())?;

        let time = self.timeout.or(probe.timeout.map(|seconds| seconds.0)).unwrap_or(DEFAULT_TIMEOUT);
        let limits = ProcessLimits { time, bytes: limits::PROBE_OUTPUT_BYTES };
        let expected = probe.expect.as_ref().map(|expect| self.version.fill(expect));
        let input = probe.stdin.clone().map(|text| Input { text, answer: expected.clone() });
        let mut run = || process::run_with_input(&mut command, limits, Stderr::Merged, input.as_ref());
        let sandbox = if probe.confined == Some(false) { None } else { self.sandbox };
        let result = match sandbox {
            Some(policy) => confine::run_sandboxed(policy, run)??,
            None => run()?,
        };

        let output = String::from_utf8_lossy(&result.stdout);
        let Some(Diagnosis { problem, next_step }) =
            judge(probe, expected.as_deref(), &result.outcome, &output, program)
        else {
            return Ok(());
        };
        let mut hint = next_step.to_owned();
        if sandbox.is_some() {
            hint += "; it ran confined, which `confined = false` on a probe turns off";
        }
        let message = format!("the probe `{}` {problem}{}", probe.describe(name), process::tail(&output));
        Err(Code::ProbeFailed.because(message).hint(hint))
    }

    /// Prepares the command, with its home, temporary and working directories inside `throwaway`.
    fn command(&self, probe: &Probe, name: &CommandName, program: &Path, throwaway: &Path) -> Result<Command> {
        let [home, temporary_dir, working_dir] = ["home", "tmp", "cwd"].map(|dir| throwaway.join(dir));
        for dir in [&home, &temporary_dir, &working_dir] {
            files::create_dir(dir)?;
        }

        let mut command = if cfg!(windows) {
            // `program` is a link file, which only a copy of hatpin can follow.
            let launcher = throwaway.join(name.file_name());
            os::link_command(program, &launcher)?;
            Command::new(launcher)
        } else {
            Command::new(program)
        };
        command.args(&probe.args).current_dir(working_dir).env_clear();

        for variable in HOME_VARIABLES {
            command.env(variable, &home);
        }
        for variable in TEMPORARY_DIR_VARIABLES {
            command.env(variable, &temporary_dir);
        }
        for variable in INHERITED_VARIABLES {
            if let Some(value) = self.env.var_os(variable) {
                command.env(variable, value);
            }
        }
        for (variable, template) in &probe.env {
            command.env(variable, fill_home(template, &home));
        }
        Ok(command)
    }
}

/// Returns `None` if the probe has passed.
fn judge(
    probe: &Probe,
    expected: Option<&str>,
    outcome: &ProcessOutcome,
    output: &str,
    program: &Path,
) -> Option<Diagnosis> {
    match (outcome, expected) {
        (ProcessOutcome::TimedOut(limit), Some(expected)) if probe.stdin.is_some() => Some(Diagnosis::new(
            format!("did not print {expected:?} within {} s", limit.as_secs_f64()),
            "check the probe's `stdin`, which usually has to end in a newline, or raise --probe-timeout",
        )),
        (ProcessOutcome::Exited(status), Some(expected)) if status.success() && !output.contains(expected) => {
            Some(Diagnosis::new(
                format!("did not print {expected:?}"),
                "check that the digest belongs to this version, and the probe's `expect`",
            ))
        }
        _ => diagnose(outcome, output, program),
    }
}

/// Replaces `{home}` in `template`. The path need not be UTF-8.
fn fill_home(template: &str, home: &Path) -> OsString {
    let pieces: Vec<_> = template.split("{home}").map(OsString::from).collect();
    pieces.join(home.as_os_str())
}
