//! Picks each target's file from the names in a release. It declines rather than guess between two.

#[cfg(test)]
mod corpus;
mod name;

use std::collections::{BTreeMap, BTreeSet};

use self::name::{Name, words};
use super::templated;
use crate::model::{Arch, Code, Error, Libc, Os, Platform, Result, Version, comma_list};

pub struct Pick<'n> {
    pub platform: Platform,
    pub file: &'n str,
    /// The name gives no CPU, so only the executable can tell whether this is right.
    pub is_guess: bool,
}

type NamedFile<'n> = (&'n str, Name);

/// `tool` is what the user calls the program.
pub fn choose<'n>(files: &[&'n str], tool: &str, version: &Version) -> Result<Vec<Pick<'n>>> {
    let own = words(tool);
    let read = |file: &'n str| Some((file, Name::of_build(&without_version(file, version), &own)?));
    let builds: Vec<_> = files.iter().copied().filter_map(read).filter(|(_, name)| name.os.is_some()).collect();
    let builds = of_one_product(builds, &own)?;

    let mut by_platform: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for build in &builds {
        for platform in platforms(&build.1) {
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
        let (file, name) = plainest(rivals, platform)?;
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
    name.arch.and(platforms(&name).pop())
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
    let libc = name.libc.filter(|_| os == Os::Linux);
    archs.into_iter().map(|arch| Platform { os, arch, libc, baseline: name.baseline }).collect()
}

/// A release may hold several programs, or variants of one. The one named most like the tool is
/// taken for all targets, so that a gap in its builds is not filled with another's.
fn of_one_product<'n>(mut builds: Vec<NamedFile<'n>>, own: &[String]) -> Result<Vec<NamedFile<'n>>> {
    let distance = |name: &Name| {
        let shared = own.iter().filter(|word| name.product.contains(word)).count();
        // With nothing in common, fewer words are no sign of the right one.
        if shared == 0 { (usize::MAX, 0) } else { (name.product.len().saturating_sub(shared), own.len() - shared) }
    };
    let nearest = builds.iter().map(|(_, name)| distance(name)).min();
    builds.retain(|(_, name)| Some(distance(name)) == nearest);
    // Of `gh` and `gh-debugger`, the one whose words all the others share is the plain one.
    let products: BTreeSet<BTreeSet<_>> =
        builds.iter().map(|(_, name)| name.product.iter().cloned().collect()).collect();
    match products.iter().find(|product| products.iter().all(|other| product.is_subset(other))) {
        Some(plain) => builds.retain(|(_, name)| name.product.iter().all(|word| plain.contains(word))),
        None if builds.is_empty() => {}
        None => return Err(ambiguous("the tool", builds.iter().map(|(file, _)| *file))),
    }
    Ok(builds)
}

fn plainest<'b, 'n>(rivals: &[&'b NamedFile<'n>], platform: Platform) -> Result<&'b NamedFile<'n>> {
    // Beside `tool-darwin`, `Tool-darwin.zip` is the desktop application.
    let rank = |(file, name): &NamedFile| {
        (name.arch.is_none(), name.numbers.len(), name.oddity, file.starts_with(char::is_uppercase), name.packing)
    };
    let mut rivals = rivals.to_vec();
    rivals.sort_by_key(|build| (rank(build), build.0));
    rivals.dedup_by_key(|build| build.1.numbers.clone());
    match rivals[..] {
        [first, second, ..] if rank(first) == rank(second) => {
            Err(ambiguous(platform, rivals.iter().map(|(file, _)| *file)))
        }
        _ => Ok(rivals[0]),
    }
}

fn ambiguous<'n>(what: impl std::fmt::Display, files: impl Iterator<Item = &'n str>) -> Error {
    Code::Ambiguous.because(format!("cannot tell which of these is for {what}: {}", comma_list(files)))
}
