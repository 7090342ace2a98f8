//! Each pin beside what is installed.

use serde_json::json;

use super::{Context, Report, Status, ToolReport, state::State};
use crate::{
    bindir::{BinDir, Depth},
    manifest::{Manifest, Pin},
    model::{Platform, Result},
};

pub fn list(context: &Context, report: &mut Report) -> Result<()> {
    let manifest = context.manifest(report)?;
    let machine = context.machine()?;
    context.warn_of_stray_overrides(&manifest);
    // Without a bin directory nothing is installed, which is an answer and no error.
    let bin = BinDir::for_reading(context.settings.bin_dir.as_deref(), context.env).ok();

    for pin in manifest.pins() {
        let row = row(context, &manifest, pin, machine, bin.as_ref());
        let tool = pin.tool;
        report.tools.push(
            row.unwrap_or_else(|error| ToolReport::of_pin(pin, Status::Failed).with_error(error))
                .with("pinned_version", &tool.version)
                .with("optional", tool.optional)
                .with("description", &tool.description)
                .with("license", &tool.license)
                .with("homepage", &tool.homepage),
        );
    }
    if let Some(bin) = &bin {
        report.note_bin_dir(bin);
        let unpinned: Vec<_> = bin.tools().into_iter().filter(|tool| manifest.pin(tool).is_err()).collect();
        report.extra.insert("unpinned".to_owned(), json!(unpinned));
    }
    Ok(())
}

fn row(
    context: &Context,
    manifest: &Manifest,
    pin: Pin,
    machine: Platform,
    bin: Option<&BinDir>,
) -> Result<ToolReport> {
    let kind = context.settings.source;
    let Ok(target) = pin.target_for(machine, kind) else {
        return Ok(ToolReport::of_pin(pin, Status::Missing));
    };
    if let Some(Err(error)) = pin.lock() {
        return Err(error);
    }
    let overridden = manifest.override_for(pin, context.env).and_then(|over| pin.plan(target, kind, over.as_ref()));
    let plan = overridden.or_else(|refusal| {
        let plan = pin.plan(target, kind, None)?;
        context.reporter.warn(format!("{refusal}; `install` would refuse it"));
        Result::<_>::Ok(plan)
    })?;
    Ok(match bin {
        Some(bin) => State::of(context, &bin.slot(pin.name), &plan, Depth::Quick)?.report(&plan, bin, context.env),
        None => ToolReport::of_plan(&plan, Status::Missing),
    })
}
