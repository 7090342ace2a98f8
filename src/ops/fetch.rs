//! Fills the cache, and unpacks and runs nothing.

use super::{Context, Report, Status, ToolReport, batch::acquire_all, context::Planned};
use crate::{
    acquire::{Acquired, Acquirer},
    manifest::{Plan, Selection},
    model::{Reporter, Result},
};

pub fn fetch(context: &Context, selection: &Selection, report: &mut Report) -> Result<()> {
    let manifest = context.manifest(report)?;
    let planned = context.plan(&manifest, &manifest.select(selection)?)?;
    context.cache()?;
    report.tools = context.each(&planned, Planned::name_and_target, |planned, reporter| {
        ToolReport::attempt(planned, |plan| {
            let files = into_cache(context, plan, reporter)?;
            let status = if files.iter().all(|file| file.cached) { Status::Current } else { Status::Fetched };
            let report =
                ToolReport { sha256: files.first().map(|file| file.sha256), ..ToolReport::of_plan(plan, status) };
            Ok(report.with("bytes", files.iter().map(|file| file.size).sum::<u64>()))
        })
    });
    Ok(())
}

/// Sees that every file of the plan is in the cache, and sound.
pub fn into_cache(context: &Context, plan: &Plan, reporter: Reporter) -> Result<Vec<Acquired<()>>> {
    let acquirer = Acquirer { must_cache: true, ..context.acquirer };
    acquire_all(&acquirer, &plan.downloads(), context.settings.jobs, reporter, |_, _, _| Ok(()))
}
