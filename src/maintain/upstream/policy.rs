//! Chooses among a tool's releases. A version that the user names does not go through this.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use serde::Serialize;

use super::versions;
use crate::{
    model::{Code, Result, Version},
    registry::ReleaseCutoff,
};

#[derive(Debug, Clone)]
pub struct Release {
    pub version: Version,
    pub prerelease: bool,
    pub published: Option<SystemTime>,
}

#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub range: Option<semver::VersionReq>,
    pub min_age: Duration,
    pub prerelease: bool,
    /// The versions that a manifest's `deny` lists.
    pub denied: Vec<Version>,
    /// The package manager's own limit on the age of a release.
    pub cutoff: Option<ReleaseCutoff>,
}

/// The highest release, where the policy keeps it out.
#[derive(Serialize)]
pub struct HeldBack {
    pub version: Version,
    /// Completes a sentence that starts with the version.
    pub reason: String,
    /// Whether the reason is a rule that the tool's pin and the command line do not show.
    #[serde(skip)]
    pub is_by_outside_rule: bool,
}

impl Policy {
    pub fn best<'r>(&self, releases: &'r [Release]) -> Option<&'r Release> {
        highest(self.considered(releases).filter(|release| self.objection(release).is_none()))
    }

    pub fn held_back(&self, releases: &[Release]) -> Option<HeldBack> {
        self.objection(highest(self.considered(releases))?)
    }

    /// The best release, or the reason why `upstream` has none.
    pub fn require<'r>(&self, releases: &'r [Release], upstream: impl fmt::Display) -> Result<&'r Release> {
        if let Some(best) = self.best(releases) {
            return Ok(best);
        }
        let (why, hint) = match self.held_back(releases) {
            Some(held_back) if held_back.is_by_outside_rule => (held_back.to_string(), "wait, or relax that setting"),
            Some(held_back) => (held_back.to_string(), "name a version, or relax the policy"),
            None if releases.is_empty() => ("it lists no versions".to_owned(), "name a version, as in NAME@1.2.3"),
            None => ("it has only prereleases".to_owned(), "pass --prerelease, or name a version"),
        };
        Err(Code::NoRelease.because(format!("{upstream} has no release to take: {why}")).hint(hint))
    }

    /// The best release for a tool that is pinned already. Having none is no error, since the tool can wait for one,
    /// unless waiting would never end.
    pub fn best_for<'r>(
        &self,
        pinned: &Version,
        releases: &'r [Release],
        upstream: impl fmt::Display,
    ) -> Result<Option<&'r Release>> {
        if releases.is_empty() || self.has_only_prereleases(pinned, releases) || self.will_never_age(pinned, releases) {
            return self.require(releases, upstream).map(Some);
        }
        Ok(self.best(releases))
    }

    /// Only the first three numbers count, so that a range also serves `2.13` and prereleases.
    pub fn is_in_range(&self, version: &Version) -> bool {
        let numbers = versions::numbers(version);
        let number = |index: usize| numbers.get(index).copied().unwrap_or(0);
        self.range.as_ref().is_none_or(|range| range.matches(&semver::Version::new(number(0), number(1), number(2))))
    }

    /// Whether every version looks like a prerelease, the pinned one too, and there is a later one.
    fn has_only_prereleases(&self, pinned: &Version, releases: &[Release]) -> bool {
        let is_pin_one_of_them =
            versions::is_prerelease(pinned) || releases.iter().any(|release| release.version == *pinned);
        let is_later =
            |release: &Release| release.version != *pinned && versions::compare(&release.version, pinned).is_ge();
        self.considered(releases).next().is_none() && is_pin_one_of_them && releases.iter().any(is_later)
    }

    /// Whether the newest release is held back only because it has no date.
    fn will_never_age(&self, pinned: &Version, releases: &[Release]) -> bool {
        highest(self.considered(releases)).is_some_and(|newest| {
            newest.published.is_none()
                && versions::is_newer(&newest.version, pinned)
                && self.is_in_range(&newest.version)
                && !self.denied.contains(&newest.version)
                && self.objection(newest).is_some()
        })
    }

    fn considered<'r>(&self, releases: &'r [Release]) -> impl Iterator<Item = &'r Release> {
        releases.iter().filter(|release| self.prerelease || !release.prerelease)
    }

    fn objection(&self, release: &Release) -> Option<HeldBack> {
        let version = release.version.clone();
        if let Some(reason) = self.own_objection(release) {
            return Some(HeldBack { version, reason, is_by_outside_rule: false });
        }
        let reason = self.cutoff.as_ref()?.objection(release.published)?;
        Some(HeldBack { version, reason, is_by_outside_rule: true })
    }

    fn own_objection(&self, release: &Release) -> Option<String> {
        if self.denied.contains(&release.version) {
            return Some("is denied".to_owned());
        }
        if let Some(range) = &self.range
            && !self.is_in_range(&release.version)
        {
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
    /// Whether this release comes after `pinned`. Between versions that differ only in a commit's hash, dates decide.
    pub fn follows(&self, pinned: &Version, releases: &[Self]) -> Result<bool> {
        let order = versions::compare(&self.version, pinned);
        if order.is_ne() || versions::after_numbers(&self.version) == versions::after_numbers(pinned) {
            return Ok(order.is_gt());
        }
        let pinned_release = releases.iter().find(|release| release.version == *pinned);
        match (self.published, pinned_release.and_then(|release| release.published)) {
            (Some(published), Some(pinned_published)) => Ok(published > pinned_published),
            _ => Err(Code::NoRelease
                .because(format!("nothing tells whether {} is newer than {pinned}", self.version))
                .hint(format!("name the version, as in `hatpin update TOOL@{}`", self.version))),
        }
    }

    pub fn age(&self) -> Option<Duration> {
        Some(self.published?.elapsed().unwrap_or_default())
    }
}

impl fmt::Display for HeldBack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.version, self.reason)
    }
}

fn highest<'r>(releases: impl Iterator<Item = &'r Release>) -> Option<&'r Release> {
    releases.max_by(|a, b| versions::compare(&a.version, &b.version).then(a.published.cmp(&b.published)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(86_400);

    /// Each word is a version, followed by `@DAYS` if its age is known.
    fn releases(text: &str) -> Vec<Release> {
        let now = SystemTime::now();
        let release = |word: &str| {
            let (version, days) = word.split_once('@').unwrap_or((word, ""));
            let version: Version = version.parse().unwrap();
            let published = days.parse().ok().map(|days: u32| now - DAY * days);
            Release { prerelease: versions::is_prerelease(&version), version, published }
        };
        text.split_whitespace().map(release).collect()
    }

    fn in_range(range: &str) -> Policy {
        Policy { range: Some(range.parse().unwrap()), ..Policy::default() }
    }

    fn older_than(days: u32) -> Policy {
        Policy { min_age: DAY * days, ..Policy::default() }
    }

    fn with_cutoff(days: u32, allows_undated: bool) -> Policy {
        let time = SystemTime::now() - DAY * days;
        let cutoff = ReleaseCutoff { time, setting: "the setting".to_owned(), how_to_lift: "", allows_undated };
        Policy { cutoff: Some(cutoff), ..Policy::default() }
    }

    #[test]
    fn the_best_release_and_the_one_that_is_held_back() {
        let listed = releases("1.5.0@9 3.0.0-rc.1@0 2.1.0@1 2.0.0@5");
        let cases = [
            (Policy::default(), Some("2.1.0"), None),
            (Policy { prerelease: true, ..Policy::default() }, Some("3.0.0-rc.1"), None),
            (in_range("^1"), Some("1.5.0"), Some("2.1.0 is outside the range ^1")),
            (
                Policy { denied: vec!["2.1.0".parse().unwrap()], ..Policy::default() },
                Some("2.0.0"),
                Some("2.1.0 is denied"),
            ),
            (in_range("^4"), None, Some("2.1.0 is outside the range ^4")),
            (older_than(3), Some("2.0.0"), Some("2.1.0 is younger than the minimum age of 3days")),
            (older_than(30), None, Some("2.1.0 is younger than the minimum age of 30days")),
            (with_cutoff(7, true), Some("1.5.0"), Some("2.1.0 is newer than the setting allows")),
        ];
        for (policy, best, held_back) in cases {
            assert_eq!(policy.best(&listed).map(|release| release.version.as_str()), best, "{policy:?}");
            assert_eq!(policy.held_back(&listed).map(|held| held.to_string()).as_deref(), held_back, "{policy:?}");
        }
    }

    #[test]
    fn whether_a_pin_moves_waits_or_is_stuck() {
        let cases = [
            ("1.0", "1.0@9 1.1@1", Policy::default(), "moves to 1.1"),
            ("1.0", "1.0@9 1.1@1", older_than(3), "stays"),
            ("1.0", "1.0@9 2.0-rc1@1", Policy::default(), "stays"),
            ("2.0", "1.0@9", Policy::default(), "stays"),
            ("2.13", "2.13.0@1", Policy::default(), "stays"),
            ("1.0", "", Policy::default(), "it lists no versions"),
            ("1.0", "1.1", older_than(3), "has no date"),
            ("1.0", "1.1", with_cutoff(3, true), "moves to 1.1"),
            ("1.0", "1.1", with_cutoff(3, false), "has no date"),
            ("1.0-jdk", "2.0-jdk@1", Policy::default(), "only prereleases"),
            ("1.0-ffe8e7d", "1.0-ffe8e7d@2 1.0-1a2b3c4@1", Policy::default(), "moves to 1.0-1a2b3c4"),
            ("1.0-ffe8e7d", "1.0-1a2b3c4@1", Policy::default(), "nothing tells whether"),
            ("1.30.2+demo1", "1.30.2+demo2@1 1.30.2+demo1@1", Policy::default(), "moves to 1.30.2+demo2"),
            ("1.30.2+demo9", "1.30.2+demo10 1.30.2+demo9", Policy::default(), "moves to 1.30.2+demo10"),
            ("1.30.2+demo2", "1.30.2+demo2@2 1.30.2+demo1@1", Policy::default(), "stays"),
        ];
        for (pinned, listed, policy, expected) in cases {
            let (pinned, listed) = (pinned.parse().unwrap(), releases(listed));
            let decide = || match policy.best_for(&pinned, &listed, "demo")? {
                Some(best) if best.follows(&pinned, &listed)? => Ok(format!("moves to {}", best.version)),
                _ => Result::<_>::Ok("stays".to_owned()),
            };
            let outcome = decide().unwrap_or_else(|error| error.message);
            assert!(outcome.contains(expected), "{pinned} among {listed:?}: {outcome}");
        }
    }
}
