//! `cache key`, `cache prune` and `cache push`.

use std::{collections::BTreeSet, path::Path};

use serde::Serialize;

use super::{Context, Status, ToolReport, fetch, kept::tree_name};
use crate::{
    acquire::{Acquirer, SharedCache},
    bindir::{BinDir, LockedSlot},
    cache::{Cache, Pruned, Pruning},
    manifest::{Manifest, Origin, Pin},
    model::{Code, Digest, Reporter, Result, SourceKind},
    plan::{Plan, PlannedTool},
    store::ProcessSnapshot,
    sys::{files, os},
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
    let planned = context.target_filter.plan(pins, &Default::default())?;
    Ok(context.each(&planned, PlannedTool::name_and_target, |planned, reporter| {
        ToolReport::attempt(planned, |plan| {
            let mut uploaded = 0;
            for file in fetch::into_cache(context.acquirer, plan, reporter)? {
                reporter.step(format!("pushing {}", file.sha256));
                for registry in &registries {
                    uploaded +=
                        usize::from(registry.push(file.sha256, file.size, cache.open(file.sha256)?, http, reporter)?);
                }
            }
            let status = if uploaded > 0 { Status::Fetched } else { Status::Current };
            Ok(ToolReport::of_plan(plan, status).with(Pushed { uploaded }))
        })
    }))
}

pub fn prune(cache: &Cache, pruning: &Pruning, reporter: Reporter) -> Result<Pruned> {
    cache.prune(pruning, |dir| remove_tree(dir, pruning.dry_run, reporter))
}

/// False if it is in use, or another user's.
fn remove_tree(dir: &Path, dry_run: bool, reporter: Reporter) -> Result<bool> {
    let user = || files::if_present(ProcessSnapshot::now().and_then(|users| users.inside(dir))).map(Option::flatten);
    let bin = BinDir::at(dir.to_owned());
    if let Some(id) = user()? {
        reporter.note(format!("keeping {} while process {id} uses it", dir.display()));
        return Ok(false);
    }
    if dry_run || !os::may_write(dir) {
        return Ok(os::may_write(dir));
    }
    for tool in bin.tools()? {
        // A `run` that starts now either sees the lock, or is seen by the second look.
        match LockedSlot::try_take(bin.slot(&tool), reporter)? {
            Some(slot) if ProcessSnapshot::now()?.inside(dir)?.is_none() => slot.uninstall()?,
            _ => return Ok(false),
        }
    }
    drop(bin);
    Ok(Cache::remove_if_empty(dir))
}

/// Every download and tree that the manifest names, for any tool and target.
pub fn pinned(manifest: &Manifest) -> Result<(BTreeSet<Digest>, BTreeSet<String>)> {
    if manifest.origin == Origin::Catalog {
        return Err(Code::Usage
            .because("--unpinned needs a manifest, and none was found")
            .hint("pass --manifest FILE"));
    }
    let (mut digests, mut trees) = (BTreeSet::new(), BTreeSet::new());
    for pin in manifest.pins() {
        for target in pin.targets(None) {
            let plan = Plan::new(pin, target, None, None)?;
            digests.extend(plan.digests());
            trees.insert(tree_name(&plan).entry());
            // Under --source, a pin has fewer alternatives, and so another tree.
            let narrowed = [SourceKind::Url, SourceKind::Npm].map(|kind| Plan::new(pin, target, Some(kind), None));
            trees.extend(narrowed.iter().flatten().map(|plan| tree_name(plan).entry()));
        }
    }
    Ok((digests, trees))
}
