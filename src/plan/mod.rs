//! From a pin, its lock, a target and an override to exactly what may be installed.

mod locked;
mod modules;
mod overrides;
mod parts;
mod target_filter;
mod wheels;

pub use locked::{LockedPackage, PackagePlan, PackageSet, plan_locked};
pub use modules::ModuleSet;
pub use overrides::{Override, OverrideNames, override_for, override_names, stray_variables};
pub use parts::{Part, parts_for};
pub use target_filter::{PlannedTool, TargetFilter};
pub use wheels::{WheelSet, build_tools};

use crate::{
    manifest::{Artifact, Pin},
    model::{
        Code, CommandName, Digest, Download, Error, Expected, Layout, Result, SourceKind, Target, ToolName, TreeDigest,
        Variables, Version,
    },
    probe::Probe,
};

pub struct Plan {
    pub tool: ToolName,
    pub version: Version,
    pub overridden: bool,
    pub target: Target,
    pub content: PlanContent,
    pub parts: Vec<Part>,
    pub env: Variables,
    pub probes: Vec<Probe>,
}

pub enum PlanContent {
    /// Alternatives that hold the same program, in the order to try them. Never empty.
    Archive(Vec<Alternative>),
    Packages(Box<PackagePlan>),
}

pub struct Alternative {
    pub download: Download,
    pub layout: Layout,
    /// What the download must unpack to.
    pub tree: Option<TreeDigest>,
}

impl Plan {
    pub fn new(pin: Pin, target: Target, kind: Option<SourceKind>, over: Option<&Override>) -> Result<Self> {
        if let Some(lock) = pin.lock() {
            return plan_locked(pin, lock?, target, kind, over);
        }
        let version = over.map_or(&pin.tool.version, |over| &over.version);
        let choose = |artifact: &Artifact| {
            let expected = match over {
                Some(over) => Expected::AnyOf(over.digests.clone()),
                None => Expected::Pin { sha256: artifact.sha256, size: artifact.size },
            };
            Ok(Alternative {
                download: Download { source: artifact.source(version)?, expected },
                layout: artifact.layout(pin.tool, version)?,
                tree: artifact.tree().filter(|_| over.is_none()),
            })
        };
        let alternatives = pin.alternatives(target, kind, version)?.into_iter().map(choose).collect::<Result<_>>()?;
        let parts = parts_for(pin, target, version, over)?;
        Ok(Self {
            overridden: over.is_some(),
            parts,
            ..Self::with(pin, version, target, PlanContent::Archive(alternatives))
        })
    }

    /// The pin's variables and probes, around other content.
    pub fn with(pin: Pin, version: &Version, target: Target, content: PlanContent) -> Self {
        Self {
            env: pin.tool.env.as_ref().map(|env| env.get_ref().clone()).unwrap_or_default(),
            probes: pin.tool.probes.iter().map(|probe| probe.get_ref().clone()).collect(),
            ..Self::bare(pin.name, version, target, content)
        }
    }

    /// For a tool that has no pin yet.
    pub fn bare(tool: &ToolName, version: &Version, target: Target, content: PlanContent) -> Self {
        let (parts, env, probes) = Default::default();
        Self { tool: tool.clone(), version: version.clone(), overridden: false, target, content, parts, env, probes }
    }

    pub fn locked(&self) -> Option<&PackagePlan> {
        match &self.content {
            PlanContent::Archive(_) => None,
            PlanContent::Packages(locked) => Some(locked),
        }
    }

    /// The downloads that hold the tool itself, each with its layout. Any one of them will do.
    pub fn alternatives(&self) -> &[Alternative] {
        match &self.content {
            PlanContent::Archive(alternatives) => alternatives,
            PlanContent::Packages(locked) => &locked.own,
        }
    }

    /// The digest of the whole tree. Parts add files that an artifact's `tree` does not cover.
    pub fn tree_of(&self, choice: &Alternative) -> Option<TreeDigest> {
        choice.tree.filter(|_| self.parts.is_empty())
    }

    /// Every file that the plan needs, each as its alternatives.
    pub fn downloads(&self) -> Vec<Vec<&Download>> {
        let mut files: Vec<Vec<_>> = match &self.content {
            PlanContent::Archive(alternatives) => vec![alternatives.iter().map(|choice| &choice.download).collect()],
            PlanContent::Packages(locked) => {
                let packages = locked.packages().into_iter().map(|package| vec![&package.download]);
                packages.chain(locked.runtime_to_fetch().into_iter().flat_map(Self::downloads)).collect()
            }
        };
        files.extend(self.parts.iter().map(|part| vec![&part.choice.download]));
        files
    }

    /// A digest of all that a lock and the parts add to the tool's own download.
    pub fn dependencies(&self) -> Option<Digest> {
        let of_lock = self.locked().map(PackagePlan::digest);
        let of_parts = self
            .parts
            .iter()
            .map(|Part { choice, into }| (choice.download.expected.digests(), &choice.layout, choice.tree, into));
        match self.parts[..] {
            [] => of_lock,
            _ => Some(Digest::of(serde_json::json!([of_lock, Vec::from_iter(of_parts)]).to_string())),
        }
    }

    /// The bytes that an install downloads, if each size is pinned. A runtime does not count.
    pub fn size(&self) -> Option<u64> {
        let own = match &self.content {
            PlanContent::Archive(alternatives) => {
                alternatives.iter().find_map(|choice| choice.download.expected.size())
            }
            PlanContent::Packages(locked) => locked.size.filter(|_| !self.overridden),
        };
        self.parts.iter().try_fold(own?, |sum, part| sum.checked_add(part.choice.download.expected.size()?))
    }

    pub fn digests(&self) -> Vec<Digest> {
        self.downloads().into_iter().flatten().flat_map(|download| download.expected.digests()).copied().collect()
    }

    pub fn commands(&self) -> Vec<CommandName> {
        let bin = self.alternatives()[0].layout.bin.as_ref();
        let own = bin.map_or_else(|| vec![(&self.tool).into()], |bin| bin.keys().cloned().collect());
        let of_parts = self.parts.iter().flat_map(|part| &part.choice.layout.bin).flat_map(|bin| bin.keys().cloned());
        own.into_iter().chain(of_parts).collect()
    }

    /// Adds the next step to a mismatch, which only the plan can tell.
    pub fn advise(&self, error: Error) -> Error {
        let Self { tool, version, .. } = self;
        match (error.code, &error.hint, &self.content) {
            (Code::DigestMismatch, None, _) if self.overridden => {
                error.hint(format!("`hatpin digest {tool}@{version}` prints the digests of that version"))
            }
            (Code::DigestMismatch, None, PlanContent::Packages(_)) => {
                error.hint("the file has changed since it was locked, so do not trust it")
            }
            (Code::DigestMismatch, None, PlanContent::Archive(_)) => advise_refresh(tool, error),
            _ => error,
        }
    }
}

/// The same, for a file that is not what `tool` has pinned.
pub fn advise_refresh(tool: &ToolName, error: Error) -> Error {
    if error.code != Code::DigestMismatch || error.hint.is_some() {
        return error;
    }
    error.hint(format!(
        "if only `version` was edited, run `hatpin update --refresh {tool}`; \
         if not, the file has changed since it was pinned, so do not trust it"
    ))
}
