//! Has npm resolve a package, and works out what each target needs of the result.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    process::Command,
};

use fs_err as fs;
use serde::Deserialize;
use serde_json::json;

use super::save_own;
use crate::{
    acquire::{Acquirer, hash_all},
    build::modules::{
        package::{Need, PackageJson, search_paths},
        platform::{is_named_for, suits},
    },
    lock::{self, Lock, LockInputs, Module},
    maintain::upstream::npm::NpmListing,
    model::{
        Code, Digest, Download, Os, PackageName, Platform, PublishedDigest, Reporter, Result, Source, comma_list,
        shortened,
    },
    registry::npm::{MetadataForm, Npm},
    sys::program,
};

const OWN_TARBALL: &str = "own.tgz";

/// npm's lock file: each package by its path.
#[derive(Deserialize)]
struct NpmResolution {
    packages: BTreeMap<String, PackageJson>,
}

pub fn resolve(
    inputs: &LockInputs,
    name: &PackageName,
    targets: &[Platform],
    before: Option<String>,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<Lock> {
    reporter.step("resolving with npm");
    let project = tempfile::tempdir()?;
    let own = save_own(inputs, &project.path().join(OWN_TARBALL), acquirer, reporter)?;
    let mut resolution = NpmResolution::by_npm(inputs, name, before, project.path(), acquirer.npm)?;
    // npm 11 leaves an empty entry for an optional package that the registry lacks.
    resolution.packages.retain(|path, it| path.is_empty() || !it.version.is_empty() || it.resolved.is_some());
    let main = format!("node_modules/{name}");
    if let Some(((source, _), package)) = own.as_ref().zip(resolution.packages.get_mut(&main)) {
        let held = format!("{} {}", package.name.as_ref().unwrap_or(name), package.version);
        if held != format!("{name} {}", inputs.version) {
            return Err(Code::BadLock
                .because(format!("{source} holds {held}, not {name} {}", inputs.version))
                .hint("check `package`, `version` and `url`"));
        }
        package.resolved = None;
    }
    resolution.add_libc(targets, acquirer.npm, reporter)?;
    let mut lock = Lock::new(inputs.clone());
    let mut users = BTreeMap::<&str, BTreeSet<Platform>>::new();
    let (mut unsuited, mut incomplete) = (BTreeMap::new(), BTreeMap::new());
    for &target in targets {
        let mut paths = BTreeSet::new();
        if let Err(why) = resolution.reach("", target, &mut paths) {
            unsuited.insert(target, why);
            continue;
        }
        let (required, optional) = resolution.dropped(&paths, target);
        if !required.is_empty() {
            incomplete.insert(target, format!("the registry lacks {}", comma_list(required)));
        }
        lock.lacks.extend(optional.into_iter().map(str::to_owned));
        lock.targets.insert(target);
        for path in paths.into_iter().filter(|path| !path.is_empty() && !resolution.packages[*path].in_bundle) {
            users.entry(path).or_default().insert(target);
        }
    }
    if !incomplete.is_empty() {
        return Err(lock::incomplete(&incomplete));
    }
    lock.require_targets(&unsuited)?;
    for (target, why) in unsuited {
        reporter.warn(format!("{target} is left out of the lock: {why}"));
    }
    if !lock.lacks.is_empty() {
        reporter.warn(format!(
            "the registry lacks these optional packages, so the lock does too: {}",
            comma_list(&lock.lacks)
        ));
    }

    let (mut downloads, mut scripted) = (Vec::new(), Vec::new());
    for (path, targets) in users {
        let package = &resolution.packages[path];
        let module = unhashed_module(path, package, (targets != lock.targets).then_some(targets))?;
        let source = match own.as_ref().filter(|_| path == main) {
            Some((source, _)) => source.clone(),
            None => Source::Npm { package: module.name.clone(), version: module.version.clone() },
        };
        if package.integrity.is_none() {
            reporter.warn(format!("npm states no integrity for {source}, so it is locked as it was served"));
        }
        downloads.push(Download::first_use(source, package.integrity.as_deref().map(PublishedDigest::of_npm)));
        scripted.extend(package.has_install_script.then(|| module.name.clone()));
        lock.npm.push(module);
    }
    for (module, file) in lock.npm.iter_mut().zip(hash_all(acquirer, &downloads, reporter)?) {
        module.sha256 = file.sha256;
        for target in module.targets.as_ref().unwrap_or(&lock.targets) {
            *lock.size.entry(*target).or_default() += file.size;
        }
    }
    if !scripted.is_empty() {
        reporter.warn(format!("hatpin runs no install script, and these have one: {}", comma_list(scripted)));
    }
    Ok(lock)
}

impl NpmResolution {
    fn by_npm(
        inputs: &LockInputs,
        name: &PackageName,
        before: Option<String>,
        project: &Path,
        registry: &Npm,
    ) -> Result<Self> {
        let npm = program::on_path("npm", registry.http.env).next().ok_or_else(|| {
            Code::NoRuntime.because("locking a Node tool needs npm, which is not on PATH").hint("install Node with npm")
        })?;
        let own = if inputs.url.is_some() { format!("file:{OWN_TARBALL}") } else { inputs.version.to_string() };
        let with = inputs.with.iter().map(|it| (&it.package, it.range.as_deref().unwrap_or("*")));
        let wanted = json!({ "dependencies": BTreeMap::from_iter(with.chain([(name, own.as_str())])) });
        fs::write(project.join("package.json"), wanted.to_string())?;

        let mut command = Command::new(npm);
        registry.configure_npm(&mut command, project)?;
        command.args([
            "install",
            "--package-lock-only",
            "--package-lock",
            "--lockfile-version=3",
            "--omit-lockfile-registry-resolved",
            "--install-strategy=hoisted",
            "--ignore-scripts",
            "--no-engine-strict",
            "--no-audit",
            "--no-fund",
            "--no-update-notifier",
            "--loglevel=error",
        ]);
        command.args(before.map(|time| format!("--before={time}")));
        program::run("npm", &mut command, "check the package and its version, and npm's `registry` setting")?;
        serde_json::from_slice(&fs::read(project.join("package-lock.json"))?).map_err(|error| {
            Code::PackageManagerFailed
                .because(format!("npm's lock file cannot be used: {error}"))
                .hint("use npm 9 or newer")
        })
    }

    /// npm 10 leaves `libc` out of its lock file, so the registry is asked about each build for Linux.
    fn add_libc(&mut self, targets: &[Platform], registry: &Npm, reporter: Reporter) -> Result<()> {
        if self.packages.values().any(|package| !package.libc.is_null()) {
            return Ok(());
        }
        for (path, package) in &mut self.packages {
            let is_for_linux = targets.iter().any(|target| target.os == Os::Linux && suits(package, *target));
            let name = package.name.clone().or_else(|| name_at(path).parse().ok());
            let is_a_build = is_for_linux && package.optional && !package.in_bundle && !package.os.is_null();
            if let (Some(name), Ok(version), true) = (name, package.version.parse(), is_a_build) {
                let listing: NpmListing = registry.metadata(&name, MetadataForm::Full, reporter)?;
                package.libc = listing.package(&version).map(|listed| listed.libc.clone()).unwrap_or_default();
            }
        }
        Ok(())
    }

    fn find(&self, from: &str, name: &str) -> Option<&str> {
        search_paths(from, name).find_map(|path| Some(self.packages.get_key_value(&path)?.0.as_str()))
    }

    /// Adds to `paths` the package at `path` and all that it brings on `target`, or says why it cannot be there.
    fn reach<'r>(&'r self, path: &'r str, target: Platform, paths: &mut BTreeSet<&'r str>) -> Result<(), String> {
        let package = self.packages.get(path).ok_or("npm resolved nothing")?;
        if !suits(package, target) {
            return Err(format!("{} does not run there", name_at(path)));
        }
        if !paths.insert(path) {
            return Ok(());
        }
        for (name, (_, need)) in package.needs() {
            match (self.find(path, name), need) {
                (Some(next), Need::Required) => self.reach(next, target, paths)?,
                (None, Need::Required) if !package.in_bundle => return Err(format!("npm left out {name}")),
                (Some(next), Need::Optional) => {
                    let mut with_it = paths.clone();
                    if self.reach(next, target, &mut with_it).is_ok() {
                        *paths = with_it;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The packages for `target` that npm passed over without a word: the required ones, and the
    /// optional. One is optional if it belongs to a package that the tool can itself do without.
    fn dropped(&self, paths: &BTreeSet<&str>, target: Platform) -> (BTreeSet<&str>, BTreeSet<&str>) {
        let (mut required, mut optional) = (BTreeSet::new(), BTreeSet::new());
        for (path, package) in paths.iter().map(|path| (path, &self.packages[*path])) {
            for (name, (_, need)) in package.needs() {
                if need == Need::Optional && is_named_for(name, target) && self.find(path, name).is_none() {
                    if package.optional { &mut optional } else { &mut required }.insert(name);
                }
            }
        }
        (&required - &optional, optional)
    }
}

fn name_at(path: &str) -> &str {
    path.rsplit("node_modules/").next().unwrap_or(path)
}

fn unhashed_module(path: &str, package: &PackageJson, targets: Option<BTreeSet<Platform>>) -> Result<Module> {
    let refuse = |why: String| {
        Code::BadLock
            .because(format!("{} cannot be locked: {why}", name_at(path)))
            .hint("try another version of the tool")
    };
    if package.resolved.is_some() {
        return Err(refuse("it comes from a URL or a repository, not from a registry".to_owned()));
    }
    let name = package.name.clone().map_or_else(|| name_at(path).parse(), Ok).map_err(refuse)?;
    let version = package.version.parse().map_err(refuse)?;
    let license = package.license.as_str().map(shortened);
    Ok(Module { path: path.parse().map_err(refuse)?, name, version, license, targets, sha256: Digest::of([]) })
}
