//! `verify`: hashes every file again, and compares it with the pins.

use super::{
    Context, Status, ToolReport,
    lookup::{self, FoundTool},
    stage::{Probing, Stage},
    state::InstallState,
};
use crate::{
    bindir::{BinDir, LockedSlot, Slot},
    build::TREE,
    manifest::{Pin, PinSet, Selection},
    model::{Code, Error, Reporter, Result},
    plan::{Plan, PlannedTool},
    store::{CheckDepth, Generation},
    sys::files::PrivateDir,
};

/// Verifies the bin directory.
pub fn verify(
    context: &Context,
    pins: &PinSet,
    selection: &Selection,
    bin: &BinDir,
    probe: bool,
) -> Result<Vec<ToolReport>> {
    let is_everything = selection.names.is_empty();
    let mut selected = pins.select(selection)?;
    if is_everything && !selection.all {
        // An optional tool need not be installed, but if it is, it must be right.
        selected.clear();
        for pin in pins.pins() {
            if !pin.tool.optional || bin.slot(pin.name).is_installed()? {
                selected.push(pin);
            }
        }
    }

    let mut reports = context.each(&context.plan(pins, &selected)?, PlannedTool::name, |planned, reporter| {
        ToolReport::attempt(planned, |plan| verify_installed(context, pins, bin, plan, probe, reporter))
    });
    if is_everything {
        for tool in bin.installed()? {
            if pins.find(&tool).is_none()
                && let Some(error) = denied_on_disk(pins, &bin.slot(&tool))?
            {
                let version = bin.slot(&tool).current_version()?;
                let error = error.hint(format!("run `hatpin uninstall {tool}`"));
                reports.push(ToolReport::new(&tool, version.as_ref(), Status::Drifted).with_error(error));
            }
        }
    }
    Ok(reports)
}

fn verify_installed(
    context: &Context,
    pins: &PinSet,
    bin: &BinDir,
    plan: &Plan,
    probe: bool,
    reporter: Reporter,
) -> Result<ToolReport> {
    let (name, env) = (&plan.tool, context.env);
    let slot = bin.slot(name);
    // A probe may write into the tool's files. Where it could, it gets a copy, which needs the slot's lock.
    let locked = if probe && slot.is_writable() { Some(LockedSlot::take(bin.slot(name), reporter)?) } else { None };
    let state = InstallState::of(&slot, plan, CheckDepth::Hash, env)?;
    let mut report = state.report(plan, bin, env);

    if let Some(error) = denied_on_disk(pins, &slot)? {
        if report.status == Status::Current {
            report.status = Status::Drifted;
        }
        return Ok(report.with_error(error.hint(format!("run `hatpin install {name}`, which removes it"))));
    }
    if let (Some(current), Status::Current) = (&state.current, report.status) {
        report.probed = probe && probe_installed(context, plan, current, locked.as_ref(), reporter)?;
        return Ok(report);
    }

    let hint = if report.status == Status::Missing
        && lookup::search_cache(context, plan).is_ok_and(|search| search.intact().is_some())
    {
        format!(
            "`hatpin run` has it ready, and `hatpin verify --cached` checks that copy; to install it, run `hatpin install {name}`"
        )
    } else if report.status == Status::Drifted
        && InstallState::of(&slot, plan, CheckDepth::Quick, env)?.file_drift != state.file_drift
    {
        // A plain install does not see an edit that has kept the file's size and time.
        format!("run `hatpin install --force {name}`")
    } else {
        format!("run `hatpin install {name}`")
    };
    Ok(report.with_error(Code::Drift.because(describe_problem(&state, plan, bin)).hint(hint)))
}

/// An error if the installed version or the previous one is denied.
fn denied_on_disk(pins: &PinSet, slot: &Slot) -> Result<Option<Error>> {
    for (role, version) in [("installed", slot.current_version()?), ("previous", slot.previous_version()?)] {
        if let Some(version) = version
            && let Some(denial) = pins.denial(slot.tool, &version)
        {
            let message = format!("the {role} version, {version}, is denied");
            return Ok(Some(Error { code: Code::Drift, message, ..denial }));
        }
    }
    Ok(None)
}

fn describe_problem(state: &InstallState, plan: &Plan, bin: &BinDir) -> String {
    let receipt = state.current.as_ref().map(|current| &current.receipt);
    match (receipt, state.status()) {
        (Some(receipt), Status::Outdated) if receipt.matches_files(plan) => {
            "it was installed with another `env`".to_owned()
        }
        (Some(receipt), Status::Outdated) if receipt.version == plan.version => {
            let kind = if receipt.overridden { "an override" } else { "a pin" };
            let (target, sha256) = (receipt.target, receipt.sha256);
            format!("it was installed from {kind} that differs from this one: {target}, SHA-256 {sha256}")
        }
        (Some(receipt), Status::Outdated) => format!("{} is installed, not {}", receipt.version, plan.version),
        (Some(receipt), _) if receipt.contradicts(plan) => "the install is not the pinned `tree`".to_owned(),
        (_, Status::Missing) => format!("it is not installed in {}", bin.path().display()),
        _ => "the install differs from its receipt".to_owned(),
    }
}

fn probe_installed(
    context: &Context,
    plan: &Plan,
    current: &Generation,
    locked: Option<&LockedSlot>,
    reporter: Reporter,
) -> Result<bool> {
    let scratch = match locked {
        Some(slot) => slot.stage()?,
        None => PrivateDir::temporary(&context.env.temporary_dir())?,
    };
    let stage = Stage { context, plan, dir: scratch.path(), reporter };
    if locked.is_some() { probe_copy(&stage, current) } else { stage.check(&current.built(), Probing::Run) }
}

fn probe_copy(stage: &Stage, generation: &Generation) -> Result<bool> {
    if stage.plan.probes.is_empty() {
        return stage.check(&generation.built(), Probing::Run);
    }
    match stage.copy(generation)? {
        Some(copy) => stage.check(&copy, Probing::Run),
        None => Err(Code::Drift.because("it changed while it was verified").hint("run this again")),
    }
}

/// Verifies the files that `run` would use.
pub fn verify_cached(context: &Context, pins: &PinSet, selection: &Selection, probe: bool) -> Result<Vec<ToolReport>> {
    let mut selected = pins.select(selection)?;
    let is_required = |pin: Pin| selection.all || !selection.names.is_empty() || !pin.tool.optional;
    if selection.names.is_empty() && !selection.all {
        // An optional tool need not be cached, but if it is, it must be right.
        selected = pins.pins();
        selected.retain(|pin| pin.manifest.origin.path().is_some());
    }

    let planned = context.plan(pins, &selected)?;
    let reports = context.each(&planned, PlannedTool::name, |planned, reporter| {
        ToolReport::attempt(planned, |plan| verify_ready(context, plan, probe, reporter))
    });
    let mut relevant = Vec::new();
    for (planned, report) in planned.iter().zip(reports) {
        let is_absent = report.status == Status::Missing || planned.plan.is_err();
        if is_required(planned.pin) || !is_absent {
            relevant.push(report);
        }
    }
    Ok(relevant)
}

fn verify_ready(context: &Context, plan: &Plan, probe: bool, reporter: Reporter) -> Result<ToolReport> {
    let name = &plan.tool;
    let repair_hint = format!("run `hatpin env {name}`, or the tool itself, to get a new copy");
    let drifted = |drift, hint: String| {
        let error = Code::Drift.because("the files that `run` would use differ from their receipt").hint(hint);
        Ok(ToolReport { drift, ..ToolReport::of_plan(plan, Status::Drifted) }.with_error(error))
    };

    let Some(FoundTool { generation, entry, lease: _lease, .. }) = lookup::find(context, plan)? else {
        if let Some(damaged) = lookup::search_cache(context, plan)?.damaged.pop() {
            return drifted(damaged.drift, repair_hint);
        }
        let error =
            Code::Drift.because("it is not in the tool cache").hint(format!("run `hatpin fetch --unpack {name}`"));
        return Ok(ToolReport::of_plan(plan, Status::Missing).with_error(error));
    };

    let drift = generation.drift(CheckDepth::Hash)?;
    match &entry {
        _ if drift.is_empty() => {}
        Some(entry) => {
            // The quick check at each start cannot see this damage.
            entry.record_damage();
            return drifted(drift, repair_hint);
        }
        None => return drifted(drift, format!("it is in the bin directory: run `hatpin install --force {name}`")),
    }

    let mut report = ToolReport::of_receipt(&generation.receipt, Status::Current);
    report.path = Some(generation.dir.join(TREE).display().to_string());
    if probe {
        let scratch = PrivateDir::temporary(&context.env.temporary_dir())?;
        report.probed = probe_copy(&Stage { context, plan, dir: scratch.path(), reporter }, &generation)?;
    }
    Ok(report)
}
