//! `cache key`, `cache prune` and `cache push`.

use std::{collections::BTreeSet, time::Duration};

use serde_json::json;

use super::{Context, Report, Status, ToolReport, context::Planned, fetch};
use crate::{
    acquire::{Acquirer, SharedCache},
    cache::{Pruned, Pruning},
    manifest::{Manifest, Origin, Plan, Selection},
    model::{Code, Digest, Result},
};

/// A key that changes when, and only when, other files are needed.
pub fn key(context: &Context, selection: &Selection, report: &mut Report) -> Result<String> {
    let manifest = context.manifest(report)?;
    let mut lines = BTreeSet::new();
    for planned in context.plan(&manifest, &manifest.select(selection)?)? {
        let plan = planned.plan?;
        lines.extend(digests_of(&plan).iter().map(|sha256| format!("{} {} {sha256}\n", plan.pin.name, plan.target)));
    }
    let key = format!("hatpin-1-{}", Digest::of(String::from_iter(lines)).short());
    report.extra.insert("key".to_owned(), json!(key));
    Ok(key)
}

/// Uploads the selected files to each registry among the shared caches, fetching what is missing first.
pub fn push(context: &Context, selection: &Selection, report: &mut Report) -> Result<()> {
    let Acquirer { http, shared, .. } = context.acquirer;
    let registries: Vec<_> = shared.iter().filter_map(SharedCache::for_pushing).collect();
    if registries.is_empty() || http.offline {
        let problem =
            if registries.is_empty() { "there is no registry to push to" } else { "--offline forbids a push" };
        return Err(Code::Usage.because(problem).hint(
            "pass --shared-cache oci://HOST/REPOSITORY; for a static server, copy the cache's sha256 directory there",
        ));
    }
    let manifest = context.manifest(report)?;
    let cache = context.cache()?;
    // Overrides are left out, since they never ask a shared cache.
    let planned: Vec<_> = manifest
        .select(selection)?
        .into_iter()
        .flat_map(|pin| {
            let plan = move |target| pin.plan(target, context.settings.source, None);
            context.targets_of(pin).into_iter().map(move |target| Planned { pin, plan: target.and_then(plan) })
        })
        .collect();
    report.tools = context.each(&planned, Planned::name_and_target, |planned, reporter| {
        ToolReport::attempt(planned, |plan| {
            let mut uploaded = 0;
            for file in fetch::into_cache(context, plan, reporter)? {
                reporter.step(format!("pushing {}", file.sha256));
                for registry in &registries {
                    uploaded +=
                        usize::from(registry.push(file.sha256, file.size, cache.open(file.sha256)?, http, reporter)?);
                }
            }
            let status = if uploaded > 0 { Status::Fetched } else { Status::Current };
            Ok(ToolReport::of_plan(plan, status).with("uploaded", uploaded))
        })
    });
    Ok(())
}

pub struct PruneOptions {
    pub older_than: Option<Duration>,
    pub max_size: Option<u64>,
    pub unpinned: bool,
    pub dry_run: bool,
}

pub fn prune(context: &Context, options: &PruneOptions, report: &mut Report) -> Result<Pruned> {
    let keep_only = options.unpinned.then(|| pinned_digests(&context.manifest(report)?)).transpose()?;
    let pruning =
        Pruning { older_than: options.older_than, max_size: options.max_size, keep_only, dry_run: options.dry_run };
    let pruned = context.cache()?.prune(&pruning)?;
    report.dry_run = options.dry_run;
    let removed: Vec<_> = pruned.removed.iter().map(|(name, bytes)| json!({ "entry": name, "bytes": bytes })).collect();
    report.extra.extend([("removed".to_owned(), json!(removed)), ("kept_bytes".to_owned(), json!(pruned.kept_bytes))]);
    Ok(pruned)
}

/// Every digest that the manifest names, for any tool and target.
fn pinned_digests(manifest: &Manifest) -> Result<BTreeSet<Digest>> {
    if manifest.origin == Origin::Catalog {
        return Err(Code::Usage
            .because("--unpinned needs a manifest, and none was found")
            .hint("pass --manifest FILE"));
    }
    let mut digests = BTreeSet::new();
    for pin in manifest.pins() {
        for target in pin.targets(None) {
            digests.extend(digests_of(&pin.plan(target, None, None)?));
        }
    }
    Ok(digests)
}

fn digests_of(plan: &Plan) -> Vec<Digest> {
    plan.downloads().into_iter().flatten().flat_map(|download| download.expected.digests()).copied().collect()
}
