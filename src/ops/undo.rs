//! `rollback` and `uninstall`. Both go by the receipts, so they need neither a manifest nor the network.

use super::{Context, Status, ToolReport};
use crate::{
    bindir::{BinDir, LockedSlot, OverwritePolicy},
    manifest::PinSet,
    model::{Code, Reporter, Result, ToolName, comma_list},
    store::{CheckDepth, Generation},
    sys::files,
};

pub fn rollback(context: &Context, bin: &BinDir, tool: &ToolName, force: bool) -> Vec<ToolReport> {
    // A rollback is an emergency tool, so a manifest that is broken must not stop it.
    let pins = context.read_personal_pins().inspect_err(|error| {
        context.reporter.warn(format!("`deny` is not checked, because the manifest cannot be read: {error}"));
    });
    for_each_installed(context, bin, std::slice::from_ref(tool), |slot| {
        let previous = intact_previous_version(slot, pins.as_ref().ok())?;
        let current = slot.switch_to(previous, &OverwritePolicy { force, ..OverwritePolicy::default() })?;
        Ok(ToolReport::of_receipt(&current.receipt, Status::Installed).installed_in(bin, &current.receipt, context.env))
    })
}

fn intact_previous_version(slot: &LockedSlot, pins: Option<&PinSet>) -> Result<Generation> {
    let hint = "to get another version, pin it and run `hatpin install`";
    let Some(previous) = slot.previous()? else {
        return Err(Code::NoPrevious.because("there is no previous version").hint(hint));
    };
    let receipt = &previous.receipt;
    if let Some(pins) = pins
        && let Some(denial) = pins.denial_with_runtime(slot.tool, &receipt.version, receipt.runtime.as_ref())
    {
        return Err(denial.hint(hint));
    }
    let drift = previous.drift(CheckDepth::Hash)?;
    if !drift.is_empty() {
        let message =
            format!("the previous version, {}, was altered ({})", previous.receipt.version, comma_list(drift));
        return Err(Code::NoPrevious.because(message).hint(hint));
    }
    Ok(previous)
}

pub fn uninstall(context: &Context, bin: &BinDir, tools: &[ToolName]) -> Vec<ToolReport> {
    for_each_installed(context, bin, tools, |slot| uninstall_slot(context, slot))
}

pub(super) fn uninstall_slot<Detail>(context: &Context, slot: &LockedSlot) -> Result<ToolReport<Detail>> {
    let current = slot.current()?;
    if let Some(current) = &current {
        for drift in slot.command_drift(current)? {
            // A command that has moved to another of hatpin's tools is no surprise.
            if files::is_present(&drift.path)? && !BinDir::is_command_link(&drift.path)? {
                let path = drift.path.display();
                context.reporter.warn(format!("leaving {path}: something else has replaced hatpin's link"));
            }
        }
    }
    slot.uninstall()?;
    Ok(removal_report(slot.tool, current.as_ref()))
}

pub(super) fn removal_report<Detail>(tool: &ToolName, removed: Option<&Generation>) -> ToolReport<Detail> {
    match removed {
        Some(generation) => ToolReport::of_receipt(&generation.receipt, Status::Removed),
        None => ToolReport::new(tool, None, Status::Removed),
    }
}

/// Calls `change` with each tool's slot locked. A failure is reported as that tool's alone.
fn for_each_installed(
    context: &Context,
    bin: &BinDir,
    tools: &[ToolName],
    change: impl Fn(&LockedSlot) -> Result<ToolReport> + Sync,
) -> Vec<ToolReport> {
    let attempt = |tool: &ToolName, reporter: Reporter| {
        if !bin.slot(tool).exists()? {
            let installed = comma_list(bin.installed()?);
            return Err(Code::NotInstalled
                .because(format!("it is not installed in {}", bin.path().display()))
                .hint(format!("installed there: {installed}; --bin-dir chooses another directory")));
        }
        change(&LockedSlot::take(bin.slot(tool), reporter)?)
    };
    context.each(tools, ToolName::to_string, |tool, reporter| match attempt(tool, reporter) {
        Ok(report) => report,
        Err(error) => {
            ToolReport::new(tool, None, Status::Failed).with_error(bin.slot(tool).explain_foreign_owner(error))
        }
    })
}
