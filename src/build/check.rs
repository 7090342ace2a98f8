//! Decides whether a tree is fit to use: by its headers always, and by its probes where it can run.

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
    /// Replaces each probe's own bound.
    pub probe_timeout: Option<Duration>,
    /// What the headers must suit. `None` for a build that is meant for any machine.
    pub machine: Option<Platform>,
    /// False for a build that this machine would not install.
    pub may_run: bool,
    /// A private directory.
    pub scratch: &'a Path,
    pub reporter: Reporter<'a>,
}

impl BuildCheck<'_> {
    /// Returns whether any probe ran.
    pub fn check(&self, plan: &Plan, built: &BuiltTree, probes: &[Probe]) -> Result<bool> {
        self.check_away_from(None, plan, built, probes)
    }

    /// With a `project`, the probes are confined, and `built` must lie in the scratch directory.
    pub fn check_away_from(
        &self,
        project: Option<&Path>,
        plan: &Plan,
        built: &BuiltTree,
        probes: &[Probe],
    ) -> Result<bool> {
        let (host, mut not_a_program) = (sys::host()?.emulating(plan.target), None);
        let mut runs_here = self.may_run
            && match plan.locked() {
                Some(_) => runtime::is_for_host(plan)?,
                None => has_cpu_for(host, plan.target, self.machine.unwrap_or(host)),
            };
        for (command, path) in &built.commands {
            let header = Header::read(&built.file(path))?;
            self.machine.map_or(Ok(()), |machine| header.require(command, machine.emulating(plan.target)))?;
            runs_here &= header.suits(host);
            // A batch file has no header.
            if matches!(header, Header::Other) && self.machine.unwrap_or(host).os != Os::Windows {
                not_a_program = Some(command);
            }
        }
        match not_a_program {
            _ if probes.is_empty() => Ok(false),
            _ if runs_here => self.run(project, plan, built, probes),
            None => Ok(false),
            Some(command) => Err(Code::WrongMachine
                .because(format!("`{command}` is neither an executable nor a script"))
                .hint("check that this is the right file, and `bin` and `format` if they are set")),
        }
    }

    fn run(&self, project: Option<&Path>, plan: &Plan, built: &BuiltTree, probes: &[Probe]) -> Result<bool> {
        let mut env = self.env.clone();
        // A version manager's shim may need the home directory that a probe is denied.
        let runtime = match runtime::locate(plan, built.runtime.as_ref(), self.env)? {
            RuntimeLocation::At(program) => Some(program),
            _ => None,
        };
        if let Some(program) = &runtime
            && let Ok(path) =
                std::env::join_paths(program.parent().map(Path::to_owned).into_iter().chain(env.path_dirs()))
        {
            env.vars.insert("PATH".into(), path);
        }
        let sandbox =
            project.map(|project| sandbox_policy(&env, project, self.scratch, runtime.as_deref())).transpose()?;
        let (timeout, sandbox) = (self.probe_timeout, sandbox.as_ref());
        let prober = Prober { env: &env, timeout, scratch: self.scratch, version: &plan.version, sandbox };
        let (namesake, mut runs) = (CommandName::from(&plan.tool), Vec::new());
        for probe in probes {
            // A probe's own command, else the one named as the tool, else all. A target may lack a probe's command.
            let only = probe.bin.as_ref().or(built.commands.contains_key(&namesake).then_some(&namesake));
            let commands = built.commands.keys().filter(|command| only.is_none_or(|only| only == *command));
            runs.extend(commands.map(|command| (probe, command)));
        }
        let has_failed = AtomicBool::new(false);
        let outcomes = sys::map_on_cores(&runs, |(probe, command)| {
            let _core = sys::Core::wait();
            interrupt::check()?;
            if has_failed.load(Relaxed) {
                return Ok(());
            }
            self.reporter.step(format!("probing `{}`", probe.describe(command)));
            prober.run(probe, command, &built.program(command)).inspect_err(|_| has_failed.store(true, Relaxed))
        });
        outcomes.into_iter().collect::<Result<()>>().map(|()| !runs.is_empty())
    }
}

fn has_cpu_for(host: Platform, build: Target, machine: Platform) -> bool {
    let Target::Only(build) = build else {
        return true;
    };
    let is_for_a_newer_cpu = host.baseline && !machine.baseline && !build.baseline;
    (build.os, build.arch) == (host.os, host.arch) && !is_for_a_newer_cpu
}
