//! Which releases may be chosen. A version that the user names is not asked.

use std::time::Duration;

use super::{Release, versions};
use crate::model::{Code, Result, Version};

#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub range: Option<semver::VersionReq>,
    pub min_age: Duration,
    pub prerelease: bool,
}

impl Policy {
    pub fn best<'r>(&self, releases: &'r [Release]) -> Option<&'r Release> {
        highest(self.considered(releases).filter(|release| self.objection(release).is_none()))
    }

    /// The highest release, if the policy keeps it out, and why.
    pub fn held_back<'r>(&self, releases: &'r [Release]) -> Option<(&'r Release, String)> {
        let release = highest(self.considered(releases))?;
        Some((release, self.objection(release)?))
    }

    /// The best release, or the reason why `upstream` has none.
    pub fn require<'r>(&self, releases: &'r [Release], upstream: impl std::fmt::Display) -> Result<&'r Release> {
        self.best(releases).ok_or_else(|| {
            let (why, hint) = match self.held_back(releases) {
                Some((release, why)) => (format!("{} {why}", release.version), "name a version, or relax the policy"),
                None if releases.is_empty() => ("it lists no versions".to_owned(), "name a version, as in NAME@1.2.3"),
                None => ("it has only prereleases".to_owned(), "pass --prerelease, or name a version"),
            };
            Code::NoRelease.because(format!("{upstream} has no release to take: {why}")).hint(hint)
        })
    }

    /// Like `require`, but a pinned tool can wait for a release to come of age, or to leave prerelease.
    pub fn best_for<'r>(
        &self,
        pinned: &Version,
        releases: &'r [Release],
        upstream: impl std::fmt::Display,
    ) -> Result<Option<&'r Release>> {
        let will_never_age = |(held, _): (&Release, _)| {
            held.published.is_none() && versions::is_newer(&held.version, pinned) && self.is_in_range(&held.version)
        };
        // Where every version looks like a prerelease, the pinned one too, waiting would never end.
        let has_only_prereleases = self.considered(releases).next().is_none()
            && releases.iter().any(|it| it.version == *pinned || versions::is_prerelease(pinned))
            && releases.iter().any(|it| it.version != *pinned && versions::compare(&it.version, pinned).is_ge());
        if releases.is_empty() || has_only_prereleases || self.held_back(releases).is_some_and(will_never_age) {
            return self.require(releases, upstream).map(Some);
        }
        Ok(self.best(releases))
    }

    /// Only the first three numbers count, so that a range also serves `2.13` and prereleases.
    pub fn is_in_range(&self, version: &Version) -> bool {
        let numbers = versions::parts(version).0;
        let number = |index: usize| numbers.get(index).copied().unwrap_or(0);
        self.range.as_ref().is_none_or(|range| range.matches(&semver::Version::new(number(0), number(1), number(2))))
    }

    fn considered<'r>(&self, releases: &'r [Release]) -> impl Iterator<Item = &'r Release> {
        releases.iter().filter(|release| self.prerelease || !release.prerelease)
    }

    fn objection(&self, release: &Release) -> Option<String> {
        if let Some(range) = self.range.as_ref().filter(|_| !self.is_in_range(&release.version)) {
            return Some(format!("is outside the range {range}"));
        }
        let min_age = humantime::format_duration(self.min_age);
        match release.age() {
            Some(age) if age < self.min_age => Some(format!("is younger than the minimum age of {min_age}")),
            None if !self.min_age.is_zero() => Some(format!("has no date to show that it is {min_age} old")),
            _ => None,
        }
    }
}

impl Release {
    /// Dates decide between versions that differ only in a commit's hash or another build's mark.
    pub fn follows(&self, pinned: &Version, releases: &[Self]) -> Result<bool> {
        let order = versions::compare(&self.version, pinned);
        let mark = |version: &Version| {
            version.as_str().trim_start_matches(|c: char| c.is_ascii_digit() || c == '.').to_owned()
        };
        if order.is_ne() || mark(&self.version) == mark(pinned) {
            return Ok(order.is_gt());
        }
        let since = releases.iter().find(|release| release.version == *pinned).and_then(|release| release.published);
        self.published.zip(since).map(|(published, since)| published > since).ok_or_else(|| {
            Code::NoRelease
                .because(format!("nothing tells whether {} is newer than {pinned}", self.version))
                .hint(format!("name the version, as in `hatpin update TOOL@{}`", self.version))
        })
    }

    pub fn age(&self) -> Option<Duration> {
        Some(self.published?.elapsed().unwrap_or_default())
    }
}

fn highest<'r>(releases: impl Iterator<Item = &'r Release>) -> Option<&'r Release> {
    releases.max_by(|a, b| versions::compare(&a.version, &b.version).then(a.published.cmp(&b.published)))
}
