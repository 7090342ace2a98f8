//! Finds out whether a command works, within a bound.

mod diagnose;
mod sandbox;

use std::{collections::BTreeMap, path::Path, process::Command, time::Duration};

pub use sandbox::sandbox_policy;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    model::{Code, CommandName, Env, Result, Version, limits},
    sys::{
        confine::{self, SandboxPolicy},
        files::{self, PrivateDir},
        os,
        process::{self, ProcessLimits, ProcessOutcome, Stderr},
    },
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);
const INHERITED: &[&str] = if cfg!(windows) {
    &["PATH", "PATHEXT", "SystemRoot", "SystemDrive", "windir", "ComSpec"]
} else {
    &["PATH", "LANG", "LD_LIBRARY_PATH"]
};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// The arguments. They must make the command exit by itself.
    pub args: Vec<String>,
    /// Text that must appear in stdout or stderr. `{version}` stands for the version.
    pub expect: Option<String>,
    /// The bound in seconds. 20 when absent.
    #[schemars(with = "Option<f64>")]
    pub timeout: Option<Seconds>,
    /// Variables to set. `{home}` stands for the throwaway home directory.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// The command to run. When absent, the one named as the tool, or else each one.
    #[schemars(with = "Option<String>")]
    pub bin: Option<CommandName>,
    /// `false` lets `add` and `update` run it with all of the user's rights.
    pub confined: Option<bool>,
}

/// A time limit: more than nothing, and at most a day.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        (seconds > 0.0 && seconds <= 86_400.0)
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or("a timeout is a number of seconds above 0 and up to 86400")
    }
}

pub struct Prober<'a> {
    pub env: &'a Env,
    /// Replaces each probe's own bound.
    pub timeout: Option<Duration>,
    /// A private directory for the throwaway homes.
    pub scratch: &'a Path,
    pub version: &'a Version,
    /// For a build that nobody has vouched for yet.
    pub sandbox: Option<&'a SandboxPolicy>,
}

impl Probe {
    pub fn describe(&self, name: &CommandName) -> String {
        self.args.iter().fold(name.to_string(), |line, argument| format!("{line} {argument}"))
    }
}

impl Prober<'_> {
    pub fn run(&self, probe: &Probe, name: &CommandName, program: &Path) -> Result<()> {
        let throwaway = PrivateDir::create(self.scratch, "probe-")?;
        let [home, tmp, cwd] = ["home", "tmp", "cwd"].map(|dir| throwaway.path().join(dir));
        [&home, &tmp, &cwd].into_iter().try_for_each(|dir| files::create_dir(dir))?;

        // On Windows only a copy of hatpin can follow the link.
        let copy = cfg!(windows).then(|| throwaway.path().join(name.file_name()));
        copy.iter().try_for_each(|copy| os::link_command(program, copy))?;
        let mut command = Command::new(copy.as_deref().unwrap_or(program));
        command.args(&probe.args).current_dir(cwd).env_clear().env("HOME", &home).env("TMPDIR", &tmp);
        if cfg!(windows) {
            command
                .envs(["USERPROFILE", "APPDATA", "LOCALAPPDATA"].map(|name| (name, &home)))
                .env("TEMP", &tmp)
                .env("TMP", &tmp);
        }
        command.envs(INHERITED.iter().filter_map(|name| Some((name, self.env.var_os(name)?))));
        command.envs(probe.env.iter().map(|(name, value)| (name, value.replace("{home}", &home.to_string_lossy()))));

        let time = self.timeout.or(probe.timeout.map(|seconds| seconds.0)).unwrap_or(DEFAULT_TIMEOUT);
        let bounds = ProcessLimits { time, bytes: limits::PROBE_OUTPUT_BYTES };
        let mut run = || process::run(&mut command, bounds, Stderr::Merged);
        let sandbox = self.sandbox.filter(|_| probe.confined != Some(false));
        let process::ProcessOutput { outcome: ending, stdout: output, .. } =
            if let Some(sandbox) = sandbox { confine::run_sandboxed(sandbox, run)?? } else { run()? };

        let output = String::from_utf8_lossy(&output);
        let expected = probe.expect.as_ref().map(|expect| self.version.fill(expect));
        let (what, hint) = match (ending, expected) {
            (ProcessOutcome::Exited(status), Some(text)) if status.success() && !output.contains(&text) => (
                format!("did not print {text:?}"),
                "check that the digest belongs to this version, and the probe's `expect`",
            ),
            (ProcessOutcome::Exited(status), _) if status.success() => return Ok(()),
            (ending, _) => diagnose::explain(&ending, &output, program),
        };
        let message = format!("the probe `{}` {what}{}", probe.describe(name), process::tail(&output));
        let way_out = "; it ran confined, which `confined = false` on a probe turns off";
        Err(Code::ProbeFailed.because(message).hint(format!("{hint}{}", sandbox.map_or("", |_| way_out))))
    }
}
