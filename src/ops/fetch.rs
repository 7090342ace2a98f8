//! Fills the cache, and unpacks and runs nothing.

use serde::Serialize;

use super::{Context, Row, Status};
use crate::{
    acquire::{Acquired, Acquirer, Caching, acquire_all},
    model::{Reporter, Result},
    plan::{Plan, Planned},
};

#[derive(Serialize)]
pub struct Fetched {
    bytes: u64,
}

pub fn fetch(context: &Context, planned: &[Planned]) -> Result<Vec<Row<Fetched>>> {
    context.acquirer.caching.require()?;
    Ok(context.each(planned, Planned::name_and_target, |planned, reporter| {
        Row::attempt(planned, |plan| {
            let files = into_cache(context.acquirer, plan, reporter)?;
            let status = if files.iter().all(|file| file.cached) { Status::Current } else { Status::Fetched };
            let row = Row { sha256: files.first().map(|file| file.sha256), ..Row::of_plan(plan, status) };
            Ok(row.with(Fetched { bytes: files.iter().map(|file| file.size).sum() }))
        })
    }))
}

/// Sees that every file of the plan is in the cache, and sound.
pub(super) fn into_cache(acquirer: Acquirer, plan: &Plan, reporter: Reporter) -> Result<Vec<Acquired<()>>> {
    let acquirer = Acquirer { caching: Caching::Required(acquirer.caching.require()?), ..acquirer };
    acquire_all(&acquirer, &plan.downloads(), reporter, |_, _, _| Ok(()))
}
