//! Names the likely cause of a failed probe.

use std::{io, path::Path};

use crate::{
    model::limits,
    sys::{Header, files, os, process::ProcessOutcome},
};

const ANOTHER_BUILD: &str = "pin a version or a build that runs here, or correct the probe";

/// What happened, and the next step.
pub fn explain(ending: &ProcessOutcome, output: &str, program: &Path) -> (String, &'static str) {
    match ending {
        ProcessOutcome::TimedOut(bound) => (
            format!("did not finish within {} s", bound.as_secs_f64()),
            "raise --probe-timeout if it is only slow; a probe must exit by itself",
        ),
        ProcessOutcome::TooMuchOutput => (
            format!("printed more than {} MiB", limits::PROBE_OUTPUT_BYTES / limits::MIB),
            "choose a probe that prints little, such as --version",
        ),
        ProcessOutcome::NotStarted(error) => not_started(error, program),
        ProcessOutcome::Exited(status) if os::died_of_unknown_instruction(*status) => (
            "died of SIGILL: the build needs instructions that this CPU lacks, most likely AVX2".to_owned(),
            "pin a `baseline` build for this target",
        ),
        ProcessOutcome::Exited(_) if output.contains("GLIBC_") && output.contains("not found") => (
            "failed: this system's glibc is too old for the build".to_owned(),
            "use a newer system, or pin a musl build",
        ),
        ProcessOutcome::Exited(_)
            if ["loading shared librar", "Library not loaded"].iter().any(|sign| output.contains(sign)) =>
        {
            ("failed: a shared library is missing".to_owned(), "install the library that it names")
        }
        // Programs that unpack themselves use it whatever TMPDIR says.
        ProcessOutcome::Exited(status)
            if cfg!(unix) && files::is_dir("/tmp".as_ref()).is_ok_and(|is_there| !is_there) =>
        {
            (format!("ended with {status}, and this system has no /tmp"), "create it: mkdir -m 1777 /tmp")
        }
        ProcessOutcome::Exited(status) => (format!("ended with {status}"), ANOTHER_BUILD),
    }
}

fn not_started(error: &io::Error, program: &Path) -> (String, &'static str) {
    let interpreter = Header::read(program).ok().and_then(|header| header.interpreter().map(str::to_owned));
    match (error.kind(), interpreter) {
        (io::ErrorKind::NotFound, Some(interpreter)) => (
            format!("could not start: its loader or interpreter {interpreter:?} is missing"),
            "install that, or pin the build for this system's libc",
        ),
        (io::ErrorKind::PermissionDenied, _) => (
            "could not start: permission denied, most likely by a noexec mount".to_owned(),
            "choose a --bin-dir, or for `add` and `update` a TMPDIR, on a filesystem that allows programs to run",
        ),
        _ if os::is_not_a_program(error) => (
            "could not start: it is not an executable for this system".to_owned(),
            "check `bin` and `format` in the manifest",
        ),
        _ => (format!("could not start: {error}"), ANOTHER_BUILD),
    }
}
