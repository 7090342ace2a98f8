//! Chooses from a lock the tarballs for one machine.

use std::collections::{BTreeMap, BTreeSet};

use super::LockedPackage;
use crate::{
    lock::{Lock, NodeRange},
    model::{Digest, Download, Expected, InnerPath, PackageName, Platform, Source, Version},
};

pub struct ModuleSet {
    pub range: NodeRange,
    pub machine: Platform,
    /// Where the tool's own package goes.
    pub main: InnerPath,
    /// Where the packages of `with` go.
    pub companions: Vec<InnerPath>,
    /// The order puts a package before those inside it.
    pub places: BTreeMap<InnerPath, LockedPackage>,
    pub lacks: BTreeSet<String>,
}

impl ModuleSet {
    /// `digests` are an override's, and then stand for the tool's own tarball at `version`.
    pub fn select(
        lock: &Lock,
        (range, name): (&NodeRange, &PackageName),
        machine: Platform,
        version: &Version,
        digests: Option<&[Digest]>,
    ) -> Result<Self, String> {
        let main: InnerPath = format!("node_modules/{name}").parse()?;
        let pinned = &lock.made_from.version;
        if !lock.npm.iter().any(|module| (&module.path, &module.name, &module.version) == (&main, name, pinned)) {
            return Err(format!("it does not hold {name} {pinned}"));
        }
        let mut places = BTreeMap::new();
        for module in
            lock.npm.iter().filter(|module| module.targets.as_ref().is_none_or(|only| only.contains(&machine)))
        {
            if !module.path.as_str().starts_with("node_modules/") {
                return Err(format!("it puts {} outside node_modules", module.name));
            }
            let is_main = module.path == main;
            let (version, expected) = match digests.filter(|_| is_main) {
                Some(digests) => (version, Expected::AnyOf(digests.to_vec())),
                None => (&module.version, Expected::Pin { sha256: module.sha256, size: None }),
            };
            let source = match lock.made_from.own_url(version)?.filter(|_| is_main) {
                Some(url) => Source::Url(url),
                None => Source::Npm { package: module.name.clone(), version: version.clone() },
            };
            let package = LockedPackage {
                name: module.name.to_string(),
                version: version.to_string(),
                license: module.license.clone(),
                download: Download { source, expected },
                is_main,
                build_tools: Vec::new(),
            };
            places.insert(module.path.clone(), package);
        }
        if !places.contains_key(&main) {
            return Err(format!("it does not hold {name} for {machine}"));
        }
        let companions = lock.made_from.with.iter().map(|it| format!("node_modules/{}", it.package).parse());
        let companions = companions.collect::<Result<_, _>>()?;
        Ok(Self { range: range.clone(), machine, main, companions, places, lacks: lock.lacks.clone() })
    }
}
