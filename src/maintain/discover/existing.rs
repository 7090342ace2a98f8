//! A proposal from an existing pin, at the same or another version.
//!
//! Every artifact is downloaded again or dropped. None is carried over, since its digest belongs to one version.

use url::Url;

use super::{
    acp_update::{self, StatedDigests},
    catalog_settings,
    respell::{self, FoundSource},
};
use crate::{
    maintain::{
        context::ToolContext,
        edit::{ArtifactDraft, PinDraft},
        helpers,
        metadata::{PackageMetadata, written_about},
        pipeline::{Candidate, CandidateLayout, Content, PackageRequest, PartCandidate, PinnedFile, Proposal},
        report::DroppedArtifact,
    },
    manifest::{Artifact, Pin},
    model::{Code, Error, Layout, Result, Source, Version, comma_list},
};

/// What happens if an artifact does not exist at the new version, and `--drop-missing` is not given.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingSources {
    Refuse,
    /// It is dropped if another source serves its target.
    DropAlternatives,
}

/// The search for a pin's artifacts at the version of its draft.
struct ArtifactSearch<'a> {
    context: &'a ToolContext<'a>,
    previous: Pin<'a>,
    /// The draft as a pin. It has the new version, and still the old digests.
    moved: Pin<'a>,
    stated_digests: &'a StatedDigests,
    candidates: Vec<Candidate>,
    missing: Vec<MissingArtifact>,
    /// Whether any file was found under another name than its template gives.
    has_respelled: bool,
}

struct MissingArtifact {
    artifact: DroppedArtifact,
    reason: &'static str,
}

/// `draft` is that of `previous`, perhaps with fewer artifacts.
pub fn propose<'p>(
    context: &ToolContext,
    previous: Pin<'p>,
    mut draft: PinDraft,
    version: &Version,
    missing_sources: MissingSources,
) -> Result<Proposal<'p>> {
    let keeps_version = *version == previous.tool.version;
    if !keeps_version {
        draft.set("version", version.as_str());
    }
    if previous.tool.python.is_some() {
        helpers::find_python_index(context)?;
    }
    let stated_digests = acp_update::follow_registry(context, previous, version, &mut draft)?;

    catalog_settings::fill_in_purl(context, previous, &mut draft)?;

    let has_bad_lock = matches!(previous.lock(), Some(Err(_)));
    let needs_metadata = !keeps_version || context.allow.refresh || has_bad_lock;
    let metadata =
        if needs_metadata { PackageMetadata::of_pin(context, previous, version)? } else { PackageMetadata::default() };
    follow_package_description(context, previous, version, &metadata, &mut draft)?;

    let parsed = draft.parse(context.manifest)?;
    let moved = parsed.pin_in(context.manifest)?;
    let parts = part_candidates(moved, &draft, keeps_version)?;

    let mut dropped = Vec::new();
    let content = if previous.lock().is_none() {
        let mut search = ArtifactSearch::new(context, previous, moved, &stated_digests);
        search.run(&draft.artifacts)?;
        search.require_enough(missing_sources)?;
        let checksums = search.checksum_file(&mut draft)?;
        dropped.extend(search.missing.into_iter().map(|missing| missing.artifact));
        Content::Builds { candidates: search.candidates, checksums }
    } else if needs_metadata || context.allow.dependencies {
        Content::Packages(Box::new(PackageRequest { metadata, file_read: None }))
    } else {
        Content::ExistingLock
    };
    Ok(Proposal { draft, version: version.clone(), previous: Some(previous), content, parts, dropped })
}

/// A description, licence or homepage that was copied from the package follows it. One that was typed stays.
fn follow_package_description(
    context: &ToolContext,
    previous: Pin,
    version: &Version,
    metadata: &PackageMetadata,
    draft: &mut PinDraft,
) -> Result<()> {
    let mut differing = written_about(previous);
    differing.retain(|key, written| metadata.about.get(key).map(String::as_str) != Some(*written));
    if differing.is_empty() || metadata.about.is_empty() {
        return Ok(());
    }
    let old_metadata = if *version == previous.tool.version {
        PackageMetadata::default()
    } else {
        PackageMetadata::of_pin(context, previous, &previous.tool.version)?
    };

    for (key, written) in differing {
        let (old, new) = (old_metadata.about.get(key), metadata.about.get(key));
        let was_copied = old.is_some_and(|old| old == written);
        if was_copied {
            draft.keys.remove(key);
            if let Some(new) = new {
                draft.set(key, new.as_str());
            }
        }
        if key == "license" && old != new {
            let new = new.map_or("not stated", String::as_str);
            let outcome = if was_copied { "in place of" } else { "but the manifest still says" };
            context.reporter.warn(format!("the licence of {version} is {new}, {outcome} {written}"));
        }
    }
    Ok(())
}

/// A part without `{version}` has releases of its own, so it stays as it is when the tool moves.
fn part_candidates(moved: Pin, draft: &PinDraft, keeps_version: bool) -> Result<Vec<PartCandidate>> {
    let version = &moved.tool.version;
    let mut parts = Vec::new();
    for (index, (part, part_draft)) in moved.parts().zip(&draft.parts).enumerate() {
        if keeps_version || part.follows_version() {
            let candidate = candidate(part, part_draft, part.source(version)?, part.layout_as_part(version)?);
            parts.push(PartCandidate { index, candidate });
        }
    }
    Ok(parts)
}

fn candidate(artifact: &Artifact, draft: &ArtifactDraft, source: Source, layout: Layout) -> Candidate {
    Candidate {
        draft: draft.clone(),
        target: artifact.target,
        source,
        stated_digests: Vec::new(),
        layout: CandidateLayout::Pinned(layout),
        pinned: Some(PinnedFile { sha256: artifact.sha256, size: artifact.size, tree: artifact.tree() }),
        is_guess: false,
    }
}

impl<'a> ArtifactSearch<'a> {
    fn new(context: &'a ToolContext, previous: Pin<'a>, moved: Pin<'a>, stated_digests: &'a StatedDigests) -> Self {
        let (candidates, missing) = (Vec::new(), Vec::new());
        Self { context, previous, moved, stated_digests, candidates, missing, has_respelled: false }
    }

    /// Asks every source whether it has the file, before any file is downloaded.
    fn run(&mut self, drafts: &[ArtifactDraft]) -> Result<()> {
        let version = &self.moved.tool.version;
        for (artifact, draft) in self.moved.artifacts(None).zip(drafts) {
            let source = artifact.source(version)?;
            self.require_movable(artifact, &source)?;
            if let Some(reason) = self.reason_to_skip(artifact) {
                self.note_missing(artifact, source, reason);
                continue;
            }
            let found = respell::find_artifact(self.context, artifact, version);
            let Some(found) = found.map_err(|error| self.advise_on_outage(artifact, error))? else {
                self.note_missing(artifact, source, "does not exist");
                continue;
            };

            let mut candidate = candidate(artifact, draft, found.source, artifact.layout(self.moved.tool, version)?);
            if let Some(template) = found.new_template {
                candidate.draft.set(candidate.source.kind(), template);
                self.has_respelled = true;
            }
            candidate.stated_digests.extend(self.stated_digests.get(&candidate.source).cloned().flatten());
            self.candidates.push(candidate);
        }
        self.warn_of_unneeded_builds();
        Ok(())
    }

    fn require_movable(&self, artifact: &Artifact, source: &Source) -> Result<()> {
        let (name, version) = (self.moved.name, &self.moved.tool.version);
        let is_from_registry = self.stated_digests.contains_key(source);
        if *version == self.previous.tool.version || artifact.follows_version() || is_from_registry {
            return Ok(());
        }
        Err(Code::BadManifest
            .because(format!("{source} has no `{{version}}` in it, so it cannot serve {version}"))
            .hint(format!("edit the source and `version`, then run `hatpin update --refresh {name}`")))
    }

    fn reason_to_skip(&self, artifact: &Artifact) -> Option<&'static str> {
        let context = self.context;
        if context.run.target_filter.source.is_some_and(|kind| kind != artifact.kind()) {
            return Some("is ruled out by --source");
        }
        if context.allow.drop_missing && !context.manifest.serves(artifact.target) {
            return Some("is ruled out by `targets`");
        }
        None
    }

    fn note_missing(&mut self, artifact: &Artifact, source: Source, reason: &'static str) {
        self.missing.push(MissingArtifact { artifact: DroppedArtifact { target: artifact.target, source }, reason });
    }

    /// Each build can be hundreds of megabytes, so the user learns how to do without those that nobody needs.
    fn warn_of_unneeded_builds(&self) {
        let mut unneeded: Vec<_> = self.candidates.iter().map(|candidate| candidate.target).collect();
        unneeded.retain(|target| !self.context.manifest.serves(*target));
        unneeded.dedup();
        if !unneeded.is_empty() {
            self.context.reporter.warn(format!(
                "also downloading the builds for {}, which `targets` does not ask for; \
                 `hatpin update {}@{} --drop-missing` takes them out of the manifest",
                comma_list(unneeded),
                self.moved.name,
                self.moved.tool.version
            ));
        }
    }

    fn require_enough(&self, missing_sources: MissingSources) -> Result<()> {
        let version = &self.moved.tool.version;
        let mut lines = String::new();
        for MissingArtifact { artifact, reason } in &self.missing {
            lines += &format!("\n  {}: {} {reason}", artifact.target, artifact.source);
        }
        if self.candidates.is_empty() {
            return Err(Code::NoRelease
                .because(format!("no artifact of {version} is to be had{lines}"))
                .hint("check the version; a private GitHub release needs GITHUB_TOKEN"));
        }

        let mut needed: Vec<_> = self.missing.iter().map(|missing| missing.artifact.target).collect();
        needed.retain(|target| self.context.manifest.serves(*target));
        if needed.is_empty() || self.context.allow.drop_missing {
            return Ok(());
        }
        let are_alternatives = needed.iter().all(|target| self.candidates.iter().any(|found| found.target == *target));
        if are_alternatives && missing_sources == MissingSources::DropAlternatives {
            self.context.reporter.warn(format!("left out these sources, since each target has another:{lines}"));
            return Ok(());
        }

        let hint = if are_alternatives {
            "each target has another source, and one source may lag behind the other for good; \
             --drop-missing takes these out of the manifest"
        } else {
            "correct their sources or wait for the upload; --drop-missing takes them out of the manifest"
        };
        Err(Code::NoArtifact
            .because(format!("some artifacts of {version} are missing, so nothing was changed{lines}"))
            .hint(hint))
    }

    /// The URL of the checksum file. If the artifacts have moved to another spelling of the tag, it moves with them.
    fn checksum_file(&self, draft: &mut PinDraft) -> Result<Option<Url>> {
        let (Some(template), version) = (&self.moved.tool.checksums, &self.moved.tool.version) else {
            return Ok(None);
        };
        if self.has_respelled
            && let Some(found) = respell::find_respelled_url(self.context, template.as_str(), version)?
            && let FoundSource { source: Source::Url(url), new_template: Some(template) } = found
        {
            draft.set("checksums", template);
            return Ok(Some(url));
        }
        Ok(template.fill(version).ok())
    }

    /// An outage says nothing about the release, so it never drops an artifact by itself. Another kind of source is
    /// advised only if it has this version.
    fn advise_on_outage(&self, artifact: &Artifact, error: Error) -> Error {
        let version = &self.moved.tool.version;
        let other = self.moved.artifacts(None).find(|other| other.kind() != artifact.kind());
        let (Some(other), Code::Unreachable) = (other, error.code) else {
            return error;
        };
        match respell::find_artifact(self.context, other, version) {
            Ok(Some(FoundSource { source, .. })) => error.hint(format!(
                "every source must be read, so nothing was changed; use --mirror, or keep only the {kind} artifacts \
                 with --source {kind} --drop-missing",
                kind = source.kind()
            )),
            Ok(None) => error.hint(format!(
                "the tool's other source does not have {version}, so it cannot stand in; \
                 use --mirror, or choose a version that it has"
            )),
            Err(_) => error,
        }
    }
}
