//! The results of the maintaining commands. They are part of `--json`, so fields are only ever added.

use std::{collections::BTreeSet, fmt};

use serde::Serialize;

use crate::{
    model::{Digest, Error, Platform, Publisher, Signer, Source, Target, TreeDigest, Version},
    ops::ToolReport,
    sys::confine::Confinement,
};

/// The result of `add`, `import`, `update` or `remove`.
#[derive(Serialize)]
pub struct EditOutcome {
    #[serde(skip)]
    pub reports: Vec<ToolReport<PinDetails>>,
    /// All changes to the manifest and its locks, as a unified diff.
    pub diff: String,
}

/// What was found out while a tool was pinned.
#[derive(Default, Serialize)]
pub struct PinDetails {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_version: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifacts: Option<Vec<ArtifactReport>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Vec<DroppedArtifact>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<LockSummary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signers: Vec<SignerReport>,
    /// How well the probes were confined, if any ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confined: Option<Confinement>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

/// An artifact or a part, as it was downloaded.
#[derive(Serialize)]
pub struct ArtifactReport {
    pub target: Target,
    pub source: Source,
    pub sha256: Digest,
    pub size: u64,
    pub tree: TreeDigest,
    /// The origins of the published digests that it matches.
    pub checked_against: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_size: Option<u64>,
}

#[derive(Serialize)]
pub struct DroppedArtifact {
    pub target: Target,
    pub source: Source,
}

#[derive(Serialize)]
pub struct LockSummary {
    pub packages: usize,
    pub targets: BTreeSet<Platform>,
}

/// What one source serves now, for `digest` and `check --remote`.
#[derive(Serialize)]
pub struct SourceReport {
    pub target: Target,
    pub source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// Who signed the files that come from one publisher.
#[derive(Serialize)]
pub struct SignerReport {
    pub publisher: Publisher,
    pub status: SignerStatus,
    /// The signer to record.
    pub signer: Option<Signer>,
    /// The signer that was recorded, or else the one that signed the pinned version.
    pub previous: Option<Signer>,
    /// Why a file counts as unsigned although it has an attestation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SignerStatus {
    /// The files are signed by the known signer.
    Same,
    /// They are signed, and no signer was known.
    New,
    /// They are not signed by the known signer, and the user has accepted that.
    Accepted,
    Unsigned,
    /// The server would not say, and no signer was known.
    Unknown,
}

/// What a reviewer needs to know about an update.
#[derive(Serialize)]
pub struct Review {
    pub major: bool,
    pub published: Option<String>,
    pub link: Option<String>,
    pub before: VersionFacts,
    pub after: VersionFacts,
    /// The changes to the pin that affect how the tool is downloaded or started.
    pub changes: Vec<KeyChange>,
    pub dependencies: Vec<DependencyChange>,
    /// The questions that got no answer, each of which may hide a change.
    pub unanswered: BTreeSet<String>,
}

/// What a registry says about one version of a package.
#[derive(Default, Clone, Serialize)]
pub struct VersionFacts {
    pub version: String,
    pub license: Option<String>,
    /// The size as the registry counts it.
    pub size: Option<u64>,
    pub install_script: bool,
    /// Why it is deprecated or yanked. The text is empty if the publisher gives no reason.
    pub deprecated: Option<String>,
}

/// A key of the pin that was added, changed or removed. The values are written as TOML.
#[derive(Debug, PartialEq, Serialize)]
pub struct KeyChange {
    /// The key, such as `acp` or `env.NODE_OPTIONS`.
    pub key: String,
    /// The artifact's target, if the key is an artifact's.
    pub target: Option<String>,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// The versions of a package that have left the lock, and those that have entered it.
#[derive(Serialize)]
pub struct DependencyChange {
    pub name: String,
    pub before: Vec<VersionFacts>,
    pub after: Vec<VersionFacts>,
}

impl fmt::Display for KeyChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.key)?;
        if let Some(target) = &self.target {
            write!(f, " for {target}")?;
        }
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => write!(f, " changes from {before} to {after}"),
            (None, Some(after)) => write!(f, " is set to {after}"),
            (_, None) => write!(f, " is removed"),
        }
    }
}
