//! `cache key`, `cache prune` and `cache push`.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Context, Row, Status, fetch};
use crate::{
    acquire::{Acquirer, SharedCache},
    manifest::{Manifest, Origin, Pin},
    model::{Code, Digest, Result},
    plan::{Plan, Planned},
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
pub fn key(planned: Vec<Planned>) -> Result<Key> {
    let mut lines = BTreeSet::new();
    for planned in planned {
        let plan = planned.plan?;
        lines.extend(plan.digests().iter().map(|sha256| format!("{} {} {sha256}\n", plan.tool, plan.target)));
    }
    Ok(Key { key: format!("hatpin-1-{}", Digest::of(String::from_iter(lines)).short()) })
}

/// Uploads the files of `pins` to each registry among the shared caches, fetching what is missing first.
pub fn push(context: &Context, pins: &[Pin]) -> Result<Vec<Row<Pushed>>> {
    let Acquirer { http, shared, .. } = context.acquirer;
    let registries: Vec<_> = shared.iter().filter_map(SharedCache::for_pushing).collect();
    if registries.is_empty() || http.offline {
        let problem =
            if registries.is_empty() { "there is no registry to push to" } else { "--offline forbids a push" };
        return Err(Code::Usage.because(problem).hint(
            "pass --shared-cache oci://HOST/REPOSITORY; for a static server, copy the cache's sha256 directory there",
        ));
    }
    let cache = context.acquirer.caching.require()?;
    // Overrides are left out, since they never ask a shared cache.
    let planned = context.aim.plan(pins, &Default::default())?;
    Ok(context.each(&planned, Planned::name_and_target, |planned, reporter| {
        Row::attempt(planned, |plan| {
            let mut uploaded = 0;
            for file in fetch::into_cache(context.acquirer, plan, reporter)? {
                reporter.step(format!("pushing {}", file.sha256));
                for registry in &registries {
                    uploaded +=
                        usize::from(registry.push(file.sha256, file.size, cache.open(file.sha256)?, http, reporter)?);
                }
            }
            let status = if uploaded > 0 { Status::Fetched } else { Status::Current };
            Ok(Row::of_plan(plan, status).with(Pushed { uploaded }))
        })
    }))
}

/// Every digest that the manifest names, for any tool and target.
pub fn pinned_digests(manifest: &Manifest) -> Result<BTreeSet<Digest>> {
    if manifest.origin == Origin::Catalog {
        return Err(Code::Usage
            .because("--unpinned needs a manifest, and none was found")
            .hint("pass --manifest FILE"));
    }
    let mut digests = BTreeSet::new();
    for pin in manifest.pins() {
        for target in pin.targets(None) {
            digests.extend(Plan::new(pin, target, None, None)?.digests());
        }
    }
    Ok(digests)
}
