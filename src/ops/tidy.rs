//! The last step of `install`: removes denied previous versions, and with `--prune` everything that is not pinned.

use super::{Context, Status, ToolReport, undo};
use crate::{
    bindir::{BinDir, LockedSlot},
    manifest::{Origin, PinSet},
    model::{Code, Reporter, Result, ToolName, comma_list},
};

#[derive(Clone, Copy)]
pub(super) struct RemovalOptions {
    pub prune: bool,
    pub dry_run: bool,
}

/// Adds a report for each tool that it removes, or fails to remove.
pub(super) fn remove_unwanted<Detail>(
    context: &Context,
    pins: &PinSet,
    bin: &BinDir,
    options: RemovalOptions,
    reports: &mut Vec<ToolReport<Detail>>,
) -> Result<()> {
    // A failed install changes nothing, so the version that a user may want to return to must stay.
    let may_prune = options.prune && reports.iter().all(|report| report.error.is_none());
    if options.prune && !may_prune {
        context.reporter.warn("nothing was pruned, because a tool failed to install");
    }

    let installed = match bin.installed() {
        Ok(installed) => installed,
        // The tools are in place, and nothing more was asked for.
        Err(error) if !options.prune => {
            context.reporter.warn(format!("not tidied up: {error}"));
            return Ok(());
        }
        Err(error) => return Err(error.into()),
    };

    let mut unpinned = Vec::new();
    for tool in installed {
        let is_pinned = pins.find(&tool).is_some();
        if !is_pinned {
            unpinned.push(tool.clone());
        }
        if !may_prune && !pins.denies_some_version_of(&tool) {
            continue;
        }
        let result = if may_prune && !is_pinned {
            remove_tool(context, bin, &tool, options.dry_run).map(|report| reports.push(report))
        } else {
            let reporter = context.reporter.about(tool.as_str());
            if reports.iter().all(|report| report.name != tool) {
                warn_if_denied(pins, bin, &tool, reporter);
            }
            remove_previous_version(pins, bin, &tool, RemovalOptions { prune: may_prune, ..options }, reporter)
        };
        if let Err(error) = result {
            let error = bin.slot(&tool).explain_foreign_owner(error);
            match reports.iter_mut().find(|report| report.name == tool) {
                Some(report) => report.error = report.error.take().or(Some(error)),
                None => reports.push(ToolReport::new(&tool, None, Status::Failed).with_error(error)),
            }
        }
    }

    if !options.prune && !unpinned.is_empty() && *pins.origin() != Origin::Catalog {
        let tools = comma_list(&unpinned);
        context
            .reporter
            .note(format!("installed, but not in the manifest: {tools}; `hatpin install --prune` removes them"));
    }
    Ok(())
}

/// `--prune` compares with a manifest. Against the catalog it would remove every other tool on the machine.
pub fn require_manifest_for_pruning(pins: &PinSet) -> Result<()> {
    if *pins.origin() != Origin::Catalog {
        return Ok(());
    }
    Err(Code::Usage
        .because("--prune needs a manifest, and the built-in catalog is not one")
        .hint("pass --manifest FILE, or name what to remove with `hatpin uninstall`"))
}

fn remove_tool<Detail>(context: &Context, bin: &BinDir, tool: &ToolName, dry_run: bool) -> Result<ToolReport<Detail>> {
    if dry_run {
        return Ok(undo::removal_report(tool, bin.slot(tool).current()?.as_ref()));
    }
    undo::uninstall_slot(context, &LockedSlot::take(bin.slot(tool), context.reporter.about(tool.as_str()))?)
}

/// For a tool that this install does not replace, and would otherwise not mention.
fn warn_if_denied(pins: &PinSet, bin: &BinDir, tool: &ToolName, reporter: Reporter) {
    if let Ok(Some(version)) = bin.slot(tool).current_version()
        && pins.denial(tool, &version).is_some()
    {
        reporter.warn(format!("the installed version, {version}, is denied; `hatpin uninstall {tool}` removes it"));
    }
}

fn remove_previous_version(
    pins: &PinSet,
    bin: &BinDir,
    tool: &ToolName,
    options: RemovalOptions,
    reporter: Reporter,
) -> Result<()> {
    let Some(version) = bin.slot(tool).previous_version()? else {
        return Ok(());
    };
    let is_denied = pins.denial(tool, &version).is_some();
    if !is_denied && !options.prune {
        return Ok(());
    }
    if !options.dry_run {
        LockedSlot::take(bin.slot(tool), reporter)?.remove_previous()?;
    }
    let verb = if options.dry_run { "would remove" } else { "removed" };
    reporter
        .note(format!("{verb} the previous version, {version}{}", if is_denied { ", which is denied" } else { "" }));
    Ok(())
}
