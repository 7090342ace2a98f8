//! Plans the downloads that a manifest lists itself: a tool's artifacts and its parts.

use super::Override;
use crate::{
    manifest::{Artifact, Pin},
    model::{Code, Download, Expected, InnerPath, Layout, Platform, Result, SourceKind, Target, TreeDigest, Version},
};

/// One download, and how to unpack it.
pub struct Alternative {
    pub download: Download,
    pub layout: Layout,
    /// The digest that the unpacked files must have, if one is pinned.
    pub tree: Option<TreeDigest>,
}

/// A further download that is laid into the tool's tree.
pub struct Part {
    pub choice: Alternative,
    /// The directory of the tool's tree that takes it.
    pub into: InnerPath,
}

/// The artifacts that can serve `version` on `target`, in the order to try them.
pub fn alternatives_for(
    pin: Pin,
    target: Target,
    source_kind: Option<SourceKind>,
    version: &Version,
    version_override: Option<&Override>,
) -> Result<Vec<Alternative>> {
    let mut alternatives = Vec::new();
    for artifact in pin.alternatives(target, source_kind, version)? {
        let layout = artifact.layout(pin.tool, version)?;
        alternatives.push(plan_download(artifact, layout, version, version_override)?);
    }
    Ok(alternatives)
}

/// The parts that fit `target`.
pub fn parts_for(
    pin: Pin,
    target: Target,
    version: &Version,
    version_override: Option<&Override>,
) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for part in pin.parts() {
        if part.target.rank_for(target).is_none() || has_better_variant(pin, part, target) {
            continue;
        }

        // A part that is the same file in every version keeps its pinned digest under an override.
        let version_override = if part.follows_version() { version_override } else { None };
        let choice = plan_download(part, part.layout_as_part(version)?, version, version_override)?;
        let into = match &part.into {
            Some(template) => template.fill(version).map_err(|reason| Code::BadManifest.because(reason))?,
            None => InnerPath::default(),
        };
        parts.push(Part { choice, into });
    }
    Ok(parts)
}

/// An override replaces the pinned digest. The pinned size and `tree` describe another file then, so they are dropped.
fn plan_download(
    artifact: &Artifact,
    layout: Layout,
    version: &Version,
    version_override: Option<&Override>,
) -> Result<Alternative> {
    let source = artifact.source(version)?;
    let alternative = match version_override {
        Some(version_override) => {
            let expected = Expected::AnyOf(version_override.digests.clone());
            Alternative { download: Download { source, expected }, layout, tree: None }
        }
        None => {
            let expected = Expected::Pin { sha256: artifact.sha256, size: artifact.size };
            Alternative { download: Download { source, expected }, layout, tree: artifact.tree() }
        }
    };
    Ok(alternative)
}

/// Whether another part is the same build in the variant, baseline or not, that `target` asks for.
/// Most machines can run both variants, and must get only one.
fn has_better_variant(pin: Pin, part: &Artifact, target: Target) -> bool {
    let (Target::Only(build), Target::Only(machine)) = (part.target, target) else {
        return false;
    };
    if build.baseline == machine.baseline {
        return false;
    }
    let better = Target::Only(Platform { baseline: machine.baseline, ..build });
    pin.parts().any(|other| other.target == better && other.into == part.into)
}
