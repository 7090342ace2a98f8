//! The trees that `run` and `fetch --unpack` keep in the cache, as a source for other installs.

use std::path::Path;

use super::Context;
use crate::{
    bindir::{BinDir, LockedSlot},
    build::BuiltTree,
    cache::TreeName,
    model::{Digest, Reporter, Result},
    plan::{PackagePlan, Plan},
    store::CheckDepth,
    sys::{files, interrupt},
};

/// The same for every project with this pin, wherever its downloads come from.
pub(super) fn tree_name(plan: &Plan) -> TreeName {
    let alternatives =
        Vec::from_iter(plan.alternatives().iter().map(|it| (&it.layout, it.download.expected.digests())));
    let runtime =
        plan.locked().filter(|it| it.needs_pinned_runtime).and_then(|it| it.runtime.as_ref()).map(Plan::digests);
    let content =
        (&plan.version, plan.overridden, plan.target, alternatives, plan.locked().map(PackagePlan::digest), runtime);
    let content = match plan.parts[..] {
        [] => serde_json::json!(content),
        _ => serde_json::json!((content, plan.dependencies())),
    };
    let key = |value: serde_json::Value| Digest::of(value.to_string());
    TreeName::new(&plan.tool, key(content), key(serde_json::json!(plan.env)))
}

/// The places that may hold the plan's files, apart from `bin` itself.
pub(super) fn others(context: &Context, plan: &Plan, bin: &BinDir) -> Result<Vec<BinDir>> {
    let twins = context.acquirer.cache_mode.cache().map(|cache| cache.twins_of(&tree_name(plan))).transpose()?;
    Ok(twins.into_iter().flatten().filter(|dir| dir != bin.path()).map(BinDir::at).collect())
}

/// A copy in the new directory `dir`, of which the pin's `tree` vouches for every byte, whoever made the original.
pub(super) fn vouched_copy(
    context: &Context,
    plan: &Plan,
    bin: &BinDir,
    dir: &Path,
    reporter: Reporter,
) -> Result<Option<BuiltTree>> {
    if !plan.alternatives().iter().any(|choice| plan.tree_of(choice).is_some()) {
        return Ok(None);
    }
    let first = || {
        let copies = others(context, plan, bin)?.into_iter().map(|place| copy_or_drop(place, plan, dir, reporter));
        copies.filter_map(Result::transpose).next().transpose()
    };
    // The archive gives the same, so a cache that cannot be read costs only time.
    first().or_else(|error| {
        interrupt::check()?;
        reporter.detail(format!("no kept tree is used: {error}"));
        Ok(files::remove(dir).map(|()| None)?)
    })
}

fn copy_or_drop(place: BinDir, plan: &Plan, dir: &Path, reporter: Reporter) -> Result<Option<BuiltTree>> {
    let slot = place.slot(&plan.tool);
    let name = slot.current_name()?;
    match slot.current()? {
        Some(kept) if kept.receipt.follows_from(plan) => {
            if kept.drift(CheckDepth::Quick)?.is_empty()
                && let Some(copy) = kept.built().copy(dir, &plan.env)?
            {
                reporter.step(format!("copied and verified the tree in {}", place.path().display()));
                return Ok(Some(copy));
            }
        }
        // It came from an alternative that has no `tree`.
        Some(kept) if kept.receipt.has_tree_for(plan) => return Ok(None),
        _ => {}
    }
    // Another run may have repaired or pruned it meanwhile.
    if name.is_some() && slot.current_name()? == name {
        reporter.warn(format!("the tree in {} was altered, so the archive is used", place.path().display()));
        if slot.is_writable()
            && let Some(held) = LockedSlot::try_take(slot, reporter)?
        {
            held.uninstall()?;
        }
    }
    Ok(None)
}
