//! `rollback` and `uninstall`. Both go by the receipts, and need neither manifest nor network.

use super::{Context, Report, Status, ToolReport};
use crate::{
    bindir::{BinDir, Depth, LockedSlot},
    model::{Code, Reporter, Result, ToolName, listed},
};

pub fn rollback(context: &Context, tool: &ToolName, force: bool, report: &mut Report) -> Result<()> {
    for_each_installed(context, std::slice::from_ref(tool), report, |bin, slot| {
        let hint = "to get another version, pin it and run `hatpin install`";
        let previous =
            slot.previous()?.ok_or_else(|| Code::NoPrevious.because("there is no previous version").hint(hint))?;
        let drift = previous.drift(Depth::Hash)?;
        if !drift.is_empty() {
            let message =
                format!("the previous version, {}, was altered ({})", previous.receipt.version, listed(drift));
            return Err(Code::NoPrevious.because(message).hint(hint));
        }
        let current = slot.switch_to(previous, force)?;
        Ok(ToolReport::of_receipt(&current.receipt, Status::Installed).with_commands(
            &current.receipt,
            bin,
            context.env,
        ))
    })
}

pub fn uninstall(context: &Context, tools: &[ToolName], report: &mut Report) -> Result<()> {
    for_each_installed(context, tools, report, |_, slot| {
        let current = slot.current()?;
        let replaced =
            current.iter().flat_map(|current| slot.command_drift(current)).filter(|drift| drift.path.exists());
        for drift in replaced {
            context
                .reporter
                .warn(format!("leaving {}: something else has replaced hatpin's link", drift.path.display()));
        }
        slot.uninstall()?;
        Ok(match current {
            Some(current) => ToolReport::of_receipt(&current.receipt, Status::Removed),
            None => ToolReport::new(slot.tool(), None, Status::Removed),
        })
    })
}

fn for_each_installed(
    context: &Context,
    tools: &[ToolName],
    report: &mut Report,
    change: impl Fn(&BinDir, &LockedSlot) -> Result<ToolReport> + Sync,
) -> Result<()> {
    let bin = BinDir::for_reading(context.settings.bin_dir.as_deref(), context.env)?;
    report.note_bin_dir(&bin);
    let attempt = |tool: &ToolName, reporter: Reporter| {
        if !bin.slot(tool).exists() {
            return Err(Code::NotInstalled
                .because(format!("it is not installed in {}", bin.path().display()))
                .hint(format!("installed there: {}; --bin-dir chooses another directory", listed(bin.tools()))));
        }
        change(&bin, &bin.slot(tool).lock(reporter)?)
    };
    report.tools = context.each(tools, ToolName::to_string, |tool, reporter| {
        attempt(tool, reporter).unwrap_or_else(|error| ToolReport::new(tool, None, Status::Failed).with_error(error))
    });
    Ok(())
}
