//! Prepares a new generation in a private directory, for the bin directory or for the tool cache.

use std::path::{Path, PathBuf};

use super::Context;
use crate::{
    acquire::{Acquirer, CacheMode},
    build::{
        self, BuildCheck, BuiltTree,
        runtime::{self, RuntimeLocation},
    },
    model::{Download, Expected, Reporter, Result, Target},
    plan::{Alternative, Plan},
    store::{CheckDepth, DriftKind, Generation},
    sys::{self, files, interrupt, os},
    tool_cache::{CacheEntry, ToolCache},
};

/// Whether a generation is probed, or only has its executables' headers checked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Probing {
    Run,
    Skip,
}

pub(super) struct Stage<'a> {
    pub context: &'a Context<'a>,
    pub plan: &'a Plan,
    /// A private directory on the filesystem of the destination, so that moving in is a rename.
    pub dir: &'a Path,
    pub reporter: Reporter<'a>,
}

impl Stage<'_> {
    fn generation_dir(&self) -> PathBuf {
        // Probes run here, and on Windows, Python cannot open a path of more than 259 characters.
        self.dir.join(if cfg!(windows) { "new" } else { "generation" })
    }

    /// Downloads and unpacks the tool. `installed` holds the generations that it will replace.
    pub fn build(&self, installed: &[Generation]) -> Result<BuiltTree> {
        let acquirer = self.acquirer(installed)?;
        let (built, _size) = build::build(self.plan, &acquirer, &self.generation_dir(), self.reporter)?;
        Ok(built)
    }

    /// If someone edits `version` and not the digest, a shared cache would serve the old version's bytes as the new one.
    /// So when the digest is that of another installed version, only the source itself is believed.
    fn acquirer(&self, installed: &[Generation]) -> Result<Acquirer<'_>> {
        let (plan, usual) = (self.plan, self.context.acquirer);
        let digests = plan.digests();
        let mut receipts = installed.iter().map(|generation| &generation.receipt);
        let Some(old) = receipts.find(|old| old.version != plan.version && digests.contains(&old.sha256)) else {
            return Ok(usual);
        };
        self.reporter
            .warn(format!("{} has the digest of {}, so only its own source is believed", plan.version, old.version));

        for Alternative { download, .. } in plan.alternatives() {
            // For an override, the local cache offers only what the source itself has served.
            let expected = Expected::AnyOf(download.expected.digests().into());
            if let Some(cache) = usual.cache_mode.cache()
                && cache.find(&Download { expected, ..download.clone() })?.is_some()
            {
                return Ok(Acquirer { shared: &[], ..usual });
            }
        }
        Ok(Acquirer { shared: &[], cache_mode: CacheMode::Off("its source has not vouched for that digest"), ..usual })
    }

    /// Copies a generation that has the plan's files, hashing them on the way. Its variables may differ from the plan's,
    /// and files that were added to it are left behind. Returns `None` if it does not suit the plan, or was altered.
    pub fn copy(&self, source: &Generation) -> Result<Option<BuiltTree>> {
        if !source.receipt.matches_files(self.plan) || has_lost_its_runtime(self.context, self.plan, source)? {
            return Ok(None);
        }
        if source.drift(CheckDepth::Quick)?.iter().any(|drift| drift.change != DriftKind::Added) {
            return Ok(None);
        }
        source.built().copy(&self.generation_dir(), &self.plan.env)
    }

    /// Copies an entry of the tool cache, if the pin's `tree` digest vouches for every byte of it. It then does not matter
    /// who made the entry.
    pub fn copy_vouched_entry(&self) -> Result<Option<BuiltTree>> {
        let plan = self.plan;
        let has_tree_digest = plan.alternatives().iter().any(|alternative| plan.tree_of(alternative).is_some());
        let (true, Some(cache)) = (has_tree_digest, self.context.acquirer.cache_mode.cache()) else {
            return Ok(None);
        };

        // The archive gives the same result, so a cache that cannot be read costs only time.
        for entry in ToolCache::new(cache).entries_for(&plan.tool, &plan.version).unwrap_or_default() {
            match self.copy_if_vouched(&entry) {
                Ok(Some(copy)) => return Ok(Some(copy)),
                Ok(None) => {}
                Err(error) => {
                    interrupt::check()?;
                    self.reporter.detail(format!("{} is not used: {error}", entry.dir.display()));
                    files::remove(&self.generation_dir())?;
                }
            }
        }
        Ok(None)
    }

    fn copy_if_vouched(&self, entry: &CacheEntry) -> Result<Option<BuiltTree>> {
        let Some(_lease) = entry.lease()? else {
            return Ok(None);
        };
        if entry.state()?.is_damaged {
            return Ok(None);
        }
        let copy = match entry.open()? {
            Some(generation) if generation.receipt.is_proved_by_tree_digest(self.plan) => self.copy(&generation)?,
            Some(generation) if !generation.receipt.contradicts(self.plan) => return Ok(None),
            _ => None,
        };
        if copy.is_some() {
            entry.record_use();
            self.reporter.step(format!("copied and verified the tree in {}", entry.dir.display()));
        } else {
            entry.record_damage();
            self.reporter.warn(format!("the tree in {} was altered, so the archive is used", entry.dir.display()));
        }
        Ok(copy)
    }

    /// Checks the generation and writes it to the disk. Returns whether any probe ran.
    pub fn check_and_sync(&self, generation: &Generation, probing: Probing) -> Result<bool> {
        let check = || self.check(&generation.built(), probing);
        // The sync mostly waits for the disk, so it runs beside the probes where the system allows that.
        let (synced, probed) =
            if os::CAN_SYNC_WHAT_RUNS { sys::both(|| generation.sync(), check)? } else { (generation.sync(), check()) };
        let probed = probed?;
        synced?;
        if probed {
            generation.undo_probe()?;
        }
        interrupt::check()?;
        Ok(probed)
    }

    /// Checks a tree's executables against the machine that they are for, and probes them. Returns whether any probe ran.
    pub fn check(&self, built: &BuiltTree, probing: Probing) -> Result<bool> {
        let (context, plan) = (self.context, self.plan);
        let may_run = probing == Probing::Run;
        let machine = match plan.target {
            Target::Only(machine) if plan.locked().is_some() || !may_run => Some(machine),
            _ if may_run => Some(context.target_filter.machine()?),
            _ => None,
        };
        let check = BuildCheck {
            env: context.env,
            probe_timeout: context.probe_timeout,
            machine,
            may_run,
            scratch: self.dir,
            reporter: self.reporter,
        };
        check.check(plan, built, &plan.probes)
    }
}

/// Whether the generation was built for a Python or Node that is no longer on PATH.
pub(super) fn has_lost_its_runtime(context: &Context, plan: &Plan, generation: &Generation) -> Result<bool> {
    let location = runtime::locate(plan, generation.receipt.runtime.as_ref(), context.env)?;
    Ok(matches!(location, RuntimeLocation::Lost(_)))
}

/// Fails if the tool needs a runtime that this machine lacks. Finding that out first saves a download.
pub(super) fn require_runtime(context: &Context, plan: &Plan) -> Result<()> {
    if let Some(packages) = plan.locked() {
        runtime::choose(plan, packages, context.env)?;
    }
    Ok(())
}
