//! Makes a Node tool's lock from npm's resolution, with a digest for each package.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::SystemTime,
};

use super::{
    npm_resolution::{NpmResolution, name_at},
    own_package,
};
use crate::{
    acquire::hash_all,
    build::modules::package::PackageJson,
    lock::{self, Lock, LockInputs, Module},
    maintain::context::ToolContext,
    model::{
        Code, Download, Error, InnerPath, PackageName, Platform, PublishedDigest, Result, Source, Version, comma_list,
        shortened,
    },
};

const OWN_TARBALL: &str = "own.tgz";

/// A package that belongs in the lock, before it has been downloaded and hashed.
struct NeededPackage<'r> {
    path: InnerPath,
    name: PackageName,
    version: Version,
    targets: BTreeSet<Platform>,
    resolved: &'r PackageJson,
}

/// Returns the lock, and the names of its packages that have an install script.
pub fn resolve(
    context: &ToolContext,
    inputs: &LockInputs,
    package: &PackageName,
    cutoff: Option<SystemTime>,
) -> Result<(Lock, Vec<PackageName>)> {
    context.reporter.step("resolving with npm");
    let project = tempfile::tempdir()?;
    let mut own_source = None;
    let mut own_range = inputs.version.to_string();
    if let Some(url) = own_package::url_of(inputs)? {
        own_source = Some(own_package::save(context, url, &project.path().join(OWN_TARBALL))?.source);
        own_range = format!("file:{OWN_TARBALL}");
    }

    let mut dependencies = BTreeMap::new();
    for extra in &inputs.with {
        dependencies.insert(extra.package.as_str(), extra.range.as_deref().unwrap_or("*"));
    }
    dependencies.insert(package.as_str(), &own_range);
    let mut resolution = NpmResolution::from_npm(context, &dependencies, cutoff, project.path())?;

    let own_path = format!("node_modules/{package}");
    if let Some(source) = &own_source
        && let Some(resolved) = resolution.packages.get_mut(&own_path)
    {
        require_expected_package(source, resolved, package, &inputs.version)?;
        // Only the tool's own package may come from a file.
        resolved.resolved = None;
    }
    let targets = inputs.candidates(context.manifest.served());
    resolution.add_missing_libc(context, &targets)?;

    let mut lock = Lock::new(inputs.clone());
    let needed = select_packages(context, &resolution, &targets, &mut lock)?;
    let source_of = |package: &NeededPackage| match &own_source {
        Some(source) if package.path.as_str() == own_path => source.clone(),
        _ => Source::Npm { package: package.name.clone(), version: package.version.clone() },
    };
    add_modules(context, &needed, source_of, &mut lock)?;

    let scripted = needed.into_iter().filter(|package| package.resolved.has_install_script);
    let scripted: Vec<_> = scripted.map(|package| package.name).collect();
    if !scripted.is_empty() {
        context.reporter.warn(format!("hatpin runs no install script, and these have one: {}", comma_list(&scripted)));
    }
    Ok((lock, scripted))
}

fn require_expected_package(source: &Source, held: &PackageJson, name: &PackageName, version: &Version) -> Result<()> {
    let held_name = held.name.as_ref().unwrap_or(name);
    if held_name == name && held.version == version.as_str() {
        return Ok(());
    }
    Err(Code::BadLock
        .because(format!("{source} holds {held_name} {}, not {name} {version}", held.version))
        .hint("check `package`, `version` and `url`"))
}

/// Returns the packages that any target needs. Records in `lock` which targets it serves, and what it lacks.
fn select_packages<'r>(
    context: &ToolContext,
    resolution: &'r NpmResolution,
    targets: &[Platform],
    lock: &mut Lock,
) -> Result<Vec<NeededPackage<'r>>> {
    let mut targets_by_path = BTreeMap::<&str, BTreeSet<Platform>>::new();
    let mut unsupported = BTreeMap::new();
    let mut incomplete = BTreeMap::new();
    for &target in targets {
        let paths = match resolution.paths_for(target) {
            Ok(paths) => paths,
            Err(why) => {
                unsupported.insert(target, why);
                continue;
            }
        };
        let missing = resolution.missing_builds(&paths, target);
        if !missing.required.is_empty() {
            incomplete.insert(target, format!("the registry lacks {}", comma_list(missing.required)));
        }
        lock.lacks.extend(missing.optional.into_iter().map(str::to_owned));
        lock.targets.insert(target);
        // A bundled package is inside the tarball of another.
        for path in paths.into_iter().filter(|path| !resolution.packages[*path].in_bundle) {
            targets_by_path.entry(path).or_default().insert(target);
        }
    }

    if !incomplete.is_empty() {
        return Err(lock::incomplete(&incomplete));
    }
    lock.require_targets(&unsupported)?;
    for (target, why) in unsupported {
        context.reporter.warn(format!("{target} is left out of the lock: {why}"));
    }
    if !lock.lacks.is_empty() {
        let names = comma_list(&lock.lacks);
        context.reporter.warn(format!("the registry lacks these optional packages, so the lock does too: {names}"));
    }

    let needed = |(path, targets)| NeededPackage::new(path, &resolution.packages[path], targets);
    targets_by_path.into_iter().map(needed).collect()
}

/// Downloads each package for its digest and size, and adds it to `lock`.
fn add_modules(
    context: &ToolContext,
    needed: &[NeededPackage],
    source_of: impl Fn(&NeededPackage) -> Source,
    lock: &mut Lock,
) -> Result<()> {
    let mut downloads = Vec::new();
    for package in needed {
        let (source, integrity) = (source_of(package), package.resolved.integrity.as_deref());
        if integrity.is_none() {
            context.reporter.warn(format!("npm states no integrity for {source}, so it is locked as it was served"));
        }
        downloads.push(Download::first_use(source, integrity.map(PublishedDigest::of_npm)));
    }

    for (package, file) in needed.iter().zip(hash_all(&context.acquirer(), &downloads, context.reporter)?) {
        for target in &package.targets {
            *lock.size.entry(*target).or_default() += file.size;
        }
        lock.npm.push(Module {
            path: package.path.clone(),
            name: package.name.clone(),
            version: package.version.clone(),
            license: package.resolved.license.as_str().map(shortened),
            targets: if package.targets == lock.targets { None } else { Some(package.targets.clone()) },
            sha256: file.sha256,
        });
    }
    Ok(())
}

impl<'r> NeededPackage<'r> {
    fn new(path: &str, resolved: &'r PackageJson, targets: BTreeSet<Platform>) -> Result<Self> {
        let refuse = |why: String| cannot_lock(path, &why);
        if resolved.resolved.is_some() {
            return Err(cannot_lock(path, "it comes from a URL or a repository, not from a registry"));
        }
        // npm states the name only if the package is installed under another.
        let name = match &resolved.name {
            Some(name) => name.clone(),
            None => name_at(path).parse().map_err(refuse)?,
        };
        let version = resolved.version.parse().map_err(refuse)?;
        Ok(Self { path: path.parse().map_err(refuse)?, name, version, targets, resolved })
    }
}

fn cannot_lock(path: &str, why: &str) -> Error {
    Code::BadLock.because(format!("{} cannot be locked: {why}", name_at(path))).hint("try another version of the tool")
}
