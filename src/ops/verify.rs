//! Hashes what is installed again, and compares it with the pins.

use std::path::Path;

use super::{Context, Report, Status, ToolReport, context::Planned, fitness, state::State};
use crate::{
    bindir::{BinDir, Depth},
    manifest::{Plan, Selection},
    model::{Code, Reporter, Result},
};

pub fn verify(context: &Context, selection: &Selection, probe: bool, report: &mut Report) -> Result<()> {
    let manifest = context.manifest(report)?;
    context.machine()?;
    let bin = BinDir::for_reading(context.settings.bin_dir.as_deref(), context.env)?;
    report.note_bin_dir(&bin);

    let mut pins = manifest.select(selection)?;
    if selection.names.is_empty() && !selection.all {
        // An optional tool need not be there, but if it is, it must be right.
        pins = manifest.pins().filter(|pin| !pin.tool.optional || bin.slot(pin.name).exists()).collect();
    }
    report.tools = context.each(&context.plan(&manifest, &pins)?, Planned::name, |planned, reporter| {
        ToolReport::attempt(planned, |plan| verify_tool(context, &bin, plan, probe, reporter))
    });
    Ok(())
}

fn verify_tool(context: &Context, bin: &BinDir, plan: &Plan, probe: bool, reporter: Reporter) -> Result<ToolReport> {
    let name = plan.pin.name;
    let slot = bin.slot(name);
    let state = State::of(context, &slot, plan, Depth::Hash)?;
    let mut report = state.report(plan, bin, context.env);

    let problem = match (&state.current, report.status) {
        (Some(current), Status::Current) => {
            let scratch = context.env.var_os("TMPDIR").map_or(Path::new("/tmp"), Path::new);
            report.probed = probe && fitness::check(context, plan, current, scratch, reporter)?;
            return Ok(report);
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
        (_, Status::Missing) => format!("it is not installed in {}", bin.path().display()),
        _ => "the install differs from its receipt".to_owned(),
    };
    // An edit that kept size and time is invisible to a plain install.
    let is_hidden = report.status == Status::Drifted
        && State::of(context, &slot, plan, Depth::Quick)?.file_drift != state.file_drift;
    let force = if is_hidden { " --force" } else { "" };
    Ok(report.with_error(Code::Drift.because(problem).hint(format!("run `hatpin install{force} {name}`"))))
}
