//! Builds what is about to be pinned in a throwaway directory, and checks it there.

use serde::Serialize;

use super::{PinSettings, signer_check::HashedFile};
use crate::{
    acquire::{Acquirer, CacheMode},
    build::{self, BuildCheck, BuiltTree},
    maintain::MaintainContext,
    model::{
        Digest, Download, Error, Layout, PublishedDigest, Reporter, Result, Source, Target, ToolName, TreeDigest,
        TreeEntry,
    },
    plan::{Alternative, Plan, PlanContent},
    probe::Probe,
    sys::{
        self,
        confine::Confinement,
        files::{self, PrivateDir},
        program,
    },
};

/// A build can be 300 MB unpacked, and the temporary directory is often memory.
const BUILDS_AT_ONCE: usize = 2;

pub struct ScratchBuild<'a> {
    pub built: BuiltTree,
    pub plan: Plan,
    pub is_for_here: bool,
    context: &'a MaintainContext<'a>,
    terms: PinSettings<'a>,
    size: u64,
    scratch: PrivateDir,
}

/// An artifact as it was found.
#[derive(Serialize)]
pub struct ArtifactReport {
    pub target: Target,
    pub source: Source,
    pub sha256: Digest,
    pub size: u64,
    pub tree: TreeDigest,
    pub checked_against: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_size: Option<u64>,
}

impl<'a> ScratchBuild<'a> {
    /// `is_for_here` says whether this is the build that this machine would install.
    pub fn build(
        context: &'a MaintainContext,
        terms: PinSettings<'a>,
        plan: Plan,
        is_for_here: bool,
        reporter: Reporter,
    ) -> Result<Self> {
        // Only what `install` is about to need is worth its room in the cache.
        let cache_mode =
            if is_for_here { context.acquirer.cache_mode } else { CacheMode::Off("it is for another machine") };
        let scratch = scratch(context, cache_mode)?;
        let acquirer = Acquirer { cache_mode, ..context.acquirer };
        let (built, size) = build::build(&plan, &acquirer, &scratch.path().join("build"), reporter)?;
        Ok(Self { built, plan, is_for_here, context, terms, size, scratch })
    }

    /// Runs nothing. A file that is no program is named as such on every target, this one too.
    pub fn check_headers(&self, probes: &[Probe]) -> Result<()> {
        self.fitness(false).check(&self.plan, &self.built, probes).map(drop)
    }

    /// Only for a build whose signer has been checked. Returns whether any probe ran.
    pub fn check(&self, probes: &[Probe]) -> Result<bool> {
        self.check_headers(probes)?;
        let project = (self.terms.confinement(&[]) > Confinement::None).then_some(self.terms.project);
        let may_run = self.is_for_here && !self.terms.waivers.no_probe;
        Ok(may_run && self.fitness(true).check_away_from(project, &self.plan, &self.built, probes)?)
    }

    fn fitness(&self, may_run: bool) -> BuildCheck<'_> {
        BuildCheck {
            env: self.context.env,
            probe_timeout: self.context.probe_timeout,
            machine: if let Target::Only(machine) = self.plan.target { Some(machine) } else { None },
            may_run,
            scratch: self.scratch.path(),
            reporter: self.context.reporter.about(self.plan.tool.as_str()),
        }
    }

    pub fn checked(&self) -> ArtifactReport {
        let Download { source, expected } = &self.plan.alternatives()[0].download;
        let checked_against =
            expected.published_digests().iter().map(|published_digest| published_digest.origin.name()).collect();
        let (target, source, sha256) = (self.plan.target, source.clone(), self.built.sha256);
        ArtifactReport {
            target,
            source,
            sha256,
            size: self.size,
            tree: TreeDigest::of(&self.built.files),
            checked_against,
            previous_sha256: None,
            previous_size: None,
        }
    }

    pub fn hashed(&self) -> HashedFile {
        let Download { source, expected } = &self.plan.alternatives()[0].download;
        HashedFile {
            source: source.clone(),
            sha256: self.built.sha256,
            published_digests: expected.published_digests().to_vec(),
        }
    }
}

/// Hardened systems mount the temporary directory noexec. A build that is kept in the cache is then tried there.
fn scratch(context: &MaintainContext, cache_mode: CacheMode) -> Result<PrivateDir> {
    let usual = PrivateDir::temporary(&context.env.temporary_dir())?;
    let sample = usual.path().join("sample.exe");
    files::write(&sample, "", TreeEntry::mode(true))?;
    match cache_mode.cache() {
        Some(cache) if !program::is_runnable(&sample) => {
            files::create_shared_dirs(cache.dir())?;
            Ok(PrivateDir::temporary(cache.dir())?)
        }
        _ => Ok(usual),
    }
}

/// An archive whose digest is not known yet.
pub fn first_use(source: &Source, published_digests: &[PublishedDigest], layout: Layout) -> PlanContent {
    PlanContent::Archive(vec![Alternative {
        download: Download::first_use(source.clone(), published_digests.to_vec()),
        layout,
        tree: None,
    }])
}

/// The one among `targets` that `install` would take on this machine.
pub fn best_for_here(targets: impl IntoIterator<Item = Target>) -> Option<Target> {
    let host = sys::host().ok()?;
    targets.into_iter().filter_map(|target| Some((target.rank(host)?, target))).min().map(|(_, best)| best)
}

/// Works through the builds of a tool a few at a time, and stops at the first failure.
pub fn each_build<T: Sync, R: Send>(
    context: &MaintainContext,
    tool: &ToolName,
    items: &[T],
    target: impl Fn(&T) -> Target + Sync,
    work: impl Fn(&T, Reporter) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let subject = |item: &T| format!("{tool} {}", target(item));
    let work = |item: &T, reporter: Reporter| work(item, reporter).map_err(|error| labelled(target(item), error));
    items.chunks(BUILDS_AT_ONCE).flat_map(|few| context.each(few, subject, work)).collect()
}

pub fn labelled(target: Target, error: Error) -> Error {
    Error { message: format!("{target}: {}", error.message), ..error }
}
