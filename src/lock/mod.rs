//! The lock file of a Python or Node tool: every package by name, version and SHA-256.

mod inputs;
pub mod pep508;
pub mod wheels;

use std::collections::{BTreeMap, BTreeSet};

pub use inputs::{Ecosystem, LockInputs, NodeRange, PythonRange, Requirement};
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
        let (targets, lacks, pypi, npm) = Default::default();
        Self { format: 1, targets, lacks, made_from, pypi, npm }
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

    /// In the order of `pypi`. A lock without any stays open to an older hatpin.
    pub fn set_licenses(&mut self, licenses: Vec<Option<String>>) {
        self.format = if licenses.iter().any(Option::is_some) { 2 } else { 1 };
        let mut licenses = licenses.into_iter();
        self.pypi.iter_mut().for_each(|distribution| distribution.license = licenses.next().flatten());
    }

    pub fn to_text(&self) -> Result<String> {
        let body = toml::to_string(self).map_err(|error| Code::BadLock.because(error.to_string()))?;
        Ok(format!("# Written by hatpin. Commit it, and change it only with `hatpin update`.\n{body}"))
    }

    /// Every file, for any target.
    pub fn files(&self) -> BTreeMap<Source, Digest> {
        let wheels = self.pypi.iter().flat_map(|distribution| &distribution.wheels);
        let wheels = wheels.map(|(wheel, sha256)| (Source::Wheel(wheel.clone()), *sha256));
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
