//! Finds out whether a staged command works, within a bound.

mod diagnose;
mod header;
mod host;
mod process;

use std::{path::Path, process::Command, time::Duration};

pub use header::Header;
pub use host::host;

use self::process::Ending;
use crate::{
    manifest::Probe,
    model::{Code, CommandName, Env, Result, Version},
    sys::files,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);
const INHERITED: [&str; 3] = ["PATH", "LANG", "LD_LIBRARY_PATH"];

pub struct Prober<'a> {
    pub env: &'a Env,
    /// Replaces each probe's own bound.
    pub timeout: Option<Duration>,
    /// Where the throwaway home directories go.
    pub scratch: &'a Path,
    pub version: &'a Version,
}

impl Prober<'_> {
    pub fn run(&self, probe: &Probe, name: &CommandName, program: &Path) -> Result<()> {
        let throwaway = tempfile::Builder::new().prefix("hatpin-probe-").tempdir_in(self.scratch)?;
        let [home, tmp, cwd] = ["home", "tmp", "cwd"].map(|dir| throwaway.path().join(dir));
        [&home, &tmp, &cwd].into_iter().try_for_each(|dir| files::create_dir(dir))?;

        let mut command = Command::new(program);
        command.args(&probe.args).current_dir(cwd).env_clear().env("HOME", &home).env("TMPDIR", tmp);
        command.envs(INHERITED.iter().filter_map(|name| Some((name, self.env.var_os(name)?))));
        command.envs(probe.env.iter().map(|(name, value)| (name, value.replace("{home}", &home.to_string_lossy()))));

        let timeout = self.timeout.or(probe.timeout.map(|seconds| seconds.0)).unwrap_or(DEFAULT_TIMEOUT);
        let outcome = process::run(command, timeout);
        let _ = files::remove(throwaway.path());
        let (ending, output) = outcome?;

        let output = String::from_utf8_lossy(&output);
        let expected = probe.expect.as_ref().map(|expect| self.version.fill(expect.as_str()));
        let (what, hint) = match (ending, expected) {
            (Ending::Exited(status), Some(text)) if status.success() && !output.contains(&text) => (
                format!("did not print {text:?}"),
                "check that the digest belongs to this version, and the probe's `expect`",
            ),
            (Ending::Exited(status), _) if status.success() => return Ok(()),
            (ending, _) => diagnose::explain(&ending, &output, program),
        };
        let message = format!("the probe `{}` {what}{}", describe(probe, name), diagnose::tail(&output));
        Err(Code::ProbeFailed.because(message).hint(hint))
    }
}

pub fn describe(probe: &Probe, name: &CommandName) -> String {
    probe.args.iter().fold(name.to_string(), |line, argument| format!("{line} {argument}"))
}
