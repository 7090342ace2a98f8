//! Makes the bin directory match the pins.

use super::{
    Context, Report, Status, ToolReport,
    assemble::assemble,
    context::Planned,
    fitness,
    runtime::{self, Chosen, Whereabouts},
    state::{State, fulfils},
};
use crate::{
    archive::{self, Unpacked},
    bindir::{BinDir, Depth, Generation, LockedSlot, Receipt, Staging},
    manifest::{Plan, Selection},
    model::{Code, CommandName, Digest, Layout, Os, Platform, Reporter, Result, listed},
    probe,
    sys::{self, files, interrupt},
};

#[derive(Clone, Copy)]
pub struct Options {
    pub force: bool,
    pub dry_run: bool,
}

pub fn install(context: &Context, selection: &Selection, options: Options, report: &mut Report) -> Result<()> {
    let manifest = context.manifest(report)?;
    let machine = context.machine()?;
    let planned = context.plan(&manifest, &manifest.select(selection)?)?;
    let bin = BinDir::for_writing(context.settings.bin_dir.as_deref(), context.env)?;
    let is_for_host = probe::host()?.is_same_kind(machine);
    if !is_for_host {
        allow_other_machine(context, &bin, machine, options.force)?;
    }
    report.note_bin_dir(&bin);
    report.dry_run = options.dry_run;

    report.tools = context.each(&planned, Planned::name, |planned, reporter| {
        ToolReport::attempt(planned, |plan| install_tool(context, &bin, plan, options, reporter))
    });

    if planned.is_empty() {
        context.reporter.warn("nothing to install: name an optional tool, or pass --all");
    }
    if !is_for_host {
        // This machine's PATH says nothing about the other one's.
        for tool in &mut report.tools {
            (tool.shadowed, tool.shadowed_by) = (false, Vec::new());
        }
    } else if report.tools.iter().any(|tool| tool.status == Status::Installed) && !bin.is_on_path(context.env) {
        context.reporter.step(format!("{} is not on PATH", bin.path().display()));
    }
    Ok(())
}

fn allow_other_machine(context: &Context, bin: &BinDir, machine: Platform, force: bool) -> Result<()> {
    if machine.os == Os::Windows {
        return Err(Code::Usage
            .because("Windows targets cannot be installed yet")
            .hint("`hatpin fetch` can download them"));
    }
    if context.settings.bin_dir.is_none() {
        return Err(Code::Usage
            .because(format!("tools for {machine} do not belong on this machine's PATH"))
            .hint("pass --bin-dir with a directory to stage them in"));
    }
    let target_of = |tool| Some(bin.slot(tool).current().ok()??.receipt.target);
    let tools = bin.tools();
    let others: Vec<_> =
        tools.iter().filter(|tool| target_of(tool).is_some_and(|target| target.rank(machine).is_none())).collect();
    if others.is_empty() || force {
        return Ok(());
    }
    Err(Code::Usage
        .because(format!("{} holds tools for a target other than {machine}: {}", bin.path().display(), listed(others)))
        .hint("choose another --bin-dir, or pass --force"))
}

fn install_tool(
    context: &Context,
    bin: &BinDir,
    plan: &Plan,
    options: Options,
    reporter: Reporter,
) -> Result<ToolReport> {
    interrupt::check()?;
    let slot = bin.slot(plan.pin.name);
    let state = State::of(context, &slot, plan, Depth::Quick)?;
    if state.status() == Status::Current && !options.force && !slot.is_unsettled() {
        return Ok(state.report(plan, bin, context.env));
    }
    let runtime = runtime::choose(context, plan)?;
    // Found now, this saves a download. The switch looks again.
    let commands = plan.choices[0].layout.bin.as_ref().map(|bin| bin.keys().cloned().collect());
    let commands: Vec<CommandName> = commands.unwrap_or_else(|| vec![plan.pin.name.into()]);
    slot.in_the_way(&commands, options.force)?;
    if options.dry_run {
        let sources: Vec<_> = plan.choices.iter().map(|choice| choice.download.source.to_string()).collect();
        let paths = commands.iter().map(|command| bin.command(command).display().to_string()).collect();
        return Ok(ToolReport { commands: paths, ..state.report(plan, bin, context.env) }.with("sources", sources));
    }

    let slot = slot.lock(reporter)?;
    // Another run may have done the work while we waited.
    let state = State::of(context, &slot, plan, Depth::Quick)?;
    let status = match state.status() {
        Status::Current if !options.force => Status::Current,
        Status::Drifted => Status::Repaired,
        _ => Status::Installed,
    };
    let drift = [&state.command_drift[..], &state.file_drift].concat();
    let has_sound_files = state.as_planned && state.file_drift.is_empty() && !options.force;
    let (installed, probed) = match state.current.filter(|_| has_sound_files) {
        Some(current) => (slot.switch_to(current, false)?, false),
        None => replace(context, &slot, plan, runtime.as_ref(), options.force, reporter)?,
    };
    let report = ToolReport::of_receipt(&installed.receipt, status).with_commands(&installed.receipt, bin, context.env);
    Ok(ToolReport { probed, drift, ..report.with_runtime(&installed.receipt) })
}

/// Stages, probes and switches in. Returns the new generation, and whether it was probed.
fn replace(
    context: &Context,
    slot: &LockedSlot,
    plan: &Plan,
    runtime: Option<&Chosen>,
    force: bool,
    reporter: Reporter,
) -> Result<(Generation, bool)> {
    let staging = slot.stage()?;
    let next = match (slot.previous()?, runtime) {
        // After a rollback the pinned version is still on disk.
        (Some(kept), _) if !force && is_usable(context, &kept, plan)? => kept,
        (_, Some(runtime)) => assemble(context, &staging, plan, runtime, reporter)?,
        (_, None) => unpack(context, &staging, plan, reporter)?,
    };
    // Both mostly wait for the disk, so they go beside the probe.
    let settle = || sys::both(|| files::remove(&staging.workshop()), || next.sync());
    let ((cleared, synced), probed) =
        sys::both(settle, || fitness::check(context, plan, &next, staging.scratch(), reporter));
    let probed = probed?;
    cleared.and(synced)?;
    if probed {
        next.undo_probe()?;
    }
    interrupt::check()?;
    Ok((slot.switch_to(next, force)?, probed))
}

fn is_usable(context: &Context, kept: &Generation, plan: &Plan) -> Result<bool> {
    Ok(fulfils(&kept.receipt, plan)
        && !matches!(runtime::whereabouts(context, plan, &kept.receipt)?, Whereabouts::Lost(_))
        && kept.drift(Depth::Hash)?.is_empty())
}

fn unpack(context: &Context, staging: &Staging, plan: &Plan, reporter: Reporter) -> Result<Generation> {
    let tool = plan.pin.name;
    let alternatives: Vec<_> = plan.choices.iter().map(|choice| &choice.download).collect();
    let acquired = context.acquirer.acquire(&alternatives, reporter, &mut |index, bytes| {
        archive::unpack(bytes, &staging.fresh_tree()?, &plan.choices[index].layout, tool)
    })?;
    reporter.step(format!("verified SHA-256 {}", acquired.sha256));
    let layout = &plan.choices[acquired.index].layout;
    let unpacked = acquired.value.finish(layout, tool)?;
    staging.seal(receipt(plan, acquired.sha256, layout, unpacked))
}

pub(super) fn receipt(plan: &Plan, sha256: Digest, layout: &Layout, unpacked: Unpacked) -> Receipt {
    Receipt {
        format: Receipt::FORMAT,
        tool: plan.pin.name.clone(),
        version: plan.version.clone(),
        target: plan.target,
        overridden: plan.overridden,
        sha256,
        layout: layout.clone(),
        runtime: None,
        dependencies: None,
        commands: unpacked.commands,
        files: unpacked.tree,
    }
}
