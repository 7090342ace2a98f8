//! Finds the files that `run` would use for a plan, in a bin directory or in the tool cache. Nothing here writes.

use std::{io::ErrorKind, path::PathBuf};

use super::Context;
use crate::{
    bindir::{self, Slot},
    build::runtime::{self, RuntimeLocation},
    model::{Digest, Result},
    plan::Plan,
    store::{CheckDepth, Drift, Generation, RECEIPT},
    sys::{Lease, files},
    tool_cache::{CacheEntry, ToolCache},
};

/// An intact generation that matches a plan.
pub struct FoundTool {
    pub generation: Generation,
    /// The Python or Node on PATH that it runs on, if it needs one.
    pub runtime: Option<PathBuf>,
    /// Its entry in the tool cache. `None` if it is in a bin directory.
    pub entry: Option<CacheEntry>,
    /// While this is held, the generation is not removed.
    pub lease: Lease,
}

/// An entry of the tool cache that is for the plan, or may have been, and cannot be used.
pub(super) struct DamagedEntry {
    pub entry: CacheEntry,
    pub drift: Vec<Drift>,
}

/// What the tool cache holds for a plan. The search stops at the first entry that is ready.
#[derive(Default)]
pub(super) struct CacheSearch {
    /// An intact entry on which the plan's probes have passed.
    pub ready: Option<FoundTool>,
    /// An intact entry on which they have not been seen to pass.
    pub unprobed: Option<FoundTool>,
    pub damaged: Vec<DamagedEntry>,
}

enum EntryCondition {
    Intact(Box<FoundTool>),
    Damaged(Vec<Drift>),
    /// It is for another pin, runtime or user.
    Unsuitable,
}

impl CacheSearch {
    pub fn intact(self) -> Option<FoundTool> {
        self.ready.or(self.unprobed)
    }
}

/// The generation that `run` would start without downloading anything, if there is one.
pub(super) fn find(context: &Context, plan: &Plan) -> Result<Option<FoundTool>> {
    match find_installed(context, plan)? {
        Some(tool) => Ok(Some(tool)),
        None => Ok(search_cache(context, plan)?.intact()),
    }
}

/// Looks for the plan's tool in the bin directories, so that an image needs no second copy of it.
pub(super) fn find_installed(context: &Context, plan: &Plan) -> Result<Option<FoundTool>> {
    for bin in bindir::all_in_use(context.bin_dir.as_deref(), context.env) {
        match intact_install(context, plan, &bin.slot(&plan.tool)) {
            Ok(Some(tool)) => return Ok(Some(tool)),
            Ok(None) => {}
            // The tool cache gives the same tool, so a bin directory that cannot be read costs only time.
            Err(error) => context.reporter.detail(format!("{} is not used: {error}", bin.path().display())),
        }
    }
    Ok(None)
}

fn intact_install(context: &Context, plan: &Plan, slot: &Slot) -> Result<Option<FoundTool>> {
    if slot.current_version()?.as_ref() != Some(&plan.version) {
        return Ok(None);
    }
    let Some(generation) = slot.current()? else {
        return Ok(None);
    };
    let Some(lease) = Lease::take(&generation.dir.join(RECEIPT))? else {
        return Ok(None);
    };
    if !generation.receipt.matches_plan(plan) {
        return Ok(None);
    }
    match examine(context, plan, generation, lease, |generation| generation.drift(CheckDepth::Quick))? {
        EntryCondition::Intact(tool) => Ok(Some(*tool)),
        EntryCondition::Damaged(_) | EntryCondition::Unsuitable => Ok(None),
    }
}

pub(super) fn search_cache(context: &Context, plan: &Plan) -> Result<CacheSearch> {
    let mut search = CacheSearch::default();
    let Some(cache) = context.acquirer.cache_mode.cache() else {
        return Ok(search);
    };
    for entry in ToolCache::new(cache).entries_for(&plan.tool, &plan.version)? {
        match examine_entry(context, plan, &entry)? {
            EntryCondition::Intact(tool) => {
                let has_passed = entry.state()?.has_passed(probes_digest(plan));
                let tool = FoundTool { entry: Some(entry), ..*tool };
                if has_passed {
                    search.ready = Some(tool);
                    break;
                }
                search.unprobed.get_or_insert(tool);
            }
            EntryCondition::Damaged(drift) => search.damaged.push(DamagedEntry { entry, drift }),
            EntryCondition::Unsuitable => {}
        }
    }
    Ok(search)
}

fn examine_entry(context: &Context, plan: &Plan, entry: &CacheEntry) -> Result<EntryCondition> {
    let damaged_receipt = || Ok(EntryCondition::Damaged(vec![Drift::at(entry.receipt_path())?]));
    let lease = match entry.lease() {
        Ok(Some(lease)) => lease,
        Ok(None) => return damaged_receipt(),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(EntryCondition::Unsuitable),
        Err(error) => return Err(error.into()),
    };
    // An entry is not hashed at each start, so another user's receipt is not believed.
    if files::foreign_owner(&entry.receipt_path())?.is_some() {
        return Ok(EntryCondition::Unsuitable);
    }
    let Some(generation) = entry.open()? else {
        return damaged_receipt();
    };
    if generation.receipt.contradicts(plan) {
        return damaged_receipt();
    }
    if !generation.receipt.matches_plan(plan) {
        return Ok(EntryCondition::Unsuitable);
    }

    // Root gives the directories of an entry to the owner of the cache, who could then have replaced any file.
    let needs_hashing = entry.state()?.is_damaged || files::foreign_owner(&entry.dir)?.is_some();
    let depth = if needs_hashing { CheckDepth::Hash } else { CheckDepth::Quick };
    // Python would run any bytecode that it finds, so in the cache even that counts as damage.
    examine(context, plan, generation, lease, |generation| generation.differences(depth))
}

/// Checks that a generation which was made from the plan still has its runtime and its files.
fn examine(
    context: &Context,
    plan: &Plan,
    generation: Generation,
    lease: Lease,
    find_drift: impl FnOnce(&Generation) -> Result<Vec<Drift>>,
) -> Result<EntryCondition> {
    let runtime = match runtime::locate(plan, generation.receipt.runtime.as_ref(), context.env)? {
        RuntimeLocation::At(path) => Some(path),
        RuntimeLocation::Irrelevant => None,
        RuntimeLocation::Lost(_) => return Ok(EntryCondition::Unsuitable),
    };
    let drift = find_drift(&generation)?;
    if !drift.is_empty() {
        return Ok(EntryCondition::Damaged(drift));
    }
    Ok(EntryCondition::Intact(Box::new(FoundTool { generation, runtime, entry: None, lease })))
}

/// Identifies the plan's probes. If the text that it is made from ever changes, the probes only run once more.
pub(super) fn probes_digest(plan: &Plan) -> Digest {
    Digest::of(format!("{:?}", plan.probes))
}
