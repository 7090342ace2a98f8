//! Fills the cache, and runs no tool.

use serde::Serialize;

use super::{Context, Row, Status, install::Purpose, kept::tree_name, run::keep};
use crate::{
    acquire::{Acquired, Acquirer, Caching, acquire_all},
    build::runtime,
    model::{Reporter, Result},
    plan::{Plan, Planned},
};

#[derive(Serialize)]
pub struct Fetched {
    bytes: u64,
}

pub fn fetch(context: &Context, planned: &[Planned], unpack: bool) -> Result<Vec<Row<Fetched>>> {
    let cache = context.acquirer.caching.require()?;
    Ok(context.each(planned, Planned::name_and_target, |planned, reporter| {
        Row::attempt(planned, |plan| {
            let files = into_cache(context.acquirer, plan, reporter)?;
            let mut was_there = files.iter().all(|file| file.cached);
            if unpack && plan.locked().is_some() && !runtime::is_for_host(plan)? {
                reporter.note("not unpacked: a Python or Node tool's tree serves only the machine that made it");
            } else if unpack {
                let kept = keep(context, plan, &cache.tree(&tree_name(plan))?, Purpose::Unpack, reporter)?;
                was_there &= kept.status == Status::Current;
            }
            let status = if was_there { Status::Current } else { Status::Fetched };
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
