//! `rollback` and `uninstall`. Both go by the receipts, and need neither manifest nor network.

use super::{Context, Status, ToolReport};
use crate::{
    bindir::{BinDir, LockedSlot, OverwritePolicy},
    model::{Code, Reporter, Result, ToolName, comma_list},
    store::CheckDepth,
    sys::files,
};

pub fn rollback(context: &Context, bin: &BinDir, tool: &ToolName, force: bool) -> Vec<ToolReport> {
    for_each_installed(context, bin, std::slice::from_ref(tool), |slot| {
        let hint = "to get another version, pin it and run `hatpin install`";
        let previous =
            slot.previous()?.ok_or_else(|| Code::NoPrevious.because("there is no previous version").hint(hint))?;
        let drift = previous.drift(CheckDepth::Hash)?;
        if !drift.is_empty() {
            let message =
                format!("the previous version, {}, was altered ({})", previous.receipt.version, comma_list(drift));
            return Err(Code::NoPrevious.because(message).hint(hint));
        }
        let current = slot.switch_to(previous, &OverwritePolicy { force, ..OverwritePolicy::default() })?;
        Ok(ToolReport::of_receipt(&current.receipt, Status::Installed).installed_in(bin, &current.receipt, context.env))
    })
}

pub fn uninstall(context: &Context, bin: &BinDir, tools: &[ToolName]) -> Vec<ToolReport> {
    for_each_installed(context, bin, tools, |slot| {
        let current = slot.current()?;
        for drift in current.as_ref().map(|current| slot.command_drift(current)).transpose()?.unwrap_or_default() {
            if files::is_present(&drift.path)? {
                context
                    .reporter
                    .warn(format!("leaving {}: something else has replaced hatpin's link", drift.path.display()));
            }
        }
        slot.uninstall()?;
        Ok(match current {
            Some(current) => ToolReport::of_receipt(&current.receipt, Status::Removed),
            None => ToolReport::new(slot.tool, None, Status::Removed),
        })
    })
}

fn for_each_installed(
    context: &Context,
    bin: &BinDir,
    tools: &[ToolName],
    change: impl Fn(&LockedSlot) -> Result<ToolReport> + Sync,
) -> Vec<ToolReport> {
    let attempt = |tool: &ToolName, reporter: Reporter| {
        if !bin.slot(tool).exists()? {
            return Err(Code::NotInstalled.because(format!("it is not installed in {}", bin.path().display())).hint(
                format!("installed there: {}; --bin-dir chooses another directory", comma_list(bin.installed()?)),
            ));
        }
        change(&LockedSlot::take(bin.slot(tool), reporter)?)
    };
    context.each(tools, ToolName::to_string, |tool, reporter| {
        let failed =
            |error| ToolReport::new(tool, None, Status::Failed).with_error(bin.slot(tool).name_the_owner(error));
        attempt(tool, reporter).unwrap_or_else(failed)
    })
}
