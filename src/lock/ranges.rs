//! The versions of Python or Node that a tool runs on.

use std::{fmt, str::FromStr};

use pep508_rs::pep440_rs::{self, VersionSpecifier, VersionSpecifiers};

use crate::model::{PythonSeries, stored_as_text};

/// A range of Python versions in PEP 440's notation, such as `>=3.11,<3.14`.
#[derive(Debug, Clone, PartialEq)]
pub struct PythonRange(pub VersionSpecifiers);

/// A range of Node versions in npm's notation, such as `>=20 <25`.
#[derive(Debug, Clone, PartialEq)]
pub struct NodeRange {
    /// The range as it was written, which `range` would print differently.
    text: String,
    pub range: nodejs_semver::Range,
}

stored_as_text!(PythonRange, NodeRange);

impl PythonRange {
    /// The oldest series that hatpin installs tools for.
    pub const OLDEST: PythonSeries = PythonSeries(9);
    /// A series that is far enough in the future to stand for "and newer".
    pub const NEWEST: PythonSeries = PythonSeries(24);

    /// The series that have a release in the range, oldest first.
    pub fn series(&self) -> impl Iterator<Item = PythonSeries> {
        all_series().filter(|series| releases_of(*series).any(|release| self.0.contains(&release)))
    }

    /// The intersection of two ranges, without redundant bounds. If it is empty, the result is `other`.
    pub fn within(&self, other: &Self) -> Self {
        let own_bounds: Vec<_> = self.0.iter().collect();
        let mut bounds: Vec<_> = self.0.iter().chain(other.0.iter()).collect();
        let intersection = releases_allowed_by(&bounds);
        if intersection == releases_allowed_by(&own_bounds) {
            return self.clone();
        }

        // Going backwards keeps the bounds of `self` where those of `other` say the same.
        for index in (0..bounds.len()).rev() {
            let mut remaining = bounds.clone();
            remaining.remove(index);
            if releases_allowed_by(&remaining) == intersection {
                bounds = remaining;
            }
        }

        // Parsing fails for a range that allows no Python.
        let bounds: Vec<_> = bounds.iter().map(ToString::to_string).collect();
        bounds.join(",").parse().unwrap_or_else(|_| other.clone())
    }
}

fn all_series() -> impl Iterator<Item = PythonSeries> {
    (PythonRange::OLDEST.0..=PythonRange::NEWEST.0).map(PythonSeries)
}

/// The releases that a series may ever have. Ranges are compared by trying each of them.
fn releases_of(series: PythonSeries) -> impl Iterator<Item = pep440_rs::Version> {
    const PATCH_RELEASES: u64 = 30;
    (0..PATCH_RELEASES).map(move |patch| pep440_rs::Version::new([3, series.0.into(), patch]))
}

fn releases_allowed_by(bounds: &[&VersionSpecifier]) -> Vec<pep440_rs::Version> {
    let releases = all_series().flat_map(releases_of);
    releases.filter(|release| bounds.iter().all(|bound| bound.contains(release))).collect()
}

impl FromStr for PythonRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Ok(specifiers) = text.trim().parse() else {
            return Err(format!("{text:?} is not a range of Python versions, such as \">=3.11,<3.14\""));
        };
        let range = Self(specifiers);
        if range.series().next().is_none() {
            return Err(format!("{text:?} allows no Python from {} on", Self::OLDEST));
        }
        Ok(range)
    }
}

impl fmt::Display for PythonRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_string().replace(' ', ""))
    }
}

impl NodeRange {
    pub fn allows(&self, version: &str) -> bool {
        version.parse().is_ok_and(|version| self.range.satisfies(&version))
    }

    /// The intersection of two ranges. If it is empty, the result is `other`.
    pub fn within(&self, other: &Self) -> Self {
        let Some(intersection) = self.range.intersect(&other.range) else {
            return other.clone();
        };

        // If one range holds the other, the narrower one is kept as it was written.
        let intersection = intersection.to_string();
        if intersection == self.range.to_string() {
            return self.clone();
        }
        if intersection == other.range.to_string() {
            return other.clone();
        }
        intersection.parse().unwrap_or_else(|_| other.clone())
    }
}

impl FromStr for NodeRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // npm's parser skips what it cannot read, so `>=20,<25` would silently mean something else.
        let has_only_known_characters = text.chars().all(|c| c.is_ascii_digit() || " .<>=^~|*xv-".contains(c));
        match text.parse() {
            Ok(range) if has_only_known_characters => Ok(Self { text: text.trim().to_owned(), range }),
            _ => Err(format!("{text:?} is not a range of Node versions, such as \">=20 <25\"")),
        }
    }
}

impl fmt::Display for NodeRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
