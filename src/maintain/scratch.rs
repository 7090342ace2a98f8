//! Builds a tool in a throwaway directory. Nothing here runs it.

use super::context::ToolContext;
use crate::{
    acquire::{Acquirer, CacheMode},
    build::{self, BuildCheck, BuiltTree},
    model::{Download, Layout, Reporter, Result, Target, TreeEntry},
    plan::{Alternative, Plan, PlanContent},
    probe::Probe,
    sys::{
        self,
        files::{self, PrivateDir},
        program,
    },
};

/// A finished tree that is deleted when this value is dropped.
pub struct ScratchBuild {
    pub built: BuiltTree,
    pub plan: Plan,
    /// The size of the tool's own download.
    pub size: u64,
    dir: PrivateDir,
}

/// Which machine a build is meant for.
#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    /// `install` is about to need the download, so it is kept in the cache.
    This,
    Other,
}

impl ScratchBuild {
    pub fn build(context: &ToolContext, mut plan: Plan, machine: Machine, reporter: Reporter) -> Result<Self> {
        plan.is_only_measured = machine == Machine::Other;
        let cache_mode = match machine {
            Machine::This => context.run.acquirer.cache_mode,
            Machine::Other => CacheMode::Off("it is for another machine"),
        };
        let dir = create_dir(context, cache_mode)?;
        let acquirer = Acquirer { cache_mode, ..context.acquirer() };
        let (built, size) = build::build(&plan, &acquirer, &dir.path().join("build"), reporter)?;
        Ok(Self { built, plan, size, dir })
    }

    /// Checks that the commands are built for the plan's target. If there are `probes`, each command must also be a
    /// program.
    pub fn check_headers(&self, context: &ToolContext, probes: &[Probe]) -> Result<()> {
        self.header_check(context).check(&self.plan, &self.built, probes)?;
        Ok(())
    }

    /// The settings for a check that only reads headers.
    pub fn header_check<'a>(&'a self, context: &'a ToolContext) -> BuildCheck<'a> {
        let machine = match self.plan.target {
            Target::Only(machine) => Some(machine),
            Target::Any => None,
        };
        BuildCheck {
            env: context.run.env,
            probe_timeout: context.run.probe_timeout,
            machine,
            may_run: false,
            scratch: self.dir.path(),
            reporter: context.run.reporter.about(self.plan.tool.as_str()),
        }
    }
}

/// Hardened systems mount the temporary directory noexec. There, a build that is cached is tried in the cache.
fn create_dir(context: &ToolContext, cache_mode: CacheMode) -> Result<PrivateDir> {
    let dir = PrivateDir::temporary(&context.run.env.temporary_dir())?;
    let sample = dir.path().join("sample.exe");
    files::write(&sample, "", TreeEntry::mode(true))?;
    if let Some(cache) = cache_mode.cache()
        && !program::is_runnable(&sample)
    {
        files::create_shared_dirs(cache.dir())?;
        return Ok(PrivateDir::temporary(cache.dir())?);
    }
    Ok(dir)
}

/// The content of a plan for one archive that has no pinned tree digest.
pub fn one_archive(download: Download, layout: Layout) -> PlanContent {
    PlanContent::Archive(vec![Alternative { download, layout, tree: None }])
}

/// The one among `targets` that `install` would take on this machine.
pub fn target_for_this_machine(targets: impl IntoIterator<Item = Target>) -> Option<Target> {
    let host = sys::host().ok()?;
    targets.into_iter().filter(|target| target.rank(host).is_some()).min_by_key(|target| (target.rank(host), *target))
}
