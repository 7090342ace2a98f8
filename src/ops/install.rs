//! Makes the bin directory match the pins.

use std::{collections::BTreeSet, path::Path};

use serde::Serialize;

use super::{Context, Status, ToolReport, kept, state::InstallState};
use crate::{
    acquire::{Acquirer, CacheMode},
    bindir::{BinDir, LockedSlot, OverwritePolicy, in_the_way},
    build::{
        self, BuildCheck, BuiltTree,
        runtime::{self, RuntimeLocation},
    },
    manifest::{Manifest, Pin},
    model::{Code, Download, Expected, Os, Platform, Reporter, Result, Target, comma_list, windows},
    plan::{Alternative, Plan, PlannedTool},
    store::{CheckDepth, Generation},
    sys::{self, files, interrupt, os},
};

#[derive(Clone, Copy)]
pub struct InstallOptions {
    pub force: bool,
    pub dry_run: bool,
}

/// What a dry run would download.
#[derive(Serialize)]
pub struct Intended {
    sources: Vec<String>,
}

pub fn install(
    context: &Context,
    manifest: &Manifest,
    planned: &[PlannedTool],
    bin: &BinDir,
    options: InstallOptions,
) -> Result<Vec<ToolReport<Intended>>> {
    let machine = context.target_filter.machine()?;
    let is_for_host = sys::host()?.is_same_kind(machine);
    if !is_for_host {
        allow_other_machine(context, bin, machine, options.force)?;
    }
    if !options.dry_run {
        sweep_the_others(bin, planned, context.reporter);
    }
    let overwrite =
        OverwritePolicy { force: options.force, siblings: manifest.pins().map(|pin| pin.name.clone()).collect() };
    let purpose = if options.dry_run { Purpose::DryRun } else { Purpose::Install };
    let installer = Installer { context, bin, overwrite: &overwrite, purpose };
    let mut reports = context.each_slowest_first(planned, |planned, reporter| {
        let report = ToolReport::attempt(planned, |plan| {
            Ok(installer.install(plan, reporter)?.launched_from(Some(bin), planned.pin, plan))
        });
        note_terms(planned.pin, &report, reporter);
        report
    });

    if planned.is_empty() {
        context.reporter.warn("nothing to install: name an optional tool, or pass --all");
    }
    if !is_for_host {
        // This machine's PATH says nothing about the other one's.
        reports.iter_mut().for_each(|report| (report.shadowed, report.shadowed_by) = (false, Vec::new()));
    } else if reports.iter().any(|report| report.status == Status::Installed) && !bin.is_on_path(context.env) {
        let advice = cfg!(windows).then(|| {
            format!(
                "; to add it, run this in PowerShell and open a new terminal:\n  {}",
                windows::path_command(bin.path())
            )
        });
        context.reporter.step(format!("{} is not on PATH{}", bin.path().display(), advice.unwrap_or_default()));
    }
    Ok(reports)
}

/// hatpin never prompts, so this is where the user learns that a tool has terms of its own.
pub(super) fn note_terms<Detail>(pin: Pin, report: &ToolReport<Detail>, reporter: Reporter) {
    let is_proprietary =
        pin.tool.license.as_ref().is_some_and(|license| license.to_lowercase().contains("proprietary"));
    if is_proprietary && report.status == Status::Installed {
        let homepage = pin.tool.homepage.as_ref().map(|homepage| format!("; see {homepage}")).unwrap_or_default();
        reporter.note(format!("it is proprietary, and its makers' terms apply{homepage}"));
    }
}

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
    let mut others = Vec::new();
    for tool in bin.tools()? {
        let current = bin.slot(&tool).current()?;
        others.extend(current.filter(|current| current.receipt.target.rank(machine).is_none()).map(|_| tool));
    }
    if others.is_empty() || force {
        return Ok(());
    }
    Err(Code::Usage
        .because(format!(
            "{} holds tools for a target other than {machine}: {}",
            bin.path().display(),
            comma_list(others)
        ))
        .hint("choose another --bin-dir, or pass --force"))
}

/// A version that was still running when its tool was uninstalled has no other run to remove it.
fn sweep_the_others(bin: &BinDir, planned: &[PlannedTool], reporter: Reporter) {
    let ours: BTreeSet<_> = planned.iter().map(|planned| planned.pin.name).collect();
    let sweep = || -> Result<()> {
        for tool in bin.tools()?.iter().filter(|tool| !ours.contains(tool)) {
            if bin.slot(tool).is_unsettled()? && bin.slot(tool).is_writable() {
                LockedSlot::try_take(bin.slot(tool), reporter.about(tool.as_str()))?;
            }
        }
        Ok(())
    };
    if let Err(error) = sweep() {
        reporter.detail(format!("not tidied up: {error}"));
    }
}

pub(super) struct Installer<'a> {
    pub context: &'a Context<'a>,
    pub bin: &'a BinDir,
    pub overwrite: &'a OverwritePolicy,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Install,
    DryRun,
    /// Into the cache, where a tree of this user's that differs only in its variables is believed.
    Run,
    /// The same, for any target and with no probe.
    Unpack,
}

impl Installer<'_> {
    pub fn install(&self, plan: &Plan, reporter: Reporter) -> Result<ToolReport<Intended>> {
        interrupt::check()?;
        let (Self { bin, overwrite, .. }, env) = (self, self.context.env);
        let slot = bin.slot(&plan.tool);
        let state = InstallState::of(&slot, plan, CheckDepth::Quick, env)?;
        if state.status() == Status::Current && !overwrite.force && !(slot.is_unsettled()? && slot.is_writable()) {
            return Ok(state.report(plan, bin, env));
        }
        // Found now, these save a download. The build and the switch look again.
        plan.locked().map(|locked| runtime::choose(plan, locked, env)).transpose()?;
        in_the_way(&slot, &plan.commands(), overwrite)?;
        if self.purpose == Purpose::DryRun {
            let sources = plan.alternatives().iter().map(|choice| choice.download.source.to_string()).collect();
            let commands = plan.commands().iter().map(|command| bin.command(command).display().to_string()).collect();
            return Ok(ToolReport { commands, ..state.report(plan, bin, env) }.with(Intended { sources }));
        }
        self.change(plan, reporter).map_err(|error| slot.name_the_owner(error))
    }

    fn change(&self, plan: &Plan, reporter: Reporter) -> Result<ToolReport<Intended>> {
        let (Self { bin, overwrite, .. }, env) = (self, self.context.env);
        let slot = LockedSlot::take(bin.slot(&plan.tool), reporter)?;
        // Another run may have done the work while we waited.
        let state = InstallState::of(&slot, plan, CheckDepth::Quick, env)?;
        let status = match state.status() {
            Status::Current if !overwrite.force => Status::Current,
            Status::Drifted => Status::Repaired,
            _ => Status::Installed,
        };
        let drift = [&state.command_drift[..], &state.file_drift].concat();
        let has_sound_files = state.as_planned && state.file_drift.is_empty() && !overwrite.force;
        let (installed, probed) = match state.current.filter(|_| has_sound_files) {
            Some(current) => (slot.switch_to(current, overwrite)?, false),
            None => self.replace(&slot, plan, reporter)?,
        };
        Ok(ToolReport {
            probed,
            drift,
            ..ToolReport::of_receipt(&installed.receipt, status).installed_in(bin, &installed.receipt, env)
        })
    }

    /// Stages, probes and switches in. Returns the new generation, and whether it was probed.
    fn replace(&self, slot: &LockedSlot, plan: &Plan, reporter: Reporter) -> Result<(Generation, bool)> {
        let staging = slot.stage()?;
        let next = match slot.previous()? {
            // After a rollback the pinned version is still on disk.
            Some(kept) if kept.receipt.env == plan.env && self.can_serve(&kept, plan, CheckDepth::Hash)? => kept,
            previous => {
                let dir = staging.path().join("generation");
                let mut kept = Vec::from_iter(slot.current()?.into_iter().chain(previous));
                if self.purpose != Purpose::Install {
                    for twin in kept::others(self.context, plan, self.bin)? {
                        if files::if_present(files::foreign_owner(twin.path()))? == Some(None) {
                            kept.extend(twin.slot(&plan.tool).current()?);
                        }
                    }
                }
                let acquirer = self.acquirer_for(plan, &kept, reporter)?;
                let built = match self.copy(kept, plan, &dir, reporter)? {
                    Some(copy) => copy,
                    None => build::build(plan, &acquirer, &dir, reporter)?.0,
                };
                Generation::seal(plan, built)?
            }
        };
        let fitness = fitness(self.context, plan, self.purpose != Purpose::Unpack, staging.path(), reporter)?;
        // The sync mostly waits for the disk, so it goes beside the probe where it can.
        let check = || fitness.check(plan, &next.built(), &plan.probes);
        let (synced, probed) =
            if os::CAN_SYNC_WHAT_RUNS { sys::both(|| next.sync(), check)? } else { (next.sync(), check()) };
        let probed = probed?;
        synced?;
        if probed {
            next.undo_probe()?;
        }
        interrupt::check()?;
        Ok((slot.switch_to(next, self.overwrite)?, probed))
    }

    /// After an edit of `version` alone, a shared cache would serve the old bytes. Only the source can tell.
    fn acquirer_for(&self, plan: &Plan, kept: &[Generation], reporter: Reporter) -> Result<Acquirer<'_>> {
        let (usual, digests) = (self.context.acquirer, plan.digests());
        let mut receipts = kept.iter().map(|kept| &kept.receipt);
        let Some(old) = receipts.find(|old| old.version != plan.version && digests.contains(&old.sha256)) else {
            return Ok(usual);
        };
        reporter
            .warn(format!("{} has the digest of {}, so only its own source is believed", plan.version, old.version));
        for Alternative { download, .. } in plan.alternatives() {
            let as_override =
                Download { expected: Expected::AnyOf(download.expected.digests().into()), ..download.clone() };
            if usual.cache_mode.cache().map(|cache| cache.find(&as_override)).transpose()?.flatten().is_some() {
                return Ok(Acquirer { shared: &[], ..usual });
            }
        }
        Ok(Acquirer { shared: &[], cache_mode: CacheMode::Off("its source has not vouched for that digest"), ..usual })
    }

    /// The files may be here already: where only `env` has changed, or in the cache.
    fn copy(&self, kept: Vec<Generation>, plan: &Plan, dir: &Path, reporter: Reporter) -> Result<Option<BuiltTree>> {
        for kept in kept.iter().filter(|kept| kept.receipt.env != plan.env) {
            if self.can_serve(kept, plan, CheckDepth::Quick)?
                && let Some(copy) = kept.built().copy(dir, &plan.env)?
            {
                return Ok(Some(copy));
            }
        }
        if self.overwrite.force { Ok(None) } else { kept::vouched_copy(self.context, plan, self.bin, dir, reporter) }
    }

    fn can_serve(&self, kept: &Generation, plan: &Plan, depth: CheckDepth) -> Result<bool> {
        Ok(!self.overwrite.force
            && kept.receipt.has_tree_for(plan)
            && !matches!(
                runtime::locate(plan, kept.receipt.runtime.as_ref(), self.context.env)?,
                RuntimeLocation::Lost(_)
            )
            && kept.drift(depth)?.is_empty())
    }
}

/// The check of a tree for the machine that `--target` names or, if it is not to run, for its own.
pub(super) fn fitness<'a>(
    context: &'a Context,
    plan: &Plan,
    may_run: bool,
    scratch: &'a Path,
    reporter: Reporter<'a>,
) -> Result<BuildCheck<'a>> {
    let machine = match plan.target {
        Target::Only(machine) if plan.locked().is_some() || !may_run => Some(machine),
        _ => may_run.then(|| context.target_filter.machine()).transpose()?,
    };
    Ok(BuildCheck { env: context.env, probe_timeout: context.probe_timeout, machine, may_run, scratch, reporter })
}
