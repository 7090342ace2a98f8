//! From a pin, a machine and an override to exactly what may be installed.

use std::collections::BTreeSet;

use super::{Artifact, Environment, Override, Pin, Tool};
use crate::model::{Code, Download, Expected, Layout, Platform, Result, Source, SourceKind, Target, Version, listed};

pub struct Plan<'m> {
    pub pin: Pin<'m>,
    pub version: Version,
    pub overridden: bool,
    pub target: Target,
    /// Alternatives that hold the same program, in the order to try them. Never empty.
    /// For a Python or Node tool, the builds of its own package.
    pub choices: Vec<Choice>,
    /// Only for a Python or Node tool.
    pub environment: Option<Environment<'m>>,
}

pub struct Choice {
    pub download: Download,
    pub layout: Layout,
}

impl Plan<'_> {
    /// Every file that the plan needs, each as its alternatives.
    pub fn downloads(&self) -> Vec<Vec<&Download>> {
        let Some(environment) = &self.environment else {
            return vec![self.choices.iter().map(|choice| &choice.download).collect()];
        };
        let packages = environment.packages().into_iter().map(|package| vec![&package.download]);
        packages.chain(environment.pinned_node().into_iter().flat_map(Plan::downloads)).collect()
    }
}

impl<'m> Pin<'m> {
    fn artifacts(self, kind: Option<SourceKind>) -> impl Iterator<Item = &'m Artifact> {
        let artifacts = self.tool.artifacts.iter().map(|artifact| artifact.get_ref());
        artifacts.filter(move |artifact| kind.is_none_or(|kind| kind == artifact.kind()))
    }

    pub fn targets(self, kind: Option<SourceKind>) -> BTreeSet<Target> {
        match self.lock() {
            None => self.artifacts(kind).map(|artifact| artifact.target).collect(),
            Some(Ok(lock)) => lock.targets.iter().copied().map(Target::Only).collect(),
            // `plan` then says what is wrong with the lock.
            Some(Err(_)) => BTreeSet::from([Target::Any]),
        }
    }

    /// The pinned target that suits `machine` best.
    pub fn target_for(self, machine: Platform, kind: Option<SourceKind>) -> Result<Target> {
        let targets = self.targets(kind);
        let ranked = targets.iter().filter_map(|target| Some((target.rank(machine)?, *target)));
        ranked.min().map(|(_, target)| target).ok_or_else(|| {
            let filtered = if kind.is_some() { " that --source allows" } else { "" };
            Code::NoArtifact
                .because(format!("{} {} has no artifact for {machine}{filtered}", self.name, self.tool.version))
                .hint(format!("the pinned targets{filtered} are: {}", listed(&targets)))
        })
    }

    /// The alternatives for `target` that can serve `version`.
    pub fn alternatives(
        self,
        target: Target,
        kind: Option<SourceKind>,
        version: &Version,
    ) -> Result<Vec<&'m Artifact>> {
        let usable: Vec<_> = self
            .artifacts(kind)
            .filter(|artifact| artifact.target == target)
            .filter(|artifact| *version == self.tool.version || artifact.follows_version())
            .collect();
        if usable.is_empty() {
            return Err(Code::OverrideRefused
                .because(format!(
                    "no source of {} for {target} has `{{version}}` in it, so none can serve {version}",
                    self.name
                ))
                .hint("put `{version}` in the source, or pin the new version in the manifest"));
        }
        Ok(usable)
    }

    pub fn plan(self, target: Target, kind: Option<SourceKind>, over: Option<&Override>) -> Result<Plan<'m>> {
        if let Some(lock) = self.lock() {
            return self.plan_locked(lock?, target, kind, over);
        }
        let version = over.map_or(&self.tool.version, |over| &over.version);
        let choose = |artifact: &Artifact| {
            let expected = match over {
                Some(over) => Expected::AnyOf(over.digests.clone()),
                None => Expected::Pin { sha256: artifact.sha256, size: artifact.size },
            };
            Ok(Choice {
                download: Download { source: artifact.source(version)?, expected },
                layout: artifact.layout(self.tool, version)?,
            })
        };
        let choices = self.alternatives(target, kind, version)?.into_iter().map(choose).collect::<Result<_>>()?;
        Ok(Plan { pin: self, version: version.clone(), overridden: over.is_some(), target, choices, environment: None })
    }
}

impl Artifact {
    pub fn kind(&self) -> SourceKind {
        if self.npm.is_some() { SourceKind::Npm } else { SourceKind::Url }
    }

    /// Whether another version has another source.
    pub fn follows_version(&self) -> bool {
        let url = self.url.as_ref().map(|url| url.as_str());
        let npm = self.npm.as_ref().map(|npm| npm.version.as_str());
        url.or(npm).is_some_and(|text| text.contains(Version::PLACEHOLDER))
    }

    pub fn source(&self, version: &Version) -> Result<Source> {
        match (&self.url, &self.npm) {
            (Some(url), _) => url.fill(version).map(Source::Url),
            (_, Some(npm)) => npm.fill(version),
            _ => Err("an artifact has no source".to_owned()),
        }
        .map_err(|why| Code::BadManifest.because(why))
    }

    pub fn layout(&self, tool: &Tool, version: &Version) -> Result<Layout> {
        let fill = || {
            let root = self.root.as_ref().map(|root| root.fill(version)).transpose()?;
            let bin = self.bin.as_ref().or(tool.bin.as_ref()).map(|bin| {
                bin.iter()
                    .map(|(command, path)| Ok((command.clone(), path.fill(version)?)))
                    .collect::<Result<_, String>>()
            });
            Ok(Layout { root: root.unwrap_or_default(), bin: bin.transpose()?, format: self.format })
        };
        fill().map_err(|why: String| Code::BadManifest.because(why))
    }
}
