//! Each pin beside what is installed.

use serde::Serialize;

use super::{Context, Status, ToolReport, state::InstallState};
use crate::{
    bindir::BinDir,
    manifest::{Manifest, Pin},
    model::{Platform, Result, ToolName, Version},
    plan::{Plan, override_for},
    store::CheckDepth,
};

#[derive(Serialize)]
pub struct About {
    pub pinned_version: Version,
    pub optional: bool,
    pub description: Option<String>,
    pub license: Option<String>,
    pub homepage: Option<String>,
    /// The bytes that an install downloads, where the pin or the lock tells.
    pub size: Option<u64>,
}

#[derive(Serialize)]
pub struct Unpinned {
    /// Installed, but not in the manifest.
    pub unpinned: Vec<ToolName>,
}

pub fn list(
    context: &Context,
    manifest: &Manifest,
    pins: &[Pin],
    bin: Option<&BinDir>,
) -> Result<Vec<ToolReport<About>>> {
    let machine = context.target_filter.machine()?;
    context.warn_of_stray_overrides(manifest);
    let describe = |&pin: &Pin| {
        let (report, size) =
            report(context, pin, machine, bin).unwrap_or_else(|error| (ToolReport::failed(pin, error), None));
        report.with(About {
            size,
            pinned_version: pin.tool.version.clone(),
            optional: pin.tool.optional,
            description: pin.tool.description.clone(),
            license: pin.tool.license.clone(),
            homepage: pin.tool.homepage.clone(),
        })
    };
    Ok(pins.iter().map(describe).collect())
}

pub fn unpinned(manifest: &Manifest, bin: &BinDir) -> Result<Unpinned> {
    Ok(Unpinned { unpinned: bin.installed()?.into_iter().filter(|tool| manifest.find(tool).is_none()).collect() })
}

fn report(
    context: &Context,
    pin: Pin,
    machine: Platform,
    bin: Option<&BinDir>,
) -> Result<(ToolReport<About>, Option<u64>)> {
    let kind = context.target_filter.source;
    let Ok(target) = pin.target_for(machine, kind) else {
        return Ok((ToolReport::of_pin(pin, Status::Missing), None));
    };
    let overridden = override_for(pin, context.env).and_then(|over| Plan::new(pin, target, kind, over.as_ref()));
    let plan = overridden.or_else(|refusal| {
        Plan::new(pin, target, kind, None)
            .inspect(|_| context.reporter.warn(format!("{refusal}; `install` would refuse it")))
    })?;
    let report = match bin {
        Some(bin) => InstallState::of(&bin.slot(pin.name), &plan, CheckDepth::Quick, context.env)?.report(
            &plan,
            bin,
            context.env,
        ),
        None => ToolReport::of_plan(&plan, Status::Missing),
    };
    Ok((report.launched_from(bin, pin, &plan), plan.size()))
}
