//! `fetch`: fills the cache, and runs no tool.

use serde::Serialize;

use super::{Context, Status, ToolReport, cached::ensure_cached, stage::Probing};
use crate::{
    acquire::{Acquired, Acquirer, CacheMode, acquire_all},
    build::runtime,
    model::{Reporter, Result},
    plan::{Plan, PlannedTool},
};

#[derive(Serialize)]
pub struct Fetched {
    bytes: u64,
}

pub fn fetch(context: &Context, planned: &[PlannedTool], unpack: bool) -> Result<Vec<ToolReport<Fetched>>> {
    context.acquirer.cache_mode.require()?;
    Ok(context.each(planned, PlannedTool::name_and_target, |planned, reporter| {
        ToolReport::attempt(planned, |plan| fetch_tool(context, plan, unpack, reporter))
    }))
}

fn fetch_tool(context: &Context, plan: &Plan, unpack: bool, reporter: Reporter) -> Result<ToolReport<Fetched>> {
    let files = into_cache(context.acquirer, plan, reporter)?;
    let mut was_cached = files.iter().all(|file| file.cached);

    if unpack && plan.locked().is_some() && !runtime::is_for_host(plan)? {
        reporter.note("not unpacked: a Python or Node tool's tree serves only the machine that made it");
    } else if unpack {
        was_cached &= ensure_cached(context, plan, Probing::Skip, reporter)?.status == Status::Current;
    }

    let status = if was_cached { Status::Current } else { Status::Fetched };
    let report = ToolReport { sha256: files.first().map(|file| file.sha256), ..ToolReport::of_plan(plan, status) };
    Ok(report.with(Fetched { bytes: files.iter().map(|file| file.size).sum() }))
}

/// Makes sure that every file of the plan is in the download cache, and has the right digest.
pub(super) fn into_cache(acquirer: Acquirer, plan: &Plan, reporter: Reporter) -> Result<Vec<Acquired<()>>> {
    let acquirer = Acquirer { cache_mode: CacheMode::Required(acquirer.cache_mode.require()?), ..acquirer };
    acquire_all(&acquirer, &plan.downloads(), reporter, |_, _, _| Ok(()))
}
