//! The lock file of a Python or Node tool: every package by name, version and SHA-256.

mod inputs;
pub mod pep508;
pub mod wheels;

use std::collections::{BTreeMap, BTreeSet};

pub use inputs::{Ecosystem, ExtraPackage, LockInputs, NodeRange, PythonRange, Requirement, SourceBuild};
use pep508_rs::{MarkerTree, pep440_rs};
use serde::{Deserialize, Serialize};

use crate::model::{Code, Digest, Error, InnerPath, PackageName, Platform, Result, Source, Version, WheelName};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    format: u64,
    /// The targets for which nothing is missing.
    pub targets: BTreeSet<Platform>,
    /// Optional npm packages that the registry did not have.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub lacks: BTreeSet<String>,
    pub made_from: LockInputs,
    /// The bytes that an install downloads, where they are known.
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
    /// Format 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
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
    pub fn source_of(&self, sdist: &Sdist) -> Source {
        Source::Sdist { project: self.name.to_string(), version: self.version.to_string(), file: sdist.file.clone() }
    }

    fn files(&self) -> Vec<(Source, Digest)> {
        let wheels = self.wheels.iter().map(|(wheel, sha256)| (Source::Wheel(wheel.clone()), *sha256));
        let tools = self.sdist.iter().flat_map(|sdist| &sdist.tools).flat_map(Self::files);
        wheels.chain(self.sdist.iter().map(|sdist| (self.source_of(sdist), sdist.sha256))).chain(tools).collect()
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
    /// When absent, all of the lock's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targets: Option<BTreeSet<Platform>>,
    pub sha256: Digest,
}

impl Lock {
    const NEWEST_FORMAT: u64 = 2;

    pub fn new(made_from: LockInputs) -> Self {
        let (targets, lacks, size, pypi, npm) = Default::default();
        Self { format: Self::NEWEST_FORMAT, targets, lacks, made_from, size, pypi, npm }
    }

    /// Without what a manifest of this format has no room for.
    pub fn for_format(mut self, format: u64) -> Self {
        if format == 1 {
            (self.format, self.size) = (1, BTreeMap::new());
            self.set_licenses(Vec::new());
        }
        self
    }

    pub fn parse(file: &str, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct JustFormat {
            format: u64,
        }

        match toml::from_str::<Self>(text) {
            Ok(lock) if (1..=Self::NEWEST_FORMAT).contains(&lock.format) && !lock.targets.is_empty() => Ok(lock),
            _ if toml::from_str(text).is_ok_and(|just: JustFormat| just.format > Self::NEWEST_FORMAT) => {
                Err(Code::BadLock.because(format!("{file} was written by a newer hatpin")).hint("upgrade hatpin"))
            }
            Ok(_) => Err(Code::BadLock.because(format!("{file} has no usable `format` and `targets`"))),
            Err(error) => Err(Code::BadLock.because(error.message()).at(file, text, error.span().unwrap_or(0..0))),
        }
    }

    /// In the order of `pypi`.
    pub fn set_licenses(&mut self, licenses: Vec<Option<String>>) {
        let mut licenses = licenses.into_iter();
        self.pypi.iter_mut().for_each(|distribution| distribution.license = licenses.next().flatten());
    }

    pub fn to_text(&self) -> Result<String> {
        let body = toml::to_string(self).map_err(|error| Code::BadLock.because(error.to_string()))?;
        Ok(format!("# Written by hatpin. Commit it, and change it only with `hatpin update`.\n{body}"))
    }

    /// The tool's own wheel may be at a URL.
    pub fn source_of(&self, distribution: &Distribution, wheel: &WheelName) -> Source {
        let LockInputs { version, ecosystem, .. } = &self.made_from;
        let is_own = matches!(ecosystem, Ecosystem::Python { requirements, .. }
            if requirements.first().is_some_and(|own| own.fill(version).is_ok_and(|own| own.name == distribution.name)));
        let url = self.made_from.own_url(version).ok().flatten().filter(|_| is_own);
        url.map_or_else(|| Source::Wheel(wheel.clone()), Source::Url)
    }

    /// Every file, for any target.
    pub fn files(&self) -> BTreeMap<Source, Digest> {
        let wheels = self.pypi.iter().flat_map(Distribution::files);
        let tarball = |it: &Module| (Source::Npm { package: it.name.clone(), version: it.version.clone() }, it.sha256);
        wheels.chain(self.npm.iter().map(tarball)).collect()
    }

    /// Refuses a lock that leaves out a target that the manifest names, or has none at all.
    pub fn require_targets(&self, gaps: &BTreeMap<Platform, String>) -> Result<()> {
        if gaps.is_empty() || (self.made_from.targets.is_empty() && !self.targets.is_empty()) {
            return Ok(());
        }
        Err(incomplete(gaps))
    }
}

/// The refusal of a lock, with what each target lacks.
pub fn incomplete(gaps: &BTreeMap<Platform, String>) -> Error {
    let lines: String = gaps.iter().map(|(target, why)| format!("\n  {target}: {why}")).collect();
    Code::BadLock
        .because(format!("the lock would be incomplete:{lines}"))
        .hint("try another version or registry, or name the targets that you need: `targets` in the manifest, --target for `add`")
}
