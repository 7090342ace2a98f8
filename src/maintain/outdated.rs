//! Compares each pin with its upstream, and downloads nothing.

use serde::Serialize;

use super::{PolicyFlags, named_or_all, newest, upstream::is_newer};
use crate::{
    maintain::MaintainContext,
    manifest::{Manifest, Pin},
    model::{Reporter, Result, ToolName, Version},
    ops::{Status, ToolReport},
};

#[derive(Default, Serialize)]
pub struct Newest {
    pub upstream: Option<String>,
    pub newest: Option<Version>,
    published: Option<String>,
    pub age_seconds: Option<u64>,
    pub held_back: Option<HeldBack>,
}

#[derive(Serialize)]
pub struct HeldBack {
    pub version: Version,
    pub reason: String,
}

pub fn outdated(
    context: &MaintainContext,
    manifest: &Manifest,
    names: &[ToolName],
    flags: &PolicyFlags,
) -> Result<Vec<ToolReport<Newest>>> {
    let compare = |pin: Pin, reporter: Reporter| {
        let upstreams = newest::upstreams_of(context, pin)?;
        if upstreams.is_empty() && names.is_empty() {
            reporter.warn(format!("skipped: {}", newest::no_upstream(pin)));
            return Ok(ToolReport::of_pin(pin, Status::Current).with(Newest::default()));
        }
        let policy = flags.policy(manifest, Some(pin));
        let (upstream, releases) = newest::ask(&context.upstreams, &upstreams, pin, &policy, reporter)?;
        let held_back = policy.held_back(&releases).filter(|(held, _)| is_newer(&held.version, &pin.tool.version));
        let best = policy.best_for(&pin.tool.version, &releases, upstream)?;
        let is_behind = best.map_or(Ok(false), |best| best.follows(&pin.tool.version, &releases))?;
        Ok(ToolReport::of_pin(pin, if is_behind { Status::Outdated } else { Status::Current }).with(Newest {
            upstream: Some(upstream.to_string()),
            newest: best.map(|best| best.version.clone()),
            published: best.and_then(|best| best.published).map(|it| humantime::format_rfc3339_seconds(it).to_string()),
            age_seconds: best.and_then(|best| best.age()).map(|age| age.as_secs()),
            held_back: held_back.map(|(held, reason)| HeldBack { version: held.version.clone(), reason }),
        }))
    };
    let report =
        |&pin: &Pin, reporter: Reporter| compare(pin, reporter).unwrap_or_else(|error| ToolReport::failed(pin, error));
    Ok(context.each(&named_or_all(manifest, names)?, |pin| pin.name.to_string(), report))
}
