//! The first step of the pipeline: download every file, and compare it with the digests that are published for it.

use super::{
    builds::{self, Role},
    packages::{self, NewLock},
    proposal::{Candidate, Content, Proposal},
};
use crate::{
    maintain::{
        context::ToolContext,
        edit::PinDraft,
        own_files::{self, HashedFile},
        report::{LockSummary, PinDetails},
        scratch::ScratchBuild,
        upstream::package_of,
    },
    manifest::Pin,
    model::{Result, Version},
};

/// A pin whose files have been downloaded and hashed. None of them has been run.
pub struct Downloaded<'p> {
    pub(super) draft: PinDraft,
    pub(super) version: Version,
    pub(super) previous: Option<Pin<'p>>,
    /// The files whose signer is to be checked.
    pub(super) own_files: Vec<HashedFile>,
    pub(super) runnable: Runnable,
    pub(super) details: PinDetails,
}

/// What the probes will run.
pub(super) enum Runnable {
    /// The builds for this machine. There are several if its target has alternatives.
    Builds(Vec<ScratchBuild>),
    Packages(Box<NewLock>),
    Nothing,
}

impl<'p> Downloaded<'p> {
    /// Takes a pin as it stands, so that the signer of `files` can be checked. The result cannot be run.
    pub fn as_pinned(pin: Pin<'p>, files: Vec<HashedFile>) -> Result<Self> {
        Ok(Self {
            draft: PinDraft::of_pin(pin)?,
            version: pin.tool.version.clone(),
            previous: Some(pin),
            own_files: files,
            runnable: Runnable::Nothing,
            details: PinDetails::default(),
        })
    }
}

impl<'p> Proposal<'p> {
    pub fn download(self, context: &ToolContext) -> Result<Downloaded<'p>> {
        if !self.keeps_version() {
            self.require_old_enough(context)?;
        }

        let mut downloaded = Downloaded {
            draft: self.draft.clone(),
            version: self.version.clone(),
            previous: self.previous,
            own_files: Vec::new(),
            runnable: Runnable::Nothing,
            details: PinDetails::default(),
        };
        match &self.content {
            Content::Builds { candidates, checksums } => {
                let candidates: Vec<_> = candidates.iter().collect();
                let mut builds = builds::download(context, &self, &candidates, checksums.as_ref(), Role::Artifact)?;
                builds::reconcile(&mut builds)?;
                downloaded.take_builds(builds);
            }
            Content::Packages(request) => {
                let new_lock = packages::lock(context, &mut downloaded.draft, self.previous, request)?;
                downloaded.take_lock(new_lock);
            }
            Content::ExistingLock => {
                if let Some(pin) = self.previous {
                    downloaded.own_files = own_files::of_pin(pin)?;
                }
            }
        }
        downloaded.download_parts(context, &self)?;

        if let Some(previous) = self.previous
            && !matches!(self.content, Content::ExistingLock)
        {
            downloaded.details.previous_version = Some(previous.tool.version.clone());
        }
        if self.previous.is_some() && matches!(self.content, Content::Builds { .. }) {
            downloaded.details.dropped = Some(self.dropped);
        }
        Ok(downloaded)
    }

    /// A version that the user names is exempt from hatpin's `range` and `min_age`. It is not exempt from a package
    /// manager's own minimum age, since that package manager would refuse it too.
    fn require_old_enough(&self, context: &ToolContext) -> Result<()> {
        let (upstreams, reporter) = (&context.upstreams, context.reporter);
        if let Content::Builds { candidates, .. } = &self.content {
            let sources = candidates.iter().map(|candidate| &candidate.source);
            return upstreams.require_sources_before_cutoff(sources, reporter);
        }
        let parsed = self.draft.parse(context.manifest)?;
        match package_of(parsed.pin_in(context.manifest)?) {
            Some(package) => upstreams.require_before_cutoff(&package, &self.version, reporter),
            None => Ok(()),
        }
    }
}

impl Downloaded<'_> {
    fn take_builds(&mut self, builds: Vec<builds::DownloadedBuild>) {
        let mut runnable = Vec::new();
        let mut reports = Vec::new();
        self.draft.artifacts.clear();
        for build in builds {
            self.draft.artifacts.push(build.draft);
            self.own_files.push(build.file);
            reports.push(build.report);
            runnable.extend(build.runnable);
        }
        if self.previous.is_none() {
            move_shared_bin_to_tool(&mut self.draft);
        }
        self.details.artifacts = Some(reports);
        self.runnable = Runnable::Builds(runnable);
    }

    fn take_lock(&mut self, new_lock: NewLock) {
        let lock = &new_lock.lock;
        self.own_files = own_files::of_lock(lock);
        let packages = lock.pypi.len() + lock.npm.len();
        self.details.lock = Some(LockSummary { packages, targets: lock.targets.clone() });
        self.runnable = Runnable::Packages(Box::new(new_lock));
    }

    fn download_parts(&mut self, context: &ToolContext, proposal: &Proposal) -> Result<()> {
        let candidates: Vec<&Candidate> = proposal.parts.iter().map(|part| &part.candidate).collect();
        let builds = builds::download(context, proposal, &candidates, None, Role::Part)?;
        for (part, build) in proposal.parts.iter().zip(builds) {
            self.draft.parts[part.index] = build.draft;
            self.details.artifacts.get_or_insert_default().push(build.report);
        }
        Ok(())
    }
}

/// If all the artifacts have the same `bin`, it is written once, on the tool.
fn move_shared_bin_to_tool(draft: &mut PinDraft) {
    let Some(bin) = draft.artifacts.first().and_then(|artifact| artifact.keys.get("bin")).cloned() else {
        return;
    };
    if draft.artifacts.iter().all(|artifact| artifact.keys.get("bin") == Some(&bin)) {
        for artifact in &mut draft.artifacts {
            artifact.keys.remove("bin");
        }
        draft.set("bin", bin);
    }
}
