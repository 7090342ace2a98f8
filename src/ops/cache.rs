//! `cache key` and `cache push`.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Context, Status, ToolReport, fetch};
use crate::{
    acquire::{Acquirer, SharedCache},
    manifest::Pin,
    model::{Code, Digest, Result},
    plan::PlannedTool,
};

#[derive(Serialize)]
pub struct Key {
    pub key: String,
}

#[derive(Serialize)]
pub struct Pushed {
    uploaded: usize,
}

/// A key that changes when, and only when, other files are needed.
pub fn key(planned: Vec<PlannedTool>) -> Result<Key> {
    let mut lines = BTreeSet::new();
    for planned in planned {
        let plan = planned.plan?;
        lines.extend(plan.digests().iter().map(|sha256| format!("{} {} {sha256}\n", plan.tool, plan.target)));
    }
    Ok(Key { key: format!("hatpin-1-{}", Digest::of(String::from_iter(lines)).short()) })
}

/// Uploads the files of `pins` to each registry among the shared caches, fetching what is missing first.
pub fn push(context: &Context, pins: &[Pin]) -> Result<Vec<ToolReport<Pushed>>> {
    let Acquirer { http, shared, .. } = context.acquirer;
    let registries: Vec<_> = shared.iter().filter_map(SharedCache::for_pushing).collect();
    if registries.is_empty() || http.offline {
        let problem =
            if registries.is_empty() { "there is no registry to push to" } else { "--offline forbids a push" };
        return Err(Code::Usage.because(problem).hint(
            "pass --shared-cache oci://HOST/REPOSITORY; for a static server, copy the cache's sha256 directory there",
        ));
    }
    let cache = context.acquirer.cache_mode.require()?;
    // Overrides are left out, since they never ask a shared cache.
    let planned = context.plan_with_overrides(pins, &Default::default())?;
    Ok(context.each(&planned, PlannedTool::name_and_target, |planned, reporter| {
        ToolReport::attempt(planned, |plan| {
            let mut uploaded = 0;
            for file in fetch::into_cache(context.acquirer, plan, reporter)? {
                reporter.step(format!("pushing {}", file.sha256));
                for registry in &registries {
                    if registry.push(file.sha256, file.size, cache.open(file.sha256)?, http, reporter)? {
                        uploaded += 1;
                    }
                }
            }
            let status = if uploaded > 0 { Status::Fetched } else { Status::Current };
            Ok(ToolReport::of_plan(plan, status).with(Pushed { uploaded }))
        })
    }))
}
