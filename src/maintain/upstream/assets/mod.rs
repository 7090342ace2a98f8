//! Picks each target's file from the names in a release. It declines to guess between two.

#[cfg(test)]
mod corpus;
mod name;

use std::collections::{BTreeMap, BTreeSet};

use self::name::{Name, words};
use super::versions::templated;
use crate::model::{Arch, Code, Error, Libc, Os, Platform, Result, Version, comma_list};

pub struct Pick<'n> {
    pub platform: Platform,
    pub file: &'n str,
    /// The name gives no CPU, so only the executable can tell whether this is right.
    pub is_guess: bool,
}

/// A file that looks like a build, with what its name says.
struct Build<'n> {
    file: &'n str,
    name: Name,
}

/// `tool` is what the user calls the program.
pub fn choose<'n>(files: &[&'n str], tool: &str, version: &Version) -> Result<Vec<Pick<'n>>> {
    let own_words = words(tool);
    let mut builds = Vec::new();
    for &file in files {
        if let Some(name) = Name::of_build(&without_version(file, version), &own_words)
            && name.os.is_some()
        {
            builds.push(Build { file, name });
        }
    }
    keep_one_product(&mut builds, &own_words)?;

    let mut by_platform: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for build in &builds {
        for platform in platforms(&build.name) {
            by_platform.entry(platform).or_default().push(build);
        }
    }
    let mut picks = Vec::new();
    for (&platform, rivals) in &by_platform {
        let has = |libc| by_platform.contains_key(&Platform { libc, ..platform });
        let libc = match platform.libc {
            None if has(Some(Libc::Gnu)) && has(Some(Libc::Musl)) => continue,
            // Those who ship only a musl build link it statically, for every libc.
            Some(Libc::Musl) if !has(None) && !has(Some(Libc::Gnu)) => None,
            libc => libc,
        };
        let Build { file, name } = plainest(rivals, platform)?;
        picks.push(Pick { platform: Platform { libc, ..platform }, file, is_guess: name.arch.is_none() });
    }
    if picks.is_empty() {
        return Err(Code::NoArtifact.because(format!("no name tells a system and a CPU among: {}", comma_list(files))));
    }
    Ok(picks)
}

/// The one platform that a URL or a package's name spells out.
pub fn platform_in(text: &str, version: &Version) -> Option<Platform> {
    let name = Name::of_text(&without_version(text, version), &[]);
    if name.arch.is_some() { platforms(&name).pop() } else { None }
}

pub fn names_a_system(text: &str) -> bool {
    Name::of_text(text, &[]).os.is_some()
}

pub fn names_a_cpu(text: &str) -> bool {
    Name::of_text(text, &[]).arch.is_some()
}

fn without_version(text: &str, version: &Version) -> String {
    templated(text, version).replace(&format!("v{}", Version::PLACEHOLDER), "-").replace(Version::PLACEHOLDER, "-")
}

fn platforms(name: &Name) -> Vec<Platform> {
    let Some(os) = name.os else {
        return Vec::new();
    };
    let archs = match (name.arch, os) {
        (Some(arch), _) => vec![arch],
        (None, Os::Macos) => vec![Arch::X86_64, Arch::Aarch64],
        (None, _) => vec![Arch::X86_64],
    };
    let libc = if os == Os::Linux { name.libc } else { None };
    archs.into_iter().map(|arch| Platform { os, arch, libc, baseline: name.baseline }).collect()
}

/// A release may hold several programs, or variants of one. The one named most like the tool is taken for all
/// targets, so that a gap in its builds is not filled with another's.
fn keep_one_product(builds: &mut Vec<Build>, own_words: &[String]) -> Result<()> {
    let distance = |name: &Name| {
        let shared = own_words.iter().filter(|word| name.product.contains(word)).count();
        // With nothing in common, having fewer words is no sign of being the right one.
        if shared == 0 {
            return (usize::MAX, 0);
        }
        let (extra_words, missing_words) = (name.product.len().saturating_sub(shared), own_words.len() - shared);
        (extra_words, missing_words)
    };
    let Some(nearest) = builds.iter().map(|build| distance(&build.name)).min() else {
        return Ok(());
    };
    builds.retain(|build| distance(&build.name) == nearest);

    // Of `gh` and `gh-debugger`, the plain one is that whose words all the others have too.
    let products: BTreeSet<BTreeSet<_>> =
        builds.iter().map(|build| build.name.product.iter().cloned().collect()).collect();
    let Some(plain) = products.iter().find(|product| products.iter().all(|other| product.is_subset(other))) else {
        return Err(ambiguous("the tool", builds.iter()));
    };
    builds.retain(|build| build.name.product.iter().all(|word| plain.contains(word)));
    Ok(())
}

/// The build with the least remarkable name. Two that differ only in a number, such as a version of macOS, are a tie.
fn plainest<'b, 'n>(rivals: &[&'b Build<'n>], platform: Platform) -> Result<&'b Build<'n>> {
    let rank = |Build { file, name }: &Build| {
        // Beside `tool-darwin`, `Tool-darwin.zip` is the desktop application.
        let is_capitalized = file.starts_with(char::is_uppercase);
        (name.arch.is_none(), name.numbers.len(), name.oddity, is_capitalized, name.packing)
    };
    let mut rivals = rivals.to_vec();
    rivals.sort_by_key(|build| (rank(build), build.file));
    rivals.dedup_by_key(|build| build.name.numbers.clone());
    match rivals[..] {
        [first, second, ..] if rank(first) == rank(second) => Err(ambiguous(platform, rivals.into_iter())),
        _ => Ok(rivals[0]),
    }
}

fn ambiguous<'b>(what: impl std::fmt::Display, builds: impl Iterator<Item = &'b Build<'b>>) -> Error {
    let files = comma_list(builds.map(|build| build.file));
    Code::Ambiguous.because(format!("cannot tell which of these is for {what}: {files}"))
}
