//! `list`: each pin, beside what is installed and what is cached.

use serde::Serialize;

use super::{Context, Status, ToolReport, lookup, state::InstallState};
use crate::{
    bindir::BinDir,
    manifest::{Pin, PinSet},
    model::{Platform, Result, ToolName, Version},
    plan::{Plan, override_for},
    store::CheckDepth,
};

#[derive(Serialize)]
pub struct PinSummary {
    pub pinned_version: Version,
    /// The file that pins it.
    pub manifest: String,
    pub optional: bool,
    pub description: Option<String>,
    pub license: Option<String>,
    pub homepage: Option<String>,
    /// The bytes that an install downloads, if the pin or the lock tells.
    pub size: Option<u64>,
    /// Whether the pin has a build for this machine.
    pub available: bool,
    /// Whether the tool cache has it ready for `run`.
    pub cached: bool,
    pub denied: bool,
}

#[derive(Serialize)]
pub struct Unpinned {
    /// The tools that are installed, but not in the manifest.
    pub unpinned: Vec<ToolName>,
}

pub fn list(
    context: &Context,
    pins: &PinSet,
    selected: &[Pin],
    bin: Option<&BinDir>,
) -> Result<Vec<ToolReport<PinSummary>>> {
    let machine = context.target_filter.machine()?;
    context.warn_of_stray_overrides(pins);

    let mut reports = Vec::new();
    for &pin in selected {
        let mut summary = PinSummary {
            pinned_version: pin.tool.version.clone(),
            manifest: pin.manifest.origin.to_string(),
            optional: pin.tool.optional,
            description: pin.tool.description.clone(),
            license: pin.tool.license.clone(),
            homepage: pin.tool.homepage.clone(),
            size: None,
            available: true,
            cached: false,
            denied: pins.denial(pin.name, &pin.tool.version).is_some(),
        };
        let report = describe(context, pin, machine, bin, &mut summary);
        reports.push(report.unwrap_or_else(|error| ToolReport::failed(pin, error)).with(summary));
    }
    Ok(reports)
}

pub fn unpinned(pins: &PinSet, bin: &BinDir) -> Result<Unpinned> {
    let mut unpinned = bin.installed()?;
    unpinned.retain(|tool| pins.find(tool).is_none());
    Ok(Unpinned { unpinned })
}

/// Compares the pin with the bin directory, and completes `summary`.
fn describe(
    context: &Context,
    pin: Pin,
    machine: Platform,
    bin: Option<&BinDir>,
    summary: &mut PinSummary,
) -> Result<ToolReport<PinSummary>> {
    let source_kind = context.target_filter.source;
    let Ok(target) = pin.target_for(machine, source_kind) else {
        summary.available = false;
        return Ok(ToolReport::of_pin(pin, Status::Missing));
    };
    let with_override =
        override_for(pin, context.env).and_then(|over| Plan::new(pin, target, source_kind, over.as_ref()));
    let plan = match with_override {
        Ok(plan) => plan,
        Err(refusal) => {
            let pinned = Plan::new(pin, target, source_kind, None)?;
            context.reporter.warn(format!("{refusal}; `install` would refuse it"));
            pinned
        }
    };
    summary.size = plan.size();
    summary.cached = lookup::search_cache(context, &plan).is_ok_and(|search| search.intact().is_some());

    let report = match bin {
        Some(bin) => {
            let state = InstallState::of(&bin.slot(pin.name), &plan, CheckDepth::Quick, context.env)?;
            state.report(&plan, bin, context.env)
        }
        None => ToolReport::of_plan(&plan, Status::Missing),
    };
    Ok(report.launched_from(bin, pin, &plan))
}
