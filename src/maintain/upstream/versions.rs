//! Orders versions that are not always semver, and finds them in tags and file names.

use std::cmp::Ordering;

use pep508_rs::pep440_rs;
use url::{Position, Url};

use crate::model::Version;

const PRERELEASE_WORDS: [&str; 6] = ["alpha", "beta", "rc", "pre", "preview", "dev"];

/// How a version sorts. The fields are compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    /// Without trailing zeros, so that `2.13` equals `2.13.0`.
    numbers: Vec<u64>,
    is_final: bool,
    suffix: Vec<Run>,
    /// What follows a `+`. Some projects number their rebuilds there, as in `1.30.2+k3s2`.
    build: Vec<Run>,
}

/// A run of digits, or of other characters. A longer number is a greater one, so `rc10` follows `rc9`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    digit_count: usize,
    text: Vec<u8>,
}

/// The leading numbers of a version.
pub fn numbers(version: &Version) -> Vec<u64> {
    let text = version.as_str();
    let leading = &text[..text.len() - after_numbers(version).len()];
    leading.split('.').map_while(|number| number.parse().ok()).collect()
}

/// All that follows the leading numbers.
pub fn after_numbers(version: &Version) -> &str {
    version.as_str().trim_start_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// What follows the leading numbers, up to any `+`.
pub fn suffix(version: &Version) -> &str {
    after_numbers(version).split('+').next().unwrap_or_default()
}

/// Not every suffix counts: `2025.09.18-7ae6800` and `1.2.0-1` are how some projects name their stable builds.
pub fn is_prerelease(version: &Version) -> bool {
    let suffix = suffix(version).to_lowercase();
    let is_build_id = |id: &str| id.parse::<u64>().is_ok() || is_commit(id);
    let is_semver_prerelease = suffix.strip_prefix('-').is_some_and(|ids| !ids.split(['-', '.']).all(is_build_id));
    let is_python_prerelease = as_python(version).is_some_and(|version| version.any_prerelease());
    let mut words = suffix.split(|c: char| !c.is_ascii_alphabetic());
    is_semver_prerelease || is_python_prerelease || words.any(|word| PRERELEASE_WORDS.contains(&word))
}

fn is_commit(id: &str) -> bool {
    let id = id.strip_prefix('g').unwrap_or(id);
    id.len() >= 7 && id.chars().all(|c| c.is_ascii_hexdigit()) && id.contains(|c: char| c.is_ascii_alphabetic())
}

/// Accepts only Python's normal form, which wheels use. `1.0-1` means something else to everyone but Python.
fn as_python(version: &Version) -> Option<pep440_rs::Version> {
    let parsed: pep440_rs::Version = version.as_str().parse().ok()?;
    if parsed.is_local() || parsed.to_string() != version.as_str() {
        return None;
    }
    Some(parsed)
}

/// A commit's hash says nothing about order, so versions that differ only in that are equal.
pub fn compare(a: &Version, b: &Version) -> Ordering {
    match (as_python(a), as_python(b)) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => sort_key(a).cmp(&sort_key(b)),
    }
}

fn sort_key(version: &Version) -> SortKey {
    let mut numbers = numbers(version);
    while numbers.last() == Some(&0) {
        numbers.pop();
    }
    let (_, build) = version.as_str().split_once('+').unwrap_or_default();
    SortKey { numbers, is_final: !is_prerelease(version), suffix: runs(suffix(version)), build: runs(build) }
}

fn runs(text: &str) -> Vec<Run> {
    let ids = text.split_inclusive(['-', '.']);
    let without_commits: String = ids.filter(|id| !is_commit(id.trim_end_matches(['-', '.']))).collect();

    let mut runs = Vec::new();
    for run in without_commits.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        let digit_count = if run[0].is_ascii_digit() { run.len() } else { 0 };
        runs.push(Run { digit_count, text: run.to_vec() });
    }
    runs
}

/// Whether the step may break something, by the rule of semver. Below 1.0, the second number counts too.
pub fn is_major_step(from: &Version, to: &Version) -> bool {
    let series = |version| {
        let mut numbers = numbers(version);
        numbers.truncate(if numbers.first() == Some(&0) { 2 } else { 1 });
        numbers
    };
    series(from) != series(to)
}

pub fn is_newer(candidate: &Version, than: &Version) -> bool {
    compare(candidate, than).is_gt()
}

/// Puts `{version}` wherever `text` has the version, unless it is part of a longer number, as in `x86_64`.
pub fn templated(text: &str, version: &Version) -> String {
    let mut template = String::new();
    let mut copied = 0;
    for (start, found) in text.match_indices(version.as_str()) {
        let (before, after) = (&text[..start], &text[start + found.len()..]);
        // In `%401.2.3`, the `40` is an encoded `@`.
        let follows_escape = before.bytes().nth_back(2) == Some(b'%');
        let continues_left = before.trim_end_matches('.').ends_with(|c: char| c.is_ascii_digit()) && !follows_escape;
        let continues_right = after.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
        if !continues_left && !continues_right {
            template += &text[copied..start];
            template += Version::PLACEHOLDER;
            copied = start + found.len();
        }
    }
    template + &text[copied..]
}

/// The same for a URL, whose host and port never hold the version.
pub fn templated_url(url: &Url, version: &Version) -> String {
    format!("{}{}", &url[..Position::BeforePath], templated(&url[Position::BeforePath..], version))
}

/// What stands around the version in a tag or a package's version. A `v` before it is always optional.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Pattern {
    prefix: String,
    suffix: String,
}

impl Pattern {
    pub fn around(version: &Version, text: &str) -> Option<Self> {
        Self::of_template(&templated(text, version))
    }

    pub fn of_template(template: &str) -> Option<Self> {
        let (prefix, suffix) = template.split_once(Version::PLACEHOLDER)?;
        Some(Self { prefix: prefix.strip_suffix('v').unwrap_or(prefix).to_owned(), suffix: suffix.to_owned() })
    }

    /// The pattern of a tag whose version is not known. The version starts at the first word that is a number, or
    /// else at the first digit.
    pub fn guess(tag: &str) -> Option<Self> {
        let mut starts = vec![0];
        starts.extend(tag.match_indices(['-', '_', '/', '@']).map(|(offset, _)| offset + 1));
        starts.extend(tag.find(|c: char| c.is_ascii_digit()));

        let mut patterns =
            starts.into_iter().map(|start| Self { prefix: tag[..start].to_owned(), suffix: String::new() });
        patterns.find(|pattern| pattern.version_in(tag).is_some())
    }

    /// The product that a tag's prefix names, such as `biome` in `@biomejs/biome@2.5.0`. It may be empty.
    pub fn product(&self) -> &str {
        self.prefix.trim_end_matches(['-', '_', '/', '@']).rsplit('/').next().unwrap_or_default()
    }

    /// Returns `None` for another product's tag, and for a moving one such as `nightly`.
    pub fn version_in(&self, text: &str) -> Option<Version> {
        let version: Version = text.strip_prefix(&self.prefix)?.strip_suffix(&self.suffix)?.parse().ok()?;
        if numbers(&version).is_empty() { None } else { Some(version) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn versions_sort_as_their_publishers_mean_them() {
        let rising = "0.1.2.dev3 0.1.2a1.dev1 0.1.2a1 0.1.2rc9 0.1.2rc10 0.1.2 0.1.2.post1.dev1 0.1.2.post1 0.9 \
            0.10.0-alpha.2 0.10.0-beta 0.10.0-m1 0.10.0 0.10.0-1 1.30.2 1.30.2+k3s1 1.30.2+k3s2 \
            1.30.2+k3s10 1.30.3-rc1+k3s1 2.13 2026.01.05 2026.01.05-7ae6800";
        let rising: Vec<_> = rising.split(' ').map(version).collect();
        for pair in rising.windows(2) {
            assert!(is_newer(&pair[1], &pair[0]) && !is_newer(&pair[0], &pair[1]), "{pair:?}");
        }
        for (a, b) in [("2.13", "2.13.0"), ("2.13.0+7ae6800", "2.13.0+1a2b3c4")] {
            assert!(compare(&version(a), &version(b)).is_eq(), "{a} and {b}");
        }
    }

    #[test]
    fn a_major_step_is_one_that_semver_lets_break_something() {
        for (from, to, is_major) in
            [("1.2.0", "1.9.0", false), ("1.9", "2.0", true), ("0.1.0", "0.1.5", false), ("0.1.5", "0.2.0", true)]
        {
            assert_eq!(is_major_step(&version(from), &version(to)), is_major, "{from} to {to}");
        }
    }

    #[test]
    fn finds_the_version_in_a_tag() {
        for (tag, expected) in [
            ("v1.2.3", Some("1.2.3")),
            ("jq-1.7.1", Some("1.7.1")),
            ("rust-v0.146.0-alpha.1", Some("0.146.0-alpha.1")),
            ("@biomejs/biome@2.5.0", Some("2.5.0")),
            ("k9s/v5.3.0", Some("5.3.0")),
            ("go1.22", Some("1.22")),
            ("nightly", None),
        ] {
            assert_eq!(Pattern::guess(tag).and_then(|pattern| pattern.version_in(tag)), expected.map(version));
        }
    }

    #[test]
    fn only_a_whole_version_becomes_the_placeholder() {
        assert_eq!(templated("t%401.2/t-1.2-glibc1.2.5-11.2.zip", &version("1.2")), {
            "t%40{version}/t-{version}-glibc1.2.5-11.2.zip"
        });
        assert_eq!(templated("v6/t-x86_64", &version("6")), "v{version}/t-x86_64");
    }
}
