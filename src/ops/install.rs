//! `install`: makes the bin directory match the pins.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    Context, Status, ToolReport,
    stage::{Probing, Stage, has_lost_its_runtime, require_runtime},
    state::InstallState,
    tidy::{self, RemovalOptions},
};
use crate::{
    bindir::{BinDir, LockedSlot, OverwritePolicy, commands_to_displace},
    build::BuiltTree,
    manifest::PinSet,
    model::{Code, Os, Platform, Reporter, Result, comma_list, windows},
    plan::{Plan, PlannedTool},
    store::{CheckDepth, Generation},
    sys::{self, interrupt},
};

#[derive(Clone, Copy, Default)]
pub struct InstallOptions {
    pub force: bool,
    pub dry_run: bool,
    /// Also remove the tools that are not pinned, and all previous versions.
    pub prune: bool,
}

/// What a dry run would download.
#[derive(Serialize)]
pub struct DryRunDetails {
    sources: Vec<String>,
}

pub fn install(
    context: &Context,
    pins: &PinSet,
    planned: &[PlannedTool],
    bin: &BinDir,
    options: InstallOptions,
) -> Result<Vec<ToolReport<DryRunDetails>>> {
    let machine = context.target_filter.machine()?;
    let is_for_host = sys::host()?.is_same_kind(machine);
    if !is_for_host {
        allow_other_machine(context, bin, machine, options.force)?;
    }
    if !options.dry_run {
        finish_earlier_removals(bin, planned, context.reporter);
    }

    // A command may move between two pinned tools, or to a pinned tool from one that is about to be pruned.
    let mut siblings: BTreeSet<_> = pins.pins().iter().map(|pin| pin.name.clone()).collect();
    if options.prune {
        siblings.extend(bin.installed()?);
    }
    let overwrite = OverwritePolicy { force: options.force, siblings };

    let installer = Installer { context, bin, overwrite: &overwrite, dry_run: options.dry_run };
    let mut reports = context.each_slowest_first(planned, |planned, reporter| {
        let report = ToolReport::attempt(planned, |plan| {
            Ok(installer.install(plan, reporter)?.launched_from(Some(bin), planned.pin, plan))
        });
        report.note_license_terms(planned.pin, reporter);
        report
    });
    if planned.is_empty() && !options.prune {
        context.reporter.warn("nothing to install: name an optional tool, or pass --all");
    }

    if !is_for_host {
        // This machine's PATH says nothing about the other one's.
        for report in &mut reports {
            report.shadowed = false;
            report.shadowed_by.clear();
        }
    } else if reports.iter().any(|report| report.status == Status::Installed) && !bin.is_on_path(context.env) {
        context.reporter.note(not_on_path_message(bin));
    }

    let removal = RemovalOptions { prune: options.prune, dry_run: options.dry_run };
    tidy::remove_unwanted(context, pins, bin, removal, &mut reports)?;
    Ok(reports)
}

fn not_on_path_message(bin: &BinDir) -> String {
    let mut message = format!("{} is not on PATH", bin.path().display());
    if cfg!(windows) {
        message += "; to add it, run this in PowerShell and open a new terminal:\n  ";
        message += &windows::path_command(bin.path());
    }
    message
}

/// Tools for another machine may be staged, but only in a directory that is named and holds nothing else.
fn allow_other_machine(context: &Context, bin: &BinDir, machine: Platform, force: bool) -> Result<()> {
    if (machine.os == Os::Windows) != cfg!(windows) {
        return Err(Code::Usage
            .because("Windows's commands are made only on Windows, and no others there")
            .hint("run `hatpin fetch` for that target here, and `hatpin install --offline` there"));
    }
    if context.bin_dir.is_none() {
        return Err(Code::Usage
            .because(format!("tools for {machine} do not belong on this machine's PATH"))
            .hint("pass --bin-dir with a directory to stage them in"));
    }

    let mut for_other_targets = Vec::new();
    for tool in bin.tools()? {
        if let Some(current) = bin.slot(&tool).current()?
            && current.receipt.target.rank(machine).is_none()
        {
            for_other_targets.push(tool);
        }
    }
    if for_other_targets.is_empty() || force {
        return Ok(());
    }
    let tools = comma_list(for_other_targets);
    Err(Code::Usage
        .because(format!("{} holds tools for a target other than {machine}: {tools}", bin.path().display()))
        .hint("choose another --bin-dir, or pass --force"))
}

/// A version that was still running when its tool was uninstalled stays on disk. No run for that tool may ever follow, so
/// every install removes such versions. Taking a slot's lock does the removal.
fn finish_earlier_removals(bin: &BinDir, planned: &[PlannedTool], reporter: Reporter) {
    let planned_tools: BTreeSet<_> = planned.iter().map(|planned| planned.pin.name).collect();
    let remove = || -> Result<()> {
        for tool in bin.tools()? {
            let slot = bin.slot(&tool);
            if !planned_tools.contains(&tool) && slot.has_leftovers()? && slot.is_writable() {
                LockedSlot::try_take(slot, reporter.about(tool.as_str()))?;
            }
        }
        bin.remove_unused_runtimes(reporter)
    };
    if let Err(error) = remove() {
        reporter.detail(format!("not tidied up: {error}"));
    }
}

/// Installs one tool at a time into a bin directory.
pub(super) struct Installer<'a> {
    pub context: &'a Context<'a>,
    pub bin: &'a BinDir,
    pub overwrite: &'a OverwritePolicy,
    pub dry_run: bool,
}

impl Installer<'_> {
    pub fn install(&self, plan: &Plan, reporter: Reporter) -> Result<ToolReport<DryRunDetails>> {
        interrupt::check()?;
        let (bin, env) = (self.bin, self.context.env);
        let slot = bin.slot(&plan.tool);

        // If there is nothing to do, no lock is taken, so this also works in a read-only directory.
        let state = InstallState::of(&slot, plan, CheckDepth::Quick, env)?;
        if state.status() == Status::Current && !self.overwrite.force {
            let can_clean_up = slot.has_leftovers()? && slot.is_writable();
            if !can_clean_up {
                return Ok(state.report(plan, bin, env));
            }
        }

        // The build and the switch check these again. Failing now saves a download.
        require_runtime(self.context, plan)?;
        commands_to_displace(&slot, &plan.commands(), self.overwrite)?;

        if self.dry_run {
            let sources = plan.alternatives().iter().map(|choice| choice.download.source.to_string()).collect();
            let commands = plan.commands().iter().map(|command| bin.command(command).display().to_string()).collect();
            return Ok(ToolReport { commands, ..state.report(plan, bin, env) }.with(DryRunDetails { sources }));
        }
        self.install_under_lock(plan, reporter).map_err(|error| slot.explain_foreign_owner(error))
    }

    fn install_under_lock(&self, plan: &Plan, reporter: Reporter) -> Result<ToolReport<DryRunDetails>> {
        let (bin, env, force) = (self.bin, self.context.env, self.overwrite.force);
        let slot = LockedSlot::take(bin.slot(&plan.tool), reporter)?;

        // Another run may have done the work while this one waited for the lock.
        let state = InstallState::of(&slot, plan, CheckDepth::Quick, env)?;
        let status = match state.status() {
            Status::Current if !force => Status::Current,
            Status::Drifted => Status::Repaired,
            _ => Status::Installed,
        };
        let drift = state.drift();

        let mut probed = false;
        let installed = match state.current {
            // The files are right, so at most the links of the commands need repair.
            Some(current) if state.as_planned && state.file_drift.is_empty() && !force => {
                slot.switch_to(current, self.overwrite)?
            }
            _ => {
                let staging = slot.stage()?;
                let stage = Stage { context: self.context, plan, dir: staging.path(), reporter };
                let next = self.next_generation(&slot, &stage)?;
                probed = stage.check_and_sync(&next, Probing::Run)?;
                slot.switch_to(next, self.overwrite)?
            }
        };
        let report = ToolReport::of_receipt(&installed.receipt, status).installed_in(bin, &installed.receipt, env);
        Ok(ToolReport { probed, drift, ..report })
    }

    /// Gets the plan's files from the cheapest place that has them. `--force` always unpacks the download.
    fn next_generation(&self, slot: &LockedSlot, stage: &Stage) -> Result<Generation> {
        let installed: Vec<_> = slot.current()?.into_iter().chain(slot.previous()?).collect();
        if !self.overwrite.force {
            if let Some(previous) = self.previous_version_if_pinned(slot, stage.plan)? {
                return Ok(previous);
            }
            if let Some(copy) = copy_with_new_variables(&installed, stage)? {
                return Generation::seal(stage.plan, copy);
            }
            if let Some(copy) = stage.copy_vouched_entry()? {
                return Generation::seal(stage.plan, copy);
            }
        }
        Generation::seal(stage.plan, stage.build(&installed)?)
    }

    /// After a rollback, or when a pin moves back, the pinned version is still on disk.
    fn previous_version_if_pinned(&self, slot: &LockedSlot, plan: &Plan) -> Result<Option<Generation>> {
        let Some(previous) = slot.previous()? else {
            return Ok(None);
        };
        let is_usable = previous.receipt.matches_plan(plan)
            && !has_lost_its_runtime(self.context, plan, &previous)?
            && previous.drift(CheckDepth::Hash)?.is_empty();
        Ok(if is_usable { Some(previous) } else { None })
    }
}

/// If only the pin's `env` has changed, an installed generation already has the right files.
fn copy_with_new_variables(installed: &[Generation], stage: &Stage) -> Result<Option<BuiltTree>> {
    for generation in installed {
        if generation.receipt.env != stage.plan.env
            && let Some(copy) = stage.copy(generation)?
        {
            return Ok(Some(copy));
        }
    }
    Ok(None)
}
