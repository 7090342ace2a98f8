//! Builds what is about to be pinned in a throwaway directory, and checks it there.

use serde::Serialize;

use super::Terms;
use crate::{
    acquire::{Acquirer, Caching, Hashed},
    build::{self, Built, Fitness},
    model::{Claim, Digest, Download, Entry, Error, Layout, Reporter, Result, Source, Target, ToolName, TreeDigest},
    ops::Context,
    plan::{Choice, Content, Plan},
    probe::Probe,
    sys::{
        self,
        confine::Confinement,
        files::{self, Private},
        program,
    },
};

/// A build can be 300 MB unpacked, and the temporary directory is often memory.
const BUILDS_AT_ONCE: usize = 2;

pub struct Trial<'a> {
    pub built: Built,
    pub plan: Plan,
    pub is_for_here: bool,
    context: &'a Context<'a>,
    terms: Terms<'a>,
    size: u64,
    scratch: Private,
}

/// An artifact as it was found.
#[derive(Serialize)]
pub struct Checked {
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

impl<'a> Trial<'a> {
    /// `is_for_here` says whether this is the build that this machine would install.
    pub fn build(
        context: &'a Context,
        terms: Terms<'a>,
        plan: Plan,
        is_for_here: bool,
        reporter: Reporter,
    ) -> Result<Self> {
        // Only what `install` is about to need is worth its room in the cache.
        let caching = if is_for_here { context.acquirer.caching } else { Caching::Off("it is for another machine") };
        let scratch = scratch(context, caching)?;
        let acquirer = Acquirer { caching, ..context.acquirer };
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

    fn fitness(&self, may_run: bool) -> Fitness<'_> {
        Fitness {
            env: self.context.env,
            probe_timeout: self.context.probe_timeout,
            machine: if let Target::Only(machine) = self.plan.target { Some(machine) } else { None },
            may_run,
            scratch: self.scratch.path(),
            reporter: self.context.reporter.about(self.plan.tool.as_str()),
        }
    }

    pub fn checked(&self) -> Checked {
        let Download { source, expected } = &self.plan.choices()[0].download;
        let checked_against = expected.claims().iter().map(|claim| claim.witness.name()).collect();
        let (target, source, sha256) = (self.plan.target, source.clone(), self.built.sha256);
        Checked {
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

    pub fn hashed(&self) -> Hashed {
        let Download { source, expected } = &self.plan.choices()[0].download;
        Hashed { source: source.clone(), sha256: self.built.sha256, claims: expected.claims().to_vec() }
    }
}

/// Hardened systems mount the temporary directory noexec. A build that is kept in the cache is then tried there.
fn scratch(context: &Context, caching: Caching) -> Result<Private> {
    let usual = Private::temporary(&context.env.temporary_dir())?;
    let sample = usual.path().join("sample.exe");
    files::write(&sample, "", Entry::mode(true))?;
    match caching.cache() {
        Some(cache) if !program::is_runnable(&sample) => {
            files::create_shared_dirs(cache.dir())?;
            Ok(Private::temporary(cache.dir())?)
        }
        _ => Ok(usual),
    }
}

/// An archive whose digest is not known yet.
pub fn first_use(source: &Source, claims: &[Claim], layout: Layout) -> Content {
    Content::Archive(vec![Choice {
        download: Download::first_use(source.clone(), claims.to_vec()),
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
    context: &Context,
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
