//! Makes a tool ready to start: finds it, repairs it or builds it in the tool cache.

use std::path::Path;

use super::{
    Context, Status, ToolReport,
    lookup::{self, CacheSearch, DamagedEntry, FoundTool, probes_digest},
    stage::{Probing, Stage, require_runtime},
};
use crate::{
    build::{
        BuiltTree, TREE, bytecode,
        runtime::{self, RuntimeLocation},
    },
    model::{Code, Reporter, Result, comma_list},
    plan::{BytecodeRequest, Plan},
    store::{Drift, DriftKind, Generation, ProcessSnapshot},
    sys::{
        files::{self, PrivateDir},
        interrupt, os,
    },
    tool_cache::{EntryBuilder, ToolCache},
};

/// A tool that can be started, and what it took to get there.
pub(super) struct ReadyTool {
    pub found: FoundTool,
    pub status: Status,
    probed: bool,
    /// The damage that was repaired.
    drift: Vec<Drift>,
}

impl ReadyTool {
    fn as_found(found: FoundTool) -> Self {
        if let Some(entry) = &found.entry {
            entry.record_use();
        }
        Self { found, status: Status::Current, probed: false, drift: Vec::new() }
    }

    pub fn report(&self) -> ToolReport {
        let Generation { dir, receipt, .. } = &self.found.generation;
        ToolReport {
            probed: self.probed,
            drift: self.drift.clone(),
            path: Some(dir.join(TREE).display().to_string()),
            runtime: receipt.runtime.clone(),
            ..ToolReport::of_receipt(receipt, self.status)
        }
    }
}

/// For `run`, `env` and shims: returns the tool intact and probed, from a bin directory or from the tool cache.
pub(super) fn ensure_ready(context: &Context, plan: &Plan, reporter: Reporter) -> Result<ReadyTool> {
    match lookup::find_installed(context, plan)? {
        Some(installed) => Ok(ReadyTool::as_found(installed)),
        None => ensure_cached(context, plan, Probing::Run, reporter),
    }
}

/// Makes sure that the tool cache has an intact entry for the plan.
pub(super) fn ensure_cached(context: &Context, plan: &Plan, probing: Probing, reporter: Reporter) -> Result<ReadyTool> {
    interrupt::check()?;
    let cache = context.acquirer.cache_mode.require()?;
    if probing == Probing::Run && os::is_mounted_noexec(cache.dir()) {
        return Err(Code::CannotRun
            .because(format!("the cache, {}, is on a filesystem that is mounted noexec", cache.dir().display()))
            .hint("set HATPIN_CACHE_DIR to a directory where programs may run"));
    }

    let search = lookup::search_cache(context, plan)?;
    let has_unprobed = search.unprobed.is_some();
    if let Some(found) = usable(search, probing) {
        return Ok(ReadyTool::as_found(found));
    }
    require_runtime(context, plan)?;

    let builder = match EntryBuilder::start(ToolCache::new(cache), plan, reporter) {
        Ok(builder) => builder,
        Err(error) if has_unprobed && error.code == Code::Io => {
            return probe_in_read_only_cache(context, plan, reporter);
        }
        Err(error) => return Err(error),
    };
    let stage = Stage { context, plan, dir: builder.staging(), reporter };

    // Another run may have done the work while this one waited.
    let mut search = lookup::search_cache(context, plan)?;
    let mut drift = Vec::new();
    if search.ready.is_none() && !search.damaged.is_empty() {
        drift.clone_from(&search.damaged[0].drift);
        repair(&search.damaged, reporter)?;
        search = lookup::search_cache(context, plan)?;
    }

    // An earlier release did not compile its entries. Without a compiled copy, their bytecode would go at each start.
    let lacks_bytecode = |found: &FoundTool| bytecode::applies_to(plan) && !found.generation.receipt.bytecode;
    let mut tool = match (search.ready, search.unprobed) {
        (Some(found), _) if lacks_bytecode(&found) && !drift.is_empty() => build_entry(&builder, &stage, probing)?,
        (Some(found), _) => ReadyTool::as_found(found),
        (None, Some(found)) if probing == Probing::Skip => ReadyTool::as_found(found),
        (None, Some(found)) => probe_in_place(&stage, found)?,
        (None, None) => build_entry(&builder, &stage, probing)?,
    };
    // Bytecode is not damage. A script that writes some at each start would be "repaired" every time.
    drift.retain(|drift| !is_added_bytecode(drift));
    if !drift.is_empty() {
        reporter.note(format!("repaired {}", comma_list(&drift)));
        tool.status = Status::Repaired;
        tool.drift = drift;
    }
    Ok(tool)
}

fn usable(search: CacheSearch, probing: Probing) -> Option<FoundTool> {
    match probing {
        Probing::Run => search.ready,
        Probing::Skip => search.intact(),
    }
}

fn is_added_bytecode(drift: &Drift) -> bool {
    drift.change == DriftKind::Added && bytecode::is_bytecode(&drift.path)
}

/// Cleans or removes the damaged entries that are not in use. The others stay as they are, and a new one is made.
fn repair(damaged: &[DamagedEntry], reporter: Reporter) -> Result<()> {
    let mut to_remove = Vec::new();
    for DamagedEntry { entry, drift } in damaged {
        let paths: Vec<&Path> = drift.iter().map(|drift| drift.path.as_path()).collect();
        let cleaned = if drift.iter().all(is_added_bytecode) {
            // Even a running Python does without its bytecode.
            paths.into_iter().try_for_each(files::remove)
        } else if drift.iter().all(|drift| drift.change == DriftKind::Added) {
            entry.remove_added_files(&paths).map(drop)
        } else {
            to_remove.push(entry);
            Ok(())
        };
        if let Err(error) = cleaned {
            reporter.detail(format!("{} was not cleaned: {error}", entry.dir.display()));
        }
    }

    if !to_remove.is_empty() {
        let processes = ProcessSnapshot::now()?;
        for entry in to_remove {
            if let Err(error) = entry.remove(&processes, false) {
                reporter.detail(format!("{} was not removed: {error}", entry.dir.display()));
            }
        }
    }
    Ok(())
}

fn build_entry(builder: &EntryBuilder, stage: &Stage, probing: Probing) -> Result<ReadyTool> {
    let (context, plan) = (stage.context, stage.plan);
    let mut built = match copy_own_entry(stage)? {
        Some(copy) => copy,
        None => match stage.copy_vouched_entry()? {
            Some(copy) => copy,
            None => stage.build(&[])?,
        },
    };
    if bytecode::applies_to(plan) && !built.has_bytecode {
        bytecode::add(plan, &BytecodeRequest::default(), &mut built, &context.acquirer, stage.reporter)?;
    }
    let mut generation = Generation::seal(plan, built)?;
    let probed = stage.check_and_sync(&generation, probing)?;

    let (entry, lease) = builder.finish(&mut generation)?;
    if probing == Probing::Run {
        entry.record_passed_probes(probes_digest(plan));
    }
    let runtime = match runtime::locate(plan, generation.receipt.runtime.as_ref(), context.env)? {
        RuntimeLocation::At(path) => Some(path),
        RuntimeLocation::Irrelevant | RuntimeLocation::Lost(_) => None,
    };
    let found = FoundTool { generation, runtime, entry: Some(entry), lease };
    Ok(ReadyTool { found, status: Status::Installed, probed, drift: Vec::new() })
}

/// This user may have an entry with the same files, which has other variables or has had files added while it runs.
fn copy_own_entry(stage: &Stage) -> Result<Option<BuiltTree>> {
    let cache = ToolCache::new(stage.context.acquirer.cache_mode.require()?);
    for entry in cache.entries_for(&stage.plan.tool, &stage.plan.version)? {
        if let Ok(Some(_lease)) = entry.lease()
            && files::foreign_owner(&entry.receipt_path())?.is_none()
            && let Some(generation) = entry.open()?
            && let Some(copy) = stage.copy(&generation)?
        {
            return Ok(Some(copy));
        }
    }
    Ok(None)
}

/// Probes an entry that `fetch --unpack` made, or that another project probed differently.
fn probe_in_place(stage: &Stage, found: FoundTool) -> Result<ReadyTool> {
    let probed = stage.check(&found.generation.built(), Probing::Run);
    // Even a probe that failed may have written into the tree. An I/O error here means that the entry is not this user's
    // to change, and then the probe could not change it either.
    let cleaned = found.generation.undo_probe();
    let probed = probed?;
    if let Err(error) = cleaned
        && error.code != Code::Io
    {
        return Err(error);
    }
    if let Some(entry) = &found.entry {
        entry.record_passed_probes(probes_digest(stage.plan));
    }
    Ok(ReadyTool { probed, ..ReadyTool::as_found(found) })
}

/// A read-only cache cannot record that the probes have passed, so they run at each start.
fn probe_in_read_only_cache(context: &Context, plan: &Plan, reporter: Reporter) -> Result<ReadyTool> {
    let Some(found) = lookup::search_cache(context, plan)?.intact() else {
        return Err(Code::Io.because("the cache changed while it was being read").hint("run the command again"));
    };
    let scratch = PrivateDir::temporary(&context.env.temporary_dir())?;
    probe_in_place(&Stage { context, plan, dir: scratch.path(), reporter }, found)
}
