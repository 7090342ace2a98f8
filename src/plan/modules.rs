//! Chooses the npm tarballs that one machine needs from a lock.

use std::collections::{BTreeMap, BTreeSet};

use super::LockedPackage;
use crate::{
    lock::{Lock, Module, NodeRange},
    model::{Digest, Download, Expected, InnerPath, PackageName, Platform, Source, Version},
};

/// The `node_modules` of a Node tool on one machine.
pub struct ModuleSet {
    /// The versions of Node that the tool runs on.
    pub range: NodeRange,
    pub machine: Platform,
    /// The directory of the tool's own package.
    pub main: InnerPath,
    /// The directories of the packages that `with` names.
    pub companions: Vec<InnerPath>,
    /// Every package by its directory. A package sorts before those that are nested in it.
    pub places: BTreeMap<InnerPath, LockedPackage>,
    /// Optional packages that the registry did not have when the lock was made.
    pub lacks: BTreeSet<String>,
}

impl ModuleSet {
    /// Selects the packages for `machine`. With `override_digests`, the tool's own tarball is the one of `version`,
    /// and its dependencies stay as they are locked. The error says what is wrong with the lock.
    pub fn select(
        lock: &Lock,
        range: &NodeRange,
        name: &PackageName,
        machine: Platform,
        version: &Version,
        override_digests: Option<&[Digest]>,
    ) -> Result<Self, String> {
        let main = top_level_path(name)?;
        let locked_version = &lock.made_from.version;
        let holds_the_tool = lock
            .npm
            .iter()
            .any(|module| module.path == main && module.name == *name && module.version == *locked_version);
        if !holds_the_tool {
            return Err(format!("it does not hold {name} {locked_version}"));
        }

        let mut places = BTreeMap::new();
        for module in &lock.npm {
            if !module.is_needed_on(machine) {
                continue;
            }
            if !module.path.as_str().starts_with("node_modules/") {
                return Err(format!("it puts {} outside node_modules", module.name));
            }
            let package = if module.path == main {
                main_package(lock, module, version, override_digests)?
            } else {
                locked_package(module)
            };
            places.insert(module.path.clone(), package);
        }
        if !places.contains_key(&main) {
            return Err(format!("it does not hold {name} for {machine}"));
        }

        let mut companions = Vec::new();
        for extra in &lock.made_from.with {
            companions.push(top_level_path(&extra.package)?);
        }
        Ok(Self { range: range.clone(), machine, main, companions, places, lacks: lock.lacks.clone() })
    }
}

fn top_level_path(package: &PackageName) -> Result<InnerPath, String> {
    format!("node_modules/{package}").parse()
}

/// A package exactly as the lock has it.
fn locked_package(module: &Module) -> LockedPackage {
    LockedPackage {
        name: module.name.to_string(),
        version: module.version.to_string(),
        license: module.license.clone(),
        download: Download { source: module.source(), expected: Expected::Pin { sha256: module.sha256, size: None } },
        is_main: false,
        build_tools: Vec::new(),
    }
}

/// The tool's own package, which an override can replace and which may come from a URL.
fn main_package(
    lock: &Lock,
    module: &Module,
    version: &Version,
    override_digests: Option<&[Digest]>,
) -> Result<LockedPackage, String> {
    let source = match lock.made_from.own_url(version)? {
        Some(url) => Source::Url(url),
        None => Source::Npm { package: module.name.clone(), version: version.clone() },
    };
    let expected = match override_digests {
        Some(digests) => Expected::AnyOf(digests.to_vec()),
        None => Expected::Pin { sha256: module.sha256, size: None },
    };
    Ok(LockedPackage {
        version: version.to_string(),
        download: Download { source, expected },
        is_main: true,
        ..locked_package(module)
    })
}
