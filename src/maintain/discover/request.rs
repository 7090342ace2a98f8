//! What every way of finding a new tool starts from, and the steps that they share.

use url::Url;

use super::{options::AddOptions, spec::exact_version};
use crate::{
    maintain::{
        context::ToolContext,
        edit::PinDraft,
        pipeline::{Candidate, CandidateLayout, Content, Proposal},
        upstream::Upstream,
    },
    model::{Code, DigestOrigin, PublishedDigest, Result, Target, ToolName, Version, comma_list},
};

/// A request to add one tool.
#[derive(Clone, Copy)]
pub struct AddRequest<'a> {
    pub context: &'a ToolContext<'a>,
    pub(super) options: &'a AddOptions,
    pub name: &'a ToolName,
    /// Whether a package gets only the command that npx or uvx would start, in place of all its commands.
    pub(super) main_command_only: bool,
}

impl<'a> AddRequest<'a> {
    pub fn new(context: &'a ToolContext<'a>, options: &'a AddOptions, name: &'a ToolName) -> Self {
        Self { context, options, name, main_command_only: false }
    }

    /// The version that the user wrote, or else the best release of `upstream`.
    pub(super) fn version_from(&self, upstream: &Upstream, wanted: Option<&str>) -> Result<Version> {
        if let Some(wanted) = wanted {
            return exact_version(wanted);
        }
        let context = self.context;
        let policy = context.upstreams.policy_for(&context.policy, std::slice::from_ref(upstream))?;
        let releases = context.upstreams.releases(upstream, None, &policy, context.reporter)?;
        let best = policy.require(&releases, upstream)?;
        if let Some(held_back) = policy.held_back(&releases).filter(|held_back| held_back.is_by_outside_rule) {
            context.reporter.warn(held_back.to_string());
        }
        Ok(best.version.clone())
    }

    /// The digest of `--sha256`, if there is one.
    pub(super) fn given_digest(&self) -> Option<PublishedDigest> {
        Some(PublishedDigest::sha256(DigestOrigin::Given, &[self.options.sha256?]))
    }

    /// A proposal for those of the native builds that the project needs.
    pub(super) fn propose_builds(
        &self,
        draft: PinDraft,
        version: Version,
        mut candidates: Vec<Candidate>,
        checksums: Option<Url>,
    ) -> Result<Proposal<'static>> {
        let targets = self.choose_targets(candidates.iter().map(|candidate| candidate.target).collect())?;
        candidates.retain(|candidate| targets.contains(&candidate.target));
        for candidate in &mut candidates {
            candidate.stated_digests.extend(self.given_digest());
            if !self.options.commands.is_empty() {
                candidate.layout = CandidateLayout::Search(self.options.commands.clone());
            }
        }
        Ok(Proposal::for_new_tool(draft, version, Content::Builds { candidates, checksums }))
    }

    /// Those of `offered` that serve the machines of `--target`, or else of the manifest's `targets`, or else all.
    pub(super) fn choose_targets(&self, offered: Vec<Target>) -> Result<Vec<Target>> {
        let machines = match self.context.run.target_filter.named() {
            None => Vec::new(),
            Some(named) if named.is_empty() => self.context.manifest.served().to_vec(),
            Some(named) => named,
        };
        if machines.is_empty() {
            return Ok(offered);
        }

        let mut chosen = Vec::new();
        for machine in machines {
            let suitable = offered.iter().copied().filter(|target| target.rank(machine).is_some());
            let Some(best) = suitable.min_by_key(|target| (target.rank(machine), *target)) else {
                return Err(Code::NoArtifact
                    .because(format!("there is no build for {machine}"))
                    .hint(format!("choose with --target among: {}", comma_list(&offered))));
            };
            chosen.push(best);
        }
        Ok(chosen)
    }
}
