//! Names the likely cause of a failed probe.

use std::{io, path::Path, process::ExitStatus};

use crate::{
    model::limits,
    sys::{Header, files, os, process::ProcessOutcome},
};

const TRY_ANOTHER_BUILD: &str = "pin a version or a build that runs here, or correct the probe";

pub struct Diagnosis {
    /// Completes a sentence that starts with "the probe".
    pub problem: String,
    pub next_step: &'static str,
}

impl Diagnosis {
    pub fn new(problem: impl Into<String>, next_step: &'static str) -> Self {
        Self { problem: problem.into(), next_step }
    }
}

/// Explains why `program` failed, or returns `None` if it did not. `output` is what it printed.
pub fn diagnose(outcome: &ProcessOutcome, output: &str, program: &Path) -> Option<Diagnosis> {
    let diagnosis = match outcome {
        ProcessOutcome::Answered => return None,
        ProcessOutcome::Exited(status) if status.success() => return None,
        ProcessOutcome::Exited(status) => diagnose_exit(*status, output),
        ProcessOutcome::TimedOut(limit) => Diagnosis::new(
            format!("did not finish within {} s", limit.as_secs_f64()),
            "raise --probe-timeout if it is only slow; a probe must exit by itself, unless it has `stdin` and `expect`",
        ),
        ProcessOutcome::TooMuchOutput => Diagnosis::new(
            format!("printed more than {} MiB", limits::PROBE_OUTPUT_BYTES / limits::MIB),
            "choose a probe that prints little, such as --version",
        ),
        ProcessOutcome::NotStarted(error) => diagnose_start(error, program),
    };
    Some(diagnosis)
}

fn diagnose_exit(status: ExitStatus, output: &str) -> Diagnosis {
    if os::died_of_unknown_instruction(status) {
        return Diagnosis::new(
            "died of SIGILL: the build needs instructions that this CPU lacks, most likely AVX2",
            "pin a `baseline` build for this target",
        );
    }
    if output.contains("GLIBC_") && output.contains("not found") {
        return Diagnosis::new(
            "failed: this system's glibc is too old for the build",
            "use a newer system, or pin a musl build",
        );
    }
    // The first is how the loaders of glibc and musl say it, and the second how that of macOS does.
    if output.contains("loading shared librar") || output.contains("Library not loaded") {
        return Diagnosis::new("failed: a shared library is missing", "install the library that it names");
    }
    // Programs that unpack themselves use /tmp, whatever TMPDIR says.
    if cfg!(unix) && matches!(files::is_dir(Path::new("/tmp")), Ok(false)) {
        return Diagnosis::new(
            format!("ended with {status}, and this system has no /tmp"),
            "create it: mkdir -m 1777 /tmp",
        );
    }
    Diagnosis::new(format!("ended with {status}"), TRY_ANOTHER_BUILD)
}

fn diagnose_start(error: &io::Error, program: &Path) -> Diagnosis {
    if error.kind() == io::ErrorKind::NotFound
        && let Ok(header) = Header::read(program)
        && let Some(interpreter) = header.interpreter()
    {
        return Diagnosis::new(
            format!("could not start: its loader or interpreter {interpreter:?} is missing"),
            "install that, or pin the build for this system's libc",
        );
    }
    if error.kind() == io::ErrorKind::PermissionDenied {
        return Diagnosis::new(
            "could not start: permission denied, most likely by a noexec mount",
            "choose a --bin-dir, or for `add` and `update` a TMPDIR, on a filesystem that allows programs to run",
        );
    }
    if os::is_not_a_program(error) {
        return Diagnosis::new(
            "could not start: it is not an executable for this system",
            "check `bin` and `format` in the manifest",
        );
    }
    Diagnosis::new(format!("could not start: {error}"), TRY_ANOTHER_BUILD)
}
