//! Each pin beside what is installed.

use serde::Serialize;

use super::{Context, Row, Status, state::State};
use crate::{
    bindir::BinDir,
    manifest::{Manifest, Pin},
    model::{Platform, Result, ToolName, Version},
    plan::{Plan, override_for},
    store::Depth,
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

pub fn list(context: &Context, manifest: &Manifest, pins: &[Pin], bin: Option<&BinDir>) -> Result<Vec<Row<About>>> {
    let machine = context.aim.machine()?;
    context.warn_of_stray_overrides(manifest);
    let describe = |&pin: &Pin| {
        let (row, size) = row(context, pin, machine, bin).unwrap_or_else(|error| (Row::failed(pin, error), None));
        row.with(About {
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

fn row(context: &Context, pin: Pin, machine: Platform, bin: Option<&BinDir>) -> Result<(Row<About>, Option<u64>)> {
    let kind = context.aim.source;
    let Ok(target) = pin.target_for(machine, kind) else {
        return Ok((Row::of_pin(pin, Status::Missing), None));
    };
    let overridden = override_for(pin, context.env).and_then(|over| Plan::new(pin, target, kind, over.as_ref()));
    let plan = overridden.or_else(|refusal| {
        Plan::new(pin, target, kind, None)
            .inspect(|_| context.reporter.warn(format!("{refusal}; `install` would refuse it")))
    })?;
    let row = match bin {
        Some(bin) => State::of(&bin.slot(pin.name), &plan, Depth::Quick, context.env)?.row(&plan, bin, context.env),
        None => Row::of_plan(&plan, Status::Missing),
    };
    Ok((row.launched_from(bin, pin, &plan), plan.size()))
}
