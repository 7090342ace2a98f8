//! Orders versions that are not always semver, and finds them in tags and file names.

use std::cmp::Ordering;

use pep508_rs::pep440_rs;

use crate::model::Version;

const PRERELEASE_WORDS: [&str; 6] = ["alpha", "beta", "rc", "pre", "preview", "dev"];

/// The leading numbers, and what follows them up to any `+`.
pub fn parts(version: &Version) -> (Vec<u64>, &str) {
    let text = version.as_str().split('+').next().unwrap_or_default();
    let (numbers, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    (numbers.split('.').map_while(|number| number.parse().ok()).collect(), rest)
}

/// Not every suffix counts: `2025.09.18-7ae6800` and `1.2.0-1` are how some name their stable builds.
pub fn is_prerelease(version: &Version) -> bool {
    let rest = parts(version).1.to_lowercase();
    let is_build_id = |id: &str| id.parse::<u64>().is_ok() || is_commit(id);
    let is_semver_style = rest.strip_prefix('-').is_some_and(|ids| !ids.split(['-', '.']).all(is_build_id));
    as_python(version).is_some_and(|version| version.any_prerelease())
        || is_semver_style
        || rest.split(|c: char| !c.is_ascii_alphabetic()).any(|word| PRERELEASE_WORDS.contains(&word))
}

fn is_commit(id: &str) -> bool {
    let id = id.strip_prefix('g').unwrap_or(id);
    id.len() >= 7 && id.chars().all(|c| c.is_ascii_hexdigit()) && id.contains(|c: char| c.is_ascii_alphabetic())
}

/// Only in the normal form, which is how wheels have it: `1.0-1` means something else to everyone but Python.
fn as_python(version: &Version) -> Option<pep440_rs::Version> {
    let parsed: pep440_rs::Version = version.as_str().parse().ok()?;
    (!parsed.is_local() && parsed.to_string() == version.as_str()).then_some(parsed)
}

/// A commit's hash says nothing about order, so versions that differ only in that are equal.
pub fn compare(a: &Version, b: &Version) -> Ordering {
    if let Some((a, b)) = as_python(a).zip(as_python(b)) {
        return a.cmp(&b);
    }
    let key = |version| {
        let (mut numbers, rest) = parts(version);
        while numbers.pop_if(|number| *number == 0).is_some() {}
        // Runs of digits count as numbers, so that rc10 follows rc9.
        let rest: String =
            rest.split_inclusive(['-', '.']).filter(|id| !is_commit(id.trim_end_matches(['-', '.']))).collect();
        let runs = rest.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let runs: Vec<_> =
            runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect();
        (numbers, !is_prerelease(version), runs)
    };
    key(a).cmp(&key(b))
}

/// As semver has it, where below 1.0 the second number counts.
pub fn is_major_step(from: &Version, to: &Version) -> bool {
    let series = |version| {
        let numbers = parts(version).0;
        (numbers.first().copied(), numbers.get(1).copied().filter(|_| numbers[0] == 0))
    };
    series(from) != series(to)
}

pub fn is_newer(candidate: &Version, than: &Version) -> bool {
    compare(candidate, than).is_gt()
}

/// `text` with `{version}` wherever the version stands, and is not part of a longer number or a word like `x86_64`.
pub fn templated(text: &str, version: &Version) -> String {
    let (mut template, mut done) = (String::new(), 0);
    for (start, found) in text.match_indices(version.as_str()) {
        let (before, after) = (&text[..start], &text[start + found.len()..]);
        // In `%401.2.3`, the `40` is an encoded `@`.
        let follows_escape = before.bytes().nth_back(2) == Some(b'%');
        let continues_left = before.trim_end_matches('.').ends_with(|c: char| c.is_ascii_digit()) && !follows_escape;
        let continues_right = after.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
        if !continues_left && !continues_right {
            template += &text[done..start];
            template += Version::PLACEHOLDER;
            done = start + found.len();
        }
    }
    template + &text[done..]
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

    /// For a tag whose version is not known: it starts at the first word that is a number.
    pub fn guess(tag: &str) -> Option<Self> {
        let starts = std::iter::once(0).chain(tag.match_indices(['-', '_', '/', '@']).map(|(at, _)| at + 1));
        let patterns = starts.chain(tag.find(|c: char| c.is_ascii_digit()));
        patterns
            .map(|start| Self { prefix: tag[..start].to_owned(), suffix: String::new() })
            .find(|pattern| pattern.version_in(tag).is_some())
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    /// `None` for another product's tag, and for a moving one such as `nightly`.
    pub fn version_in(&self, text: &str) -> Option<Version> {
        let version: Version = text.strip_prefix(&self.prefix)?.strip_suffix(&self.suffix)?.parse().ok()?;
        (!parts(&version).0.is_empty()).then_some(version)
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
        let rising = "0.1.2.dev3 0.1.2a1.dev1 0.1.2a1 0.1.2rc9 0.1.2rc10 0.1.2 0.1.2.post1.dev1 0.1.2.post1 0.9 0.10.0-alpha.2 0.10.0-beta 0.10.0-m1 0.10.0 0.10.0-1 2.13 2026.01.05 2026.01.05-7ae6800";
        let rising: Vec<_> = rising.split(' ').map(version).collect();
        for pair in rising.windows(2) {
            assert!(is_newer(&pair[1], &pair[0]) && !is_newer(&pair[0], &pair[1]), "{pair:?}");
        }
        assert!(compare(&version("2.13"), &version("2.13.0+build5")).is_eq());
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
