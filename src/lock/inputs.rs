//! What a manifest asks of a Python or Node tool. A lock is resolved from these inputs, and records them.

use std::{fmt, str::FromStr};

use pep508_rs::pep440_rs;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{NodeRange, PythonRange, pep508};
use crate::model::{PackageName, Platform, Version, stored_as_text};

/// The targets that a lock tries to serve if the manifest names none.
const DEFAULT_TARGETS: [&str; 7] = [
    "linux-x86_64-gnu",
    "linux-x86_64-musl",
    "linux-aarch64-gnu",
    "linux-aarch64-musl",
    "macos-x86_64",
    "macos-aarch64",
    "windows-x86_64",
];

/// The keys of a tool that decide the content of its lock.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LockInputs {
    pub version: Version,
    #[serde(flatten)]
    pub ecosystem: Ecosystem,
    /// The targets that the lock must serve. If this is empty, it serves as many as it can.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Platform>,
    /// The URL of the tool's own package, if that is in no registry. It may hold `{version}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<ExtraPackage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub build: Vec<SourceBuild>,
}

/// The tool's runtime, and the packages to install.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Ecosystem {
    Python {
        python: PythonRange,
        /// The first requirement is the tool itself.
        requirements: Vec<Requirement>,
    },
    Node {
        node: NodeRange,
        package: PackageName,
    },
}

impl LockInputs {
    /// The URL of the tool's own package at `version`, or `None` if the package comes from a registry.
    pub fn own_url(&self, version: &Version) -> Result<Option<Url>, String> {
        let Some(template) = &self.url else {
            return Ok(None);
        };
        let url = Url::parse(&version.fill(template)).map_err(|error| format!("`url` is no URL: {error}"))?;
        Ok(Some(url))
    }

    /// The targets to try when locking: the tool's own, or else the project's, or else the default ones.
    pub fn candidates(&self, project_targets: &[Platform]) -> Vec<Platform> {
        let named = if self.targets.is_empty() { project_targets } else { &self.targets };
        if named.is_empty() {
            return DEFAULT_TARGETS.iter().filter_map(|target| target.parse().ok()).collect();
        }
        named.iter().map(|target| target.exact()).collect()
    }
}

stored_as_text!(Requirement, ExtraPackage, SourceBuild);

/// A PEP 508 requirement that names a package, and may hold `{version}`.
#[derive(Debug, Clone, PartialEq)]
pub struct Requirement(String);

impl Requirement {
    /// Whether it names a package that is released with the tool, under the same version.
    pub fn is_own(&self) -> bool {
        self.0.replace(' ', "").ends_with("=={version}")
    }

    /// Parses the requirement, with `version` in place of `{version}`.
    pub fn fill(&self, version: &Version) -> Result<pep508_rs::Requirement, String> {
        let filled = version.fill(&self.0);
        // This also catches a relative path, which the parser would report as a malformed URL.
        if filled.contains(['@', '/']) {
            return Err("a requirement names a package, and holds no URL or path".to_owned());
        }
        pep508::requirement(&filled)
    }
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let requirement = Self(text.trim().to_owned());
        let sample_version = "1.0".parse()?;
        requirement.fill(&sample_version)?;
        Ok(requirement)
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// An npm package that is installed beside a Node tool, written as `NAME` or `NAME@RANGE`.
#[derive(Debug, Clone, PartialEq)]
pub struct ExtraPackage {
    pub package: PackageName,
    pub range: Option<String>,
}

impl FromStr for ExtraPackage {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        // An `@` at the very start belongs to the scope.
        let (name, range) = match text.rsplit_once('@') {
            Some((name, range)) if !name.is_empty() => (name, Some(range)),
            _ => (text, None),
        };
        match name.parse() {
            Ok(package) if range.is_none_or(is_version_range) => Ok(Self { package, range: range.map(str::to_owned) }),
            _ => Err(format!("{text:?} is not an npm package, as NAME or NAME@RANGE")),
        }
    }
}

/// npm would take anything else after the `@` for a path, a URL or a repository.
fn is_version_range(text: &str) -> bool {
    !text.contains(['/', ':']) && text.parse::<nodejs_semver::Range>().is_ok()
}

impl fmt::Display for ExtraPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.range {
            Some(range) => write!(f, "{}@{range}", self.package),
            None => write!(f, "{}", self.package),
        }
    }
}

/// A release of a Python dependency that may be built from its source archive, written as `NAME==VERSION`.
#[derive(Debug, Clone, PartialEq)]
pub struct SourceBuild {
    pub name: pep508_rs::PackageName,
    pub version: pep440_rs::Version,
}

impl FromStr for SourceBuild {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some((name, version)) = text.split_once("==")
            && let Ok(name) = name.trim().parse()
            && let Ok(version) = version.trim().parse()
        {
            return Ok(Self { name, version });
        }
        Err(format!("{text:?} is not NAME==VERSION: a build runs code, so it names one release"))
    }
}

impl fmt::Display for SourceBuild {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=={}", self.name, self.version)
    }
}
