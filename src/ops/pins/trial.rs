//! Builds what is about to be pinned in a throwaway directory, and checks it there.

use serde::Serialize;

use crate::{
    acquire::{Acquirer, Caching},
    build::{self, Built, Fitness},
    model::{Claim, Digest, Download, Entry, Error, Layout, Reporter, Result, Source, Target, ToolName},
    ops::Context,
    plan::{Choice, Content, Plan},
    probe::Probe,
    sys::{
        self,
        files::{self, Private},
        program,
    },
};

/// A build can be 300 MB unpacked, and the temporary directory is often memory.
const BUILDS_AT_ONCE: usize = 2;

pub struct Trial<'a> {
    pub built: Built,
    context: &'a Context<'a>,
    plan: &'a Plan,
    size: u64,
    is_for_here: bool,
    scratch: Private,
    reporter: Reporter<'a>,
}

/// An artifact as it was found.
#[derive(Serialize)]
pub struct Checked {
    pub target: Target,
    pub source: Source,
    pub sha256: Digest,
    pub size: u64,
    pub checked_against: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_sha256: Option<Digest>,
}

impl<'a> Trial<'a> {
    /// `is_for_here` says whether this is the build that this machine would install.
    pub fn build(context: &'a Context, plan: &'a Plan, is_for_here: bool, reporter: Reporter<'a>) -> Result<Self> {
        // Only what `install` is about to need is worth its room in the cache.
        let caching = if is_for_here { context.acquirer.caching } else { Caching::Off("it is for another machine") };
        let scratch = scratch(context, caching)?;
        let acquirer = Acquirer { caching, ..context.acquirer };
        let (built, size) = build::build(plan, &acquirer, &scratch.path().join("build"), reporter)?;
        Ok(Self { built, context, plan, size, is_for_here, scratch, reporter })
    }

    /// Returns whether any probe ran.
    pub fn check(&self, probes: &[Probe]) -> Result<bool> {
        let headers = Fitness {
            env: self.context.env,
            probe_timeout: self.context.probe_timeout,
            machine: if let Target::Only(machine) = self.plan.target { Some(machine) } else { None },
            may_run: false,
            scratch: self.scratch.path(),
            reporter: self.reporter,
        };
        // A file that is no program is then named as such on every target, this one too.
        headers.check(self.plan, &self.built, probes)?;
        Ok(self.is_for_here && Fitness { may_run: true, ..headers }.check(self.plan, &self.built, probes)?)
    }

    pub fn checked(&self) -> Checked {
        let Download { source, expected } = &self.plan.choices()[0].download;
        let checked_against = expected.claims().iter().map(|claim| claim.witness.name()).collect();
        let (target, source, sha256) = (self.plan.target, source.clone(), self.built.sha256);
        Checked { target, source, sha256, size: self.size, checked_against, previous_sha256: None }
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
    let labelled = |item: &T, reporter: Reporter| {
        work(item, reporter).map_err(|error| Error { message: format!("{}: {}", target(item), error.message), ..error })
    };
    items.chunks(BUILDS_AT_ONCE).flat_map(|few| context.each(few, subject, labelled)).collect()
}
