//! The flags that several of the maintaining commands share.

use super::upstream::Policy;
use crate::{
    manifest::{Age, Manifest},
    model::ToolName,
};

/// The flags that decide which release is chosen. They take precedence over the manifest's keys.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct PolicyFlags {
    /// Stay within this semver range, such as ^1.50
    #[arg(long)]
    pub range: Option<semver::VersionReq>,
    /// Pass over releases younger than this, such as 3d or 12h
    #[arg(long, value_name = "AGE")]
    pub min_age: Option<Age>,
    /// Take prereleases too
    #[arg(long)]
    pub prerelease: bool,
}

impl PolicyFlags {
    /// Combines the flags with the keys of the manifest, and of the tool if it is pinned already.
    pub fn policy(&self, manifest: &Manifest, name: &ToolName) -> Policy {
        let tool = manifest.find(name).map(|pin| pin.tool);
        let min_age = self.min_age.or(tool.and_then(|tool| tool.min_age)).or(manifest.document.min_age);
        Policy {
            range: self.range.clone().or_else(|| tool?.range.clone()),
            min_age: min_age.map(|age| age.0).unwrap_or_default(),
            prerelease: self.prerelease || tool.is_some_and(|tool| tool.prerelease),
            denied: manifest.denied_versions(name),
            cutoff: None,
        }
    }
}

/// What the user has allowed that would otherwise be refused or not done.
#[derive(Clone, Copy, Default)]
pub struct AllowFlags {
    /// Pin other bytes under the same version.
    pub refresh: bool,
    /// Resolve a lock again although its version stays the same.
    pub dependencies: bool,
    /// Drop the artifacts that the upstream lacks, or that `--source` or `targets` rules out.
    pub drop_missing: bool,
    /// Take a release from another signer, or from none.
    pub accept_signer: bool,
    /// Run nothing.
    pub no_probe: bool,
}
