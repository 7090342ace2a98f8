//! Hashes what is installed again, and compares it with the pins.

use super::{Context, Status, ToolReport, install::fitness, state::InstallState};
use crate::{
    bindir::{BinDir, LockedSlot},
    manifest::{Manifest, Selection},
    model::{Code, Reporter, Result},
    plan::{Plan, PlannedTool},
    store::{CheckDepth, Generation},
    sys::files::PrivateDir,
};

pub fn verify(
    context: &Context,
    manifest: &Manifest,
    selection: &Selection,
    bin: &BinDir,
    probe: bool,
) -> Result<Vec<ToolReport>> {
    let mut pins = manifest.select(selection)?;
    if selection.names.is_empty() && !selection.all {
        // An optional tool need not be there, but if it is, it must be right.
        pins.clear();
        for pin in manifest.pins() {
            pins.extend((!pin.tool.optional || bin.slot(pin.name).is_installed()?).then_some(pin));
        }
    }
    Ok(context.each(&context.plan(manifest, &pins)?, PlannedTool::name, |planned, reporter| {
        ToolReport::attempt(planned, |plan| verify_tool(context, bin, plan, probe, reporter))
    }))
}

fn verify_tool(context: &Context, bin: &BinDir, plan: &Plan, probe: bool, reporter: Reporter) -> Result<ToolReport> {
    let (name, env) = (&plan.tool, context.env);
    let slot = bin.slot(name);
    // A probe may write beside the tool, so where it could, it gets a copy, on the same filesystem.
    let held = (probe && slot.is_writable()).then(|| LockedSlot::take(bin.slot(name), reporter)).transpose()?;
    let state = InstallState::of(&slot, plan, CheckDepth::Hash, env)?;
    let report = state.report(plan, bin, env);

    let problem = match (&state.current, report.status) {
        (Some(current), Status::Current) => {
            return Ok(ToolReport {
                probed: probe && run_probes(context, plan, current, held.as_ref(), reporter)?,
                ..report
            });
        }
        (Some(current), Status::Outdated) if current.receipt.has_tree_for(plan) => {
            "it was installed with another `env`".to_owned()
        }
        (Some(current), Status::Outdated) if current.receipt.version == plan.version => {
            let receipt = &current.receipt;
            let kind = if receipt.overridden { "an override" } else { "a pin" };
            format!(
                "it was installed from {kind} that differs from this one: {}, SHA-256 {}",
                receipt.target, receipt.sha256
            )
        }
        (Some(current), Status::Outdated) => format!("{} is installed, not {}", current.receipt.version, plan.version),
        (Some(current), _) if current.receipt.contradicts(plan) => "the install is not the pinned `tree`".to_owned(),
        (_, Status::Missing) => format!("it is not installed in {}", bin.path().display()),
        _ => "the install differs from its receipt".to_owned(),
    };
    // An edit that kept size and time is invisible to a plain install.
    let is_hidden = report.status == Status::Drifted
        && InstallState::of(&slot, plan, CheckDepth::Quick, env)?.file_drift != state.file_drift;
    let force = if is_hidden { " --force" } else { "" };
    Ok(report.with_error(Code::Drift.because(problem).hint(format!("run `hatpin install{force} {name}`"))))
}

fn run_probes(
    context: &Context,
    plan: &Plan,
    current: &Generation,
    held: Option<&LockedSlot>,
    reporter: Reporter,
) -> Result<bool> {
    let scratch = held.map_or_else(|| PrivateDir::temporary(&context.env.temporary_dir()), LockedSlot::stage)?;
    let mut built = current.built();
    if held.is_some() && !plan.probes.is_empty() {
        let copy = built.copy(&scratch.path().join("generation"), &plan.env)?;
        built = copy.ok_or_else(|| Code::Drift.because("it changed while it was verified").hint("run this again"))?;
    }
    fitness(context, plan, true, scratch.path(), reporter)?.check(plan, &built, &plan.probes)
}
