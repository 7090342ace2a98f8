//! The last step of the pipeline: run this machine's build, in a sandbox.

use toml::Value;

use super::{
    download::{Downloaded, Runnable},
    find_probes::{find_probes, to_table},
    packages::NewLock,
    signer::SignerChecked,
};
use crate::{
    build::{BuildCheck, runtime},
    lock::Lock,
    maintain::{
        context::ToolContext,
        edit::PinDraft,
        hints::for_target,
        report::PinDetails,
        scratch::{Machine, ScratchBuild, target_for_this_machine},
    },
    manifest::Pin,
    model::{Code, Error, Result, Source, Target, Version, comma_list},
    ops::{Status, ToolReport},
    plan::{Plan, plan_locked},
    probe::Probe,
    sys::confine::{self, Confinement},
};

/// Proof that a pin has passed every check. Only `SignerChecked::probe` can make one.
pub struct Probed(Outcome);

/// A finished pin, and what was found out on the way.
pub struct Outcome {
    pub draft: PinDraft,
    pub version: Version,
    /// The new lock, if one was made.
    pub lock: Option<Lock>,
    /// The sources of the tool's own files.
    pub own_sources: Vec<Source>,
    pub details: PinDetails,
}

impl Probed {
    pub fn into_outcome(self) -> Outcome {
        self.0
    }
}

impl Outcome {
    pub fn lock_text(&self) -> Result<Option<String>> {
        self.lock.as_ref().map(Lock::to_text).transpose()
    }

    pub fn into_report(self, status: Status) -> ToolReport<PinDetails> {
        let mut report = ToolReport::new(&self.draft.name, Some(&self.version), status);
        report.probed = self.details.confined.is_some();

        // If a lock was kept and nobody was asked about a signer, there is nothing to tell.
        let PinDetails { artifacts, lock, signers, .. } = &self.details;
        if artifacts.is_none() && lock.is_none() && signers.is_empty() {
            return report;
        }
        report.with(self.details)
    }
}

impl SignerChecked<'_> {
    /// Runs the pin's probes. For a new tool, it finds probes that pass and writes them into the draft.
    pub fn probe(self, context: &ToolContext) -> Result<Probed> {
        let Downloaded { mut draft, version, previous, own_files, runnable, mut details } = self.into_inner();
        let parsed = draft.parse(context.manifest)?;
        let pin = parsed.pin_in(context.manifest)?;

        let (builds, new_lock) = match runnable {
            Runnable::Builds(builds) if pin.tool.parts.is_empty() => (builds, None),
            Runnable::Builds(_) => (build_with_parts(context, pin)?, None),
            Runnable::Packages(new_lock) => {
                // Even without probes, an update checks that the new lock can be installed.
                let is_wanted = previous.is_some() || !context.allow.no_probe;
                let builds = if is_wanted { build_from_lock(context, pin, &new_lock.lock)? } else { Vec::new() };
                (builds, Some(new_lock))
            }
            Runnable::Nothing => (Vec::new(), None),
        };

        for build in &builds {
            let outcome = match previous {
                Some(_) => run_pinned_probes(context, build, pin),
                None => find_probes(context, &build.built, |probe| run(context, build, std::slice::from_ref(probe))),
            };
            let passed = outcome.map_err(|error| explain_failure(error, build, new_lock.as_deref()))?;
            if passed.is_empty() {
                continue;
            }
            details.confined = Some(confinement_of(context, &passed));
            if previous.is_none() {
                draft.set("probes", passed.iter().map(to_table).collect::<Vec<_>>());
            }
        }
        if previous.is_none() && context.allow.no_probe {
            draft.set("probes", Value::Array(Vec::new()));
        }

        let own_sources = own_files.into_iter().map(|file| file.source).collect();
        Ok(Probed(Outcome { draft, version, lock: new_lock.map(|new_lock| new_lock.lock), own_sources, details }))
    }
}

/// An artifact may not run without its parts, so it is built once more, as `install` would build it.
fn build_with_parts(context: &ToolContext, pin: Pin) -> Result<Vec<ScratchBuild>> {
    let Some(target) = target_for_this_machine(pin.targets(None)) else {
        return Ok(Vec::new());
    };
    let plan = Plan::new(pin, target, context.run.target_filter.source, None)?;
    Ok(vec![ScratchBuild::build(context, plan, Machine::This, context.reporter)?])
}

/// Returns no build if this machine cannot run the tool.
fn build_from_lock(context: &ToolContext, pin: Pin, lock: &Lock) -> Result<Vec<ScratchBuild>> {
    let Some(target) = target_for_this_machine(lock.targets.iter().copied().map(Target::Only)) else {
        return Ok(Vec::new());
    };
    let plan = plan_locked(pin, lock, target, context.run.target_filter.source, None)?;
    if let Some(packages) = plan.locked()
        && let Err(error) = runtime::choose(&plan, packages, context.run.env)
        && error.code == Code::NoRuntime
    {
        context.reporter.warn(format!("not tried: {error}"));
        return Ok(Vec::new());
    }
    Ok(vec![ScratchBuild::build(context, plan, Machine::This, context.reporter)?])
}

/// Returns the probes, or none if they did not run.
fn run_pinned_probes(context: &ToolContext, build: &ScratchBuild, pin: Pin) -> Result<Vec<Probe>> {
    let probes: Vec<_> = pin.tool.probes.iter().map(|probe| probe.get_ref().clone()).collect();
    let has_run = run(context, build, &probes)?;
    Ok(if has_run { probes } else { Vec::new() })
}

/// The one place where a tool that is not pinned yet is started. Returns whether any probe ran.
fn run(context: &ToolContext, build: &ScratchBuild, probes: &[Probe]) -> Result<bool> {
    build.check_headers(context, probes)?;
    if context.allow.no_probe {
        return Ok(false);
    }
    let is_confined = confinement_of(context, &[]) > Confinement::None;
    let hidden_project = if is_confined { Some(context.project_dir()) } else { None };
    let check = BuildCheck { may_run: true, ..build.header_check(context) };
    check.check_away_from(hidden_project, &build.plan, &build.built, probes)
}

/// The confinement of the least confined of `probes`. Format 1 has no key to opt out with, so it is never confined.
fn confinement_of(context: &ToolContext, probes: &[Probe]) -> Confinement {
    let has_opt_out = probes.iter().any(|probe| probe.confined == Some(false));
    if context.is_format_1() || has_opt_out { Confinement::None } else { confine::available() }
}

fn explain_failure(error: Error, build: &ScratchBuild, new_lock: Option<&NewLock>) -> Error {
    let Some(NewLock { with_install_scripts, .. }) = new_lock else {
        return for_target(build.plan.target, error);
    };
    if error.code != Code::ProbeFailed || with_install_scripts.is_empty() {
        return error;
    }
    // The usual advice would lead to a pin that installs, but does not work.
    error.hint(format!(
        "it probably needs the install script of {}, and hatpin runs none; if its makers publish native builds, \
         pin those with `hatpin add github:OWNER/REPO` or with --url",
        comma_list(with_install_scripts)
    ))
}
