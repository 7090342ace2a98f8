//! Decides whether a generation is fit to use: by its headers always, and by its probes where it can run.

use std::path::Path;

use super::{
    Context,
    runtime::{self, Whereabouts},
};
use crate::{
    bindir::Generation,
    manifest::{Plan, Probe},
    model::{Code, CommandName, Commands, Env, Platform, Reporter, Result, Target},
    probe::{self, Header, Prober},
};

/// Returns whether any probe ran.
pub fn check(
    context: &Context,
    plan: &Plan,
    generation: &Generation,
    scratch: &Path,
    reporter: Reporter,
) -> Result<bool> {
    let probes: Vec<_> = plan.pin.tool.probes.iter().map(|probe| probe.get_ref()).collect();
    check_with(context, plan, &probes, generation, scratch, reporter)
}

/// The same, with other probes than the manifest's.
pub fn check_with(
    context: &Context,
    plan: &Plan,
    probes: &[&Probe],
    generation: &Generation,
    scratch: &Path,
    reporter: Reporter,
) -> Result<bool> {
    let machine = match (&plan.environment, plan.target) {
        (Some(_), Target::Only(machine)) => machine,
        _ => context.machine()?,
    };
    let host = probe::host()?;
    let commands = &generation.receipt.commands;

    let mut runs_here = match plan.environment {
        Some(_) => runtime::is_for_host(plan)?,
        None => has_cpu_for(host, plan.target, machine),
    };
    let mut not_a_program = None;
    for command in commands.keys() {
        let header = Header::read(&generation.program(command))?;
        header.require(command, machine)?;
        runs_here &= header.suits(host);
        if matches!(header, Header::Other) {
            not_a_program = Some(command);
        }
    }
    if probes.is_empty() {
        return Ok(false);
    }
    if !runs_here {
        return not_a_program.map_or(Ok(false), |command| {
            Err(Code::WrongMachine
                .because(format!("`{command}` is neither an executable nor a script"))
                .hint("check `bin` and `format` in the manifest"))
        });
    }

    let env = with_runtime_first(context.env, runtime::whereabouts(context, plan, &generation.receipt)?);
    let prober = Prober { env: &env, timeout: context.settings.probe_timeout, scratch, version: &plan.version };
    let mut probed = false;
    for probe in probes {
        for command in commands_of(probe, &plan.pin.name.into(), commands) {
            reporter.step(format!("probing `{}`", probe::describe(probe, command)));
            prober.run(probe, command, &generation.program(command))?;
            probed = true;
        }
    }
    Ok(probed)
}

/// A version manager's shim may need the home directory that a probe is denied.
fn with_runtime_first(env: &Env, runtime: Whereabouts) -> Env {
    let mut env = env.clone();
    if let Whereabouts::At(program) = runtime
        && let Ok(path) = std::env::join_paths(program.parent().map(Path::to_owned).into_iter().chain(env.path_dirs()))
    {
        env.vars.insert("PATH".into(), path);
    }
    env
}

fn has_cpu_for(host: Platform, build: Target, machine: Platform) -> bool {
    let Target::Only(build) = build else {
        return true;
    };
    let is_for_a_newer_cpu = host.baseline && !machine.baseline && !build.baseline;
    (build.os, build.arch) == (host.os, host.arch) && !is_for_a_newer_cpu
}

/// A probe's own command, else the one named as the tool, else all. A target may lack a probe's command.
pub(super) fn commands_of<'c>(probe: &Probe, namesake: &CommandName, commands: &'c Commands) -> Vec<&'c CommandName> {
    let only = probe.bin.as_ref().or(commands.contains_key(namesake).then_some(namesake));
    commands.keys().filter(|command| only.is_none_or(|only| only == *command)).collect()
}
