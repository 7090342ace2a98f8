//! What discovery hands to the pipeline: a draft of a pin, and the files that it would pin.

use url::Url;

use super::executables::WantedCommand;
use crate::{
    maintain::{
        edit::{ArtifactDraft, PinDraft},
        metadata::PackageMetadata,
        own_files::HashedFile,
        report::DroppedArtifact,
    },
    manifest::Pin,
    model::{Digest, Layout, PublishedDigest, Source, Target, TreeDigest, Version},
};

pub struct Proposal<'p> {
    /// The pin as far as it is known. The pipeline adds the digests, the signers and, for a new tool, the probes.
    pub draft: PinDraft,
    pub version: Version,
    /// The pin that this one is to replace. It is `None` for a new tool.
    pub previous: Option<Pin<'p>>,
    pub content: Content,
    /// The parts that must be downloaded again.
    pub parts: Vec<PartCandidate>,
    /// The artifacts of `previous` that the draft no longer has.
    pub dropped: Vec<DroppedArtifact>,
}

pub enum Content {
    /// Native builds, which become the draft's artifacts.
    Builds {
        candidates: Vec<Candidate>,
        /// The publisher's checksum file.
        checksums: Option<Url>,
    },
    /// A Python or Node tool that needs a new lock.
    Packages(Box<PackageRequest>),
    /// A Python or Node tool whose lock stays as it is.
    ExistingLock,
}

#[derive(Default)]
pub struct PackageRequest {
    /// It narrows the range of runtimes in the draft.
    pub metadata: PackageMetadata,
    /// The tool's own package, if discovery has read it from a URL. The lock must hold the same bytes.
    pub file_read: Option<HashedFile>,
}

/// A file that may become an artifact or a part.
pub struct Candidate {
    /// Its table in the manifest, as far as it is known.
    pub draft: ArtifactDraft,
    pub target: Target,
    pub source: Source,
    /// The digests that discovery came across. The pipeline looks up further ones.
    pub stated_digests: Vec<PublishedDigest>,
    pub layout: CandidateLayout,
    /// What is pinned in its place now.
    pub pinned: Option<PinnedFile>,
    /// Whether `target` is only a guess, so that a build for another machine is left out and is no error.
    pub is_guess: bool,
}

pub enum CandidateLayout {
    /// The manifest says how to unpack it.
    Pinned(Layout),
    /// It is unpacked whole and searched for these commands, or for the tool's one command if there are none.
    Search(Vec<WantedCommand>),
}

#[derive(Clone, Copy)]
pub struct PinnedFile {
    pub sha256: Digest,
    pub size: Option<u64>,
    pub tree: Option<TreeDigest>,
}

pub struct PartCandidate {
    /// Its position among the draft's parts.
    pub index: usize,
    pub candidate: Candidate,
}

impl Proposal<'_> {
    pub fn for_new_tool(draft: PinDraft, version: Version, content: Content) -> Self {
        Self { draft, version, previous: None, content, parts: Vec::new(), dropped: Vec::new() }
    }

    /// Whether it is for the version that is pinned already, whose files must not change.
    pub(super) fn keeps_version(&self) -> bool {
        self.previous.is_some_and(|pin| pin.tool.version == self.version)
    }
}

impl Candidate {
    /// A build of a new tool. `template` is the text for `source`, with `{version}` in place of the version.
    pub fn new(target: Target, source: Source, template: &str) -> Self {
        Self {
            draft: ArtifactDraft::new(target, &source, template),
            target,
            source,
            stated_digests: Vec::new(),
            layout: CandidateLayout::Search(Vec::new()),
            pinned: None,
            is_guess: false,
        }
    }
}
