//! Decides whether a tree is fit to use. Its executables' headers are always checked, and its probes run if this
//! machine can run it.

use std::{
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use super::{
    BuiltTree,
    runtime::{self, RuntimeLocation},
};
use crate::{
    model::{Code, CommandName, Env, Os, Platform, Reporter, Result, Target},
    plan::Plan,
    probe::{Probe, Prober, sandbox_policy},
    sys::{self, Header, interrupt},
};

#[derive(Clone, Copy)]
pub struct BuildCheck<'a> {
    pub env: &'a Env,
    /// Replaces each probe's own time limit.
    pub probe_timeout: Option<Duration>,
    /// The machine that the headers must suit. `None` for a build that is meant for any machine.
    pub machine: Option<Platform>,
    /// False for a build that this machine would not install, and so does not probe.
    pub may_run: bool,
    /// A private directory.
    pub scratch: &'a Path,
    pub reporter: Reporter<'a>,
}

/// One probe on one command.
struct ProbeRun<'a> {
    probe: &'a Probe,
    command: &'a CommandName,
}

impl BuildCheck<'_> {
    /// Returns whether any probe ran.
    pub fn check(&self, plan: &Plan, built: &BuiltTree, probes: &[Probe]) -> Result<bool> {
        self.check_away_from(None, plan, built, probes)
    }

    /// Like `check`. With a `project`, the probes run in a sandbox that keeps them out of it, and `built` must lie in
    /// the scratch directory.
    pub fn check_away_from(
        &self,
        project: Option<&Path>,
        plan: &Plan,
        built: &BuiltTree,
        probes: &[Probe],
    ) -> Result<bool> {
        let host = sys::host()?.emulating(plan.target);
        let machine = self.machine.unwrap_or(host);
        let suits_host = match plan.locked() {
            // An image's base may have the runtime that this machine lacks.
            Some(packages) if packages.base_supplies_runtime => {
                matches!(runtime::locate(plan, built.runtime.as_ref(), self.env)?, RuntimeLocation::At(_))
            }
            Some(_) => runtime::is_for_host(plan)?,
            None => has_cpu_for(host, plan.target, machine),
        };

        let mut can_run_here = self.may_run && suits_host;
        let mut not_a_program = None;
        for (command, path) in &built.commands {
            let header = Header::read(&built.file(path))?;
            if let Some(machine) = self.machine {
                header.require(command, machine.emulating(plan.target))?;
            }
            can_run_here &= header.suits(host);
            // On Windows, a batch file has no header.
            if matches!(header, Header::Other) && machine.os != Os::Windows {
                not_a_program = Some(command);
            }
        }

        if probes.is_empty() {
            return Ok(false);
        }
        if can_run_here {
            return self.run_probes(project, plan, built, probes);
        }
        match not_a_program {
            Some(command) => Err(Code::WrongMachine
                .because(format!("`{command}` is neither an executable nor a script"))
                .hint("check that this is the right file, and `bin` and `format` if they are set")),
            None => Ok(false),
        }
    }

    fn run_probes(&self, project: Option<&Path>, plan: &Plan, built: &BuiltTree, probes: &[Probe]) -> Result<bool> {
        let runtime = match runtime::locate(plan, built.runtime.as_ref(), self.env)? {
            RuntimeLocation::At(program) => Some(program),
            RuntimeLocation::Irrelevant | RuntimeLocation::Lost(_) => None,
        };
        let env = with_runtime_first(self.env, runtime.as_deref());
        let sandbox = match project {
            Some(project) => Some(sandbox_policy(&env, project, self.scratch, runtime.as_deref())?),
            None => None,
        };
        let prober = Prober {
            env: &env,
            timeout: self.probe_timeout,
            scratch: self.scratch,
            version: &plan.version,
            sandbox: sandbox.as_ref(),
        };

        let runs = probe_runs(plan, built, probes);
        let has_failed = AtomicBool::new(false);
        let outcomes = sys::map_on_cores(&runs, |ProbeRun { probe, command }| {
            let _core = sys::Core::wait();
            interrupt::check()?;
            if has_failed.load(Relaxed) {
                return Ok(());
            }
            self.reporter.step(format!("probing `{}`", probe.describe(command)));
            prober.run(probe, command, &built.program(command)).inspect_err(|_| has_failed.store(true, Relaxed))
        });
        outcomes.into_iter().collect::<Result<()>>()?;
        Ok(!runs.is_empty())
    }
}

/// Puts the runtime's own directory first on PATH. A version manager's shim would need the user's home directory,
/// which a probe does not get.
fn with_runtime_first(env: &Env, runtime: Option<&Path>) -> Env {
    let mut env = env.clone();
    if let Some(dir) = runtime.and_then(Path::parent) {
        let mut dirs = env.path_dirs();
        dirs.insert(0, dir.to_owned());
        if let Ok(path) = std::env::join_paths(dirs) {
            env.vars.insert("PATH".into(), path);
        }
    }
    env
}

/// A probe runs the command that it names, or else the one that has the tool's name, or else every command.
fn probe_runs<'a>(plan: &Plan, built: &'a BuiltTree, probes: &'a [Probe]) -> Vec<ProbeRun<'a>> {
    let main_command = built.commands.keys().find(|command| command.as_str() == plan.tool.as_str());
    let mut runs = Vec::new();
    for probe in probes {
        let only = probe.bin.as_ref().or(main_command);
        // This target may lack the command that a probe names. The probe is then skipped.
        for command in built.commands.keys() {
            if only.is_none_or(|only| only == command) {
                runs.push(ProbeRun { probe, command });
            }
        }
    }
    runs
}

/// Whether `host` can run a `build` that was chosen for `machine`.
fn has_cpu_for(host: Platform, build: Target, machine: Platform) -> bool {
    let Target::Only(build) = build else {
        return true;
    };
    let is_for_a_newer_cpu = host.baseline && !machine.baseline && !build.baseline;
    build.os == host.os && build.arch == host.arch && !is_for_a_newer_cpu
}
