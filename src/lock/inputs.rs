//! What a manifest asks of a Python or Node tool, and so what its lock is made from.

use std::{fmt, str::FromStr};

use pep508_rs::pep440_rs::{self, VersionSpecifiers};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::model::{PackageName, Platform, PythonSeries, Version, stored_as_text};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LockInputs {
    pub version: Version,
    #[serde(flatten)]
    pub ecosystem: Ecosystem,
    /// The targets that must be served. When empty, as many as can be.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<Platform>,
    /// Where the tool's own package is, if in no registry. It may hold `{version}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<ExtraPackage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub build: Vec<SourceBuild>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Ecosystem {
    /// The first requirement is the tool itself.
    Python {
        python: PythonRange,
        requirements: Vec<Requirement>,
    },
    Node {
        node: NodeRange,
        package: PackageName,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub struct PythonRange(pub VersionSpecifiers);

/// A range in npm's notation.
#[derive(Debug, Clone, PartialEq)]
pub struct NodeRange {
    text: String,
    pub range: nodejs_semver::Range,
}

/// A PEP 508 requirement by name, which may hold `{version}`.
#[derive(Debug, Clone, PartialEq)]
pub struct Requirement(String);

/// An npm package that is installed beside a Node tool, as `NAME[@RANGE]`.
#[derive(Debug, Clone, PartialEq)]
pub struct ExtraPackage {
    pub package: PackageName,
    pub range: Option<String>,
}

/// A release of a Python dependency that may be built from its source archive, as `NAME==VERSION`.
#[derive(Debug, Clone, PartialEq)]
pub struct SourceBuild {
    pub name: pep508_rs::PackageName,
    pub version: pep440_rs::Version,
}

stored_as_text!(PythonRange, NodeRange, Requirement, ExtraPackage, SourceBuild);

impl LockInputs {
    /// The source of the tool's own package at `version`, unless a registry has it.
    pub fn own_url(&self, version: &Version) -> Result<Option<Url>, String> {
        let parse = |url: &String| Url::parse(&version.fill(url)).map_err(|error| format!("`url` is no URL: {error}"));
        self.url.as_ref().map(parse).transpose()
    }

    /// The targets to try when locking. `served` are the machines that the whole project serves.
    pub fn candidates(&self, served: &[Platform]) -> Vec<Platform> {
        const USUAL: [&str; 7] = [
            "linux-x86_64-gnu",
            "linux-x86_64-musl",
            "linux-aarch64-gnu",
            "linux-aarch64-musl",
            "macos-x86_64",
            "macos-aarch64",
            "windows-x86_64",
        ];
        match (&self.targets[..], served) {
            ([], []) => USUAL.iter().filter_map(|target| target.parse().ok()).collect(),
            ([], named) | (named, _) => named.iter().map(|target| target.exact()).collect(),
        }
    }
}

impl PythonRange {
    pub const OLDEST: PythonSeries = PythonSeries(9);
    /// Far enough ahead to stand for "and newer".
    pub const NEWEST: PythonSeries = PythonSeries(24);

    /// The series in which some release fits, oldest first.
    pub fn series(&self) -> impl Iterator<Item = PythonSeries> {
        let fits =
            |minor: &u32| (0..30).any(|patch| self.0.contains(&pep440_rs::Version::new([3, (*minor).into(), patch])));
        (Self::OLDEST.0..=Self::NEWEST.0).filter(fits).map(PythonSeries)
    }

    /// What both allow, in the fewest words; or `other`, if they have nothing in common.
    pub fn within(&self, other: &Self) -> Self {
        let allowed = |bounds: &[&pep440_rs::VersionSpecifier]| {
            let series = Self::OLDEST.0..=Self::NEWEST.0;
            let releases =
                series.flat_map(|minor| (0..30).map(move |patch| pep440_rs::Version::new([3, minor.into(), patch])));
            Vec::from_iter(releases.filter(|release| bounds.iter().all(|bound| bound.contains(release))))
        };
        let mut bounds = Vec::from_iter(self.0.iter().chain(other.0.iter()));
        let both = allowed(&bounds);
        if both == allowed(&Vec::from_iter(self.0.iter())) {
            return self.clone();
        }
        for index in (0..bounds.len()).rev() {
            let others = [&bounds[..index], &bounds[index + 1..]].concat();
            if allowed(&others) == both {
                bounds = others;
            }
        }
        let text = Vec::from_iter(bounds.iter().map(ToString::to_string)).join(",");
        text.parse().unwrap_or_else(|_| other.clone())
    }
}

impl NodeRange {
    pub fn allows(&self, version: &str) -> bool {
        version.parse().is_ok_and(|version| self.range.satisfies(&version))
    }

    /// What both allow; or `other`, if they have nothing in common.
    pub fn within(&self, other: &Self) -> Self {
        let both = self.range.intersect(&other.range).map(|both| both.to_string());
        match both {
            Some(both) if both == self.range.to_string() => self.clone(),
            Some(both) if both != other.range.to_string() => both.parse().unwrap_or_else(|_| other.clone()),
            _ => other.clone(),
        }
    }
}

impl Requirement {
    /// Whether it names a package that is released with the tool, under the same version.
    pub fn is_own(&self) -> bool {
        self.0.replace(' ', "").ends_with("=={version}")
    }

    pub fn fill(&self, version: &Version) -> Result<pep508_rs::Requirement, String> {
        let filled = version.fill(&self.0);
        // Also catches a relative path, which the parser would report as a malformed URL.
        if filled.contains(['@', '/']) {
            return Err("a requirement names a package, and holds no URL or path".to_owned());
        }
        super::pep508::requirement(&filled)
    }
}

impl FromStr for PythonRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = text.trim().parse().map(Self);
        let range =
            range.map_err(|_| format!("{text:?} is not a range of Python versions, such as \">=3.11,<3.14\""))?;
        if range.series().next().is_none() {
            return Err(format!("{text:?} allows no Python from {} on", Self::OLDEST));
        }
        Ok(range)
    }
}

impl FromStr for NodeRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // npm's notation passes over what it cannot read, so `>=20,<25` would quietly mean something else.
        let is_plain = text.chars().all(|c| c.is_ascii_digit() || " .<>=^~|*xv-".contains(c));
        let range = text.parse().ok().filter(|_| is_plain);
        let range = range.ok_or_else(|| format!("{text:?} is not a range of Node versions, such as \">=20 <25\""))?;
        Ok(Self { text: text.trim().to_owned(), range })
    }
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let requirement = Self(text.trim().to_owned());
        requirement.fill(&"1.0".parse()?)?;
        Ok(requirement)
    }
}

impl FromStr for ExtraPackage {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (package, range) = match text.rsplit_once('@') {
            Some((package, range)) if !package.is_empty() => (package, Some(range)),
            _ => (text, None),
        };
        // npm would take other text for a path, a URL or a repository.
        let is_range = |range: &str| !range.contains(['/', ':']) && range.parse::<nodejs_semver::Range>().is_ok();
        let package = package.parse().ok().filter(|_| range.is_none_or(is_range));
        let package = package.ok_or_else(|| format!("{text:?} is not an npm package, as NAME or NAME@RANGE"))?;
        Ok(Self { package, range: range.map(str::to_owned) })
    }
}

impl FromStr for SourceBuild {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(name, version): (&str, &str)| {
            Some(Self { name: name.trim().parse().ok()?, version: version.trim().parse().ok()? })
        };
        let buildable = text.split_once("==").and_then(parse);
        buildable.ok_or_else(|| format!("{text:?} is not NAME==VERSION: a build runs code, so it names one release"))
    }
}

impl fmt::Display for ExtraPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.package)?;
        self.range.iter().try_for_each(|range| write!(f, "@{range}"))
    }
}

impl fmt::Display for SourceBuild {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=={}", self.name, self.version)
    }
}

impl fmt::Display for PythonRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_string().replace(' ', ""))
    }
}

impl fmt::Display for NodeRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
