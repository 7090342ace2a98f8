//! The lock file of a Python or Node tool, which lists every package by name, version and SHA-256.

mod inputs;
pub mod pep508;
mod ranges;
pub mod wheels;

use std::collections::{BTreeMap, BTreeSet};

pub use inputs::{Ecosystem, ExtraPackage, LockInputs, Requirement, SourceBuild};
use pep508_rs::{MarkerTree, pep440_rs};
pub use ranges::{NodeRange, PythonRange};
use serde::{Deserialize, Serialize};

use crate::model::{
    Code, Digest, Error, InnerPath, PackageName, Platform, Result, Source, Version, WheelName, conflict_marker,
    shortened,
};

/// The content of `locks/TOOL.toml`. A Python tool fills `pypi`, and a Node tool fills `npm`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: u64,
    /// The targets for which the lock has every package.
    pub targets: BTreeSet<Platform>,
    /// Optional npm packages that the registry did not have.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub lacks: BTreeSet<String>,
    /// What the manifest asked for. The lock is stale if the manifest now asks for anything else.
    pub made_from: LockInputs,
    /// The number of bytes that an install downloads, for each target where it is known. Format 1 lacks it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub size: BTreeMap<Platform, u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pypi: Vec<Distribution>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub npm: Vec<Module>,
}

/// One release of a Python package.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Distribution {
    pub name: pep508_rs::PackageName,
    pub version: pep440_rs::Version,
    /// Format 1 lacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    /// The environments that need this release.
    #[serde(
        default,
        deserialize_with = "pep508::marker",
        skip_serializing_if = "pep508_rs::marker::ser::is_empty",
        serialize_with = "pep508_rs::marker::ser::serialize"
    )]
    pub marker: MarkerTree,
    pub wheels: BTreeMap<WheelName, Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sdist: Option<Sdist>,
}

/// The source archive that a pure wheel is built from, and the wheels that build it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sdist {
    pub file: String,
    pub sha256: Digest,
    pub tools: Vec<Distribution>,
}

impl Distribution {
    /// Where this release's source archive is downloaded from.
    pub fn source_of(&self, sdist: &Sdist) -> Source {
        Source::Sdist { project: self.name.to_string(), version: self.version.to_string(), file: sdist.file.clone() }
    }

    /// Adds its wheels, its source archive and the wheels that build that archive to `files`.
    pub fn collect_files(&self, files: &mut BTreeMap<Source, Digest>) {
        for (wheel, sha256) in &self.wheels {
            files.insert(Source::Wheel(wheel.clone()), *sha256);
        }
        if let Some(sdist) = &self.sdist {
            files.insert(self.source_of(sdist), sdist.sha256);
            for tool in &sdist.tools {
                tool.collect_files(files);
            }
        }
    }
}

/// One npm package at its place in `node_modules`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Module {
    pub path: InnerPath,
    pub name: PackageName,
    pub version: Version,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    /// The targets that need the package. If this is absent, all the lock's targets do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targets: Option<BTreeSet<Platform>>,
    pub sha256: Digest,
}

impl Module {
    /// The package's tarball in the registry.
    pub fn source(&self) -> Source {
        Source::Npm { package: self.name.clone(), version: self.version.clone() }
    }

    pub fn is_needed_on(&self, machine: Platform) -> bool {
        self.targets.as_ref().is_none_or(|targets| targets.contains(&machine))
    }
}

impl Lock {
    const NEWEST_FORMAT: u64 = 2;

    /// An empty lock in the newest format.
    pub fn new(made_from: LockInputs) -> Self {
        Self {
            format: Self::NEWEST_FORMAT,
            targets: BTreeSet::new(),
            lacks: BTreeSet::new(),
            made_from,
            size: BTreeMap::new(),
            pypi: Vec::new(),
            npm: Vec::new(),
        }
    }

    /// Converts the lock for a manifest of `format`. A format 1 manifest keeps format 1 locks, so that the releases
    /// of hatpin that can read the manifest can read its locks too.
    pub fn for_format(mut self, format: u64) -> Self {
        if format == 1 {
            self.format = 1;
            self.size.clear();
            for distribution in &mut self.pypi {
                distribution.license = None;
            }
        }
        self
    }

    /// Parses the text of a lock. `file` names it in errors.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        let error = match toml::from_str::<Self>(text) {
            Ok(lock) if (1..=Self::NEWEST_FORMAT).contains(&lock.format) && !lock.targets.is_empty() => {
                return Ok(lock);
            }
            Ok(_) => Code::BadLock.because(format!("{file} has no usable `format` and `targets`")),
            Err(error) => match conflict_marker(text) {
                Some(marker) => Code::BadLock.because("this lock has a merge conflict").at(file, text, marker),
                None => Code::BadLock.because(shortened(error.message())).at(file, text, error.span().unwrap_or(0..0)),
            },
        };

        // A newer format is the real cause of any other error.
        if declared_format(text).is_some_and(|format| format > Self::NEWEST_FORMAT) {
            return Err(Code::BadLock.because(format!("{file} was written by a newer hatpin")).hint("upgrade hatpin"));
        }
        Err(error)
    }

    /// The text of the lock file.
    pub fn to_text(&self) -> Result<String> {
        let body = toml::to_string(self).map_err(|error| Code::BadLock.because(error.to_string()))?;
        Ok(format!("# Written by hatpin. Commit it, and change it only with `hatpin update`.\n{body}"))
    }

    /// Where a wheel is downloaded from: the index, or the manifest's `url` if it is the tool's own wheel.
    pub fn source_of(&self, distribution: &Distribution, wheel: &WheelName) -> Source {
        if self.is_the_tool(distribution)
            && let Ok(Some(url)) = self.made_from.own_url(&self.made_from.version)
        {
            return Source::Url(url);
        }
        Source::Wheel(wheel.clone())
    }

    /// Whether `distribution` is the tool itself, which the first requirement names.
    fn is_the_tool(&self, distribution: &Distribution) -> bool {
        let Ecosystem::Python { requirements, .. } = &self.made_from.ecosystem else {
            return false;
        };
        let Some(first) = requirements.first() else {
            return false;
        };
        first.fill(&self.made_from.version).is_ok_and(|requirement| requirement.name == distribution.name)
    }

    /// Every file that the lock names, for any target, with its digest.
    pub fn files(&self) -> BTreeMap<Source, Digest> {
        let mut files = BTreeMap::new();
        for distribution in &self.pypi {
            distribution.collect_files(&mut files);
        }
        for module in &self.npm {
            files.insert(module.source(), module.sha256);
        }
        files
    }

    /// Checks that a new lock serves enough targets. `gaps` has the targets that it cannot serve, with the reasons.
    /// If the manifest names targets, all of them are required. Otherwise, any one is enough.
    pub fn require_targets(&self, gaps: &BTreeMap<Platform, String>) -> Result<()> {
        let any_target_is_enough = self.made_from.targets.is_empty();
        if gaps.is_empty() || (any_target_is_enough && !self.targets.is_empty()) {
            return Ok(());
        }
        Err(incomplete(gaps))
    }
}

/// Reads only the `format` key, which works even if the other keys are unknown.
fn declared_format(text: &str) -> Option<u64> {
    #[derive(Deserialize)]
    struct FormatOnly {
        format: u64,
    }

    let document: FormatOnly = toml::from_str(text).ok()?;
    Some(document.format)
}

/// The error for a lock that cannot be made. `gaps` says what each target lacks.
pub fn incomplete(gaps: &BTreeMap<Platform, String>) -> Error {
    let lines: String = gaps.iter().map(|(target, reason)| format!("\n  {target}: {reason}")).collect();
    Code::BadLock.because(format!("the lock would be incomplete:{lines}")).hint(
        "try another version or registry, or name the targets that you need: \
         `targets` in the manifest, --target for `add`",
    )
}
