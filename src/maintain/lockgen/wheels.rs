//! Makes a Python tool's lock: the wheels that some target needs, and what builds those that no index has.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use pep508_rs::pep440_rs;
use url::Url;

use super::{
    own_package, refuse_changed_files,
    uv::{ResolvedPackage, ResolvedWheel, Uv},
};
use crate::{
    acquire::hash_all,
    build::wheels::sdist::SourceProject,
    lock::{
        Distribution, Ecosystem, Lock, LockInputs, PythonRange, Requirement, Sdist, SourceBuild, incomplete, pep508,
        wheels::choose,
    },
    maintain::{context::ToolContext, helpers::Helper},
    model::{
        Code, Digest, DigestOrigin, Download, Error, Platform, PublishedDigest, PythonSeries, Result, Source, WheelName,
    },
    plan::build_tools,
    registry::pypi::file_name,
    sys,
};

/// The tool's own wheel, if it comes from a URL.
struct OwnWheel {
    package: pep508_rs::PackageName,
    name: WheelName,
    sha256: Digest,
    path: PathBuf,
}

/// A dependency that was built from its source archive.
struct BuiltSdist {
    sdist: Sdist,
    wheel: PathBuf,
}

/// Makes a lock for `range`, which replaces that of `inputs`.
pub fn resolve(
    uv: &Uv,
    inputs: &LockInputs,
    old_lock: Option<&Lock>,
    range: &PythonRange,
    requirements: &[Requirement],
) -> Result<Lock> {
    let context = uv.context;
    let targets = inputs.candidates(context.manifest.served());
    let filled = requirements.iter().map(|requirement| requirement.fill(&inputs.version).map_err(bad_manifest));
    let filled = filled.collect::<Result<Vec<_>>>()?;

    // uv gets the packages that the index has no wheel of as local files.
    let scratch = tempfile::tempdir()?;
    let mut constraints = String::new();
    let own_wheel = download_own_wheel(context, inputs, filled.first(), scratch.path())?;
    if let Some(own) = &own_wheel {
        constraints += &constraint(&own.package, &own.path)?;
    }
    let mut sdists = BTreeMap::new();
    for wanted in &inputs.build {
        let built = build_sdist(uv, wanted, old_lock, range, &targets, &scratch.path().join(wanted.name.as_ref()))?;
        constraints += &constraint(&wanted.name, &built.wheel)?;
        sdists.insert(&wanted.name, built.sdist);
    }

    context.reporter.step("resolving with uv");
    let packages = uv.resolve(filled, &constraints, range)?;
    let ecosystem = Ecosystem::Python { python: range.clone(), requirements: requirements.to_vec() };
    let mut lock = Lock::new(LockInputs { ecosystem, ..inputs.clone() });
    lock.pypi = to_distributions(context, &packages, range, &targets)?;
    for distribution in &mut lock.pypi {
        distribution.sdist = sdists.remove(&distribution.name);
        if let Some(own) = own_wheel.as_ref().filter(|own| own.package == distribution.name) {
            distribution.wheels.insert(own.name.clone(), own.sha256);
        }
    }
    for name in sdists.keys() {
        context.reporter.warn(format!("`build` names {name}, which nothing needs"));
    }

    let gaps = drop_unused_wheels(&mut lock.pypi, range, &targets);
    lock.targets = targets.into_iter().filter(|target| !gaps.contains_key(target)).collect();
    lock.require_targets(&gaps)?;
    for (target, why) in gaps {
        context.reporter.warn(format!("{target} is left out of the lock: {why}"));
    }
    record_sizes(&mut lock, &packages, range);
    Ok(lock)
}

fn download_own_wheel(
    context: &ToolContext,
    inputs: &LockInputs,
    requirement: Option<&pep508_rs::Requirement>,
    dir: &Path,
) -> Result<Option<OwnWheel>> {
    let (Some(url), Some(requirement)) = (own_package::url_of(inputs)?, requirement) else {
        return Ok(None);
    };
    let name: WheelName = file_name(url.as_str()).parse().map_err(bad_manifest)?;
    let path = dir.join(name.as_str());
    let sha256 = own_package::save(context, url, &path)?.sha256;
    Ok(Some(OwnWheel { package: requirement.name.clone(), name, sha256, path }))
}

/// Gives each package its best wheel for every target and Python. A wheel is downloaded only if the index states no
/// digest for it.
fn to_distributions(
    context: &ToolContext,
    packages: &[ResolvedPackage],
    range: &PythonRange,
    targets: &[Platform],
) -> Result<Vec<Distribution>> {
    let mut distributions = Vec::new();
    let mut unhashed = Vec::new();
    for (index, package) in packages.iter().enumerate() {
        let mut wheels = BTreeMap::new();
        for (name, stated_digest) in best_wheels(&package.wheels, range, targets) {
            match stated_digest {
                Some(sha256) => _ = wheels.insert(name, sha256),
                None => unhashed.push((index, name)),
            }
        }
        let (name, version, marker) = (package.name.clone(), package.version.clone(), package.marker.clone());
        distributions.push(Distribution { name, version, license: None, marker, wheels, sdist: None });
    }

    let downloads: Vec<_> =
        unhashed.iter().map(|(_, name)| Download::first_use(Source::Wheel(name.clone()), [])).collect();
    let files = hash_all(&context.acquirer(), &downloads, context.reporter)?;
    for ((index, name), file) in unhashed.into_iter().zip(files) {
        distributions[index].wheels.insert(name, file.sha256);
    }
    Ok(distributions)
}

/// The wheels that are the best for some target and Python, each with its digest if the index states one.
fn best_wheels(
    wheels: &[ResolvedWheel],
    range: &PythonRange,
    targets: &[Platform],
) -> BTreeMap<WheelName, Option<Digest>> {
    let mut all: BTreeMap<_, _> = wheels.iter().filter_map(|wheel| Some((wheel.name()?, wheel.sha256()))).collect();
    let mut best = BTreeSet::new();
    for &target in targets {
        for python in range.series() {
            let usable = all.keys().filter(|name| name.rank(target, python).is_some());
            best.extend(usable.min_by_key(|name| name.rank(target, python)).cloned());
        }
    }
    all.retain(|name, _| best.contains(name));
    all
}

/// Drops the wheels that no complete install would use. Returns the targets that no Python can serve, with reasons.
fn drop_unused_wheels(
    distributions: &mut [Distribution],
    range: &PythonRange,
    targets: &[Platform],
) -> BTreeMap<Platform, String> {
    let mut used = BTreeSet::new();
    let mut gaps = BTreeMap::new();
    for &target in targets {
        let mut is_served = false;
        let mut first_gap = None;
        for python in range.series() {
            match choose(distributions, target, python) {
                Ok(wheels) => {
                    used.extend(wheels.into_iter().filter_map(|(_, wheel)| wheel.cloned()));
                    is_served = true;
                }
                Err(why) => first_gap = first_gap.or(Some(format!("{why} for Python {python}"))),
            }
        }
        if !is_served && let Some(why) = first_gap {
            gaps.insert(target, why);
        }
    }
    // A package that is left with no wheel stays, to mark the Pythons that cannot be served.
    for distribution in distributions {
        distribution.wheels.retain(|wheel, _| used.contains(wheel));
    }
    gaps
}

/// For each target, the size of the largest install among all Pythons, if the index states every wheel's size.
fn record_sizes(lock: &mut Lock, packages: &[ResolvedPackage], range: &PythonRange) {
    let wheels = packages.iter().flat_map(|package| &package.wheels);
    let sizes: BTreeMap<_, _> = wheels.filter_map(|wheel| Some((wheel.name()?, wheel.size?))).collect();
    let total = |target, python: PythonSeries| -> Option<u64> {
        let chosen = choose(&lock.pypi, target, python).ok()?;
        let mut wheels = chosen.into_iter().filter_map(|(_, wheel)| wheel);
        wheels.try_fold(0, |total: u64, wheel| total.checked_add(*sizes.get(wheel)?))
    };
    for &target in &lock.targets {
        if let Some(size) = range.series().filter_map(|python| total(target, python)).max() {
            lock.size.insert(target, size);
        }
    }
}

/// Builds the wheel as an install will. uv would build it too, but with whatever tools it finds on the network.
fn build_sdist(
    uv: &Uv,
    wanted: &SourceBuild,
    old_lock: Option<&Lock>,
    range: &PythonRange,
    targets: &[Platform],
    dir: &Path,
) -> Result<BuiltSdist> {
    let (context, acquirer) = (uv.context, uv.context.acquirer());
    let (python, series) = Helper::python_in(context, range)?;

    let page = context.upstreams.index.project_page(wanted.name.as_ref(), context.reporter)?;
    let Some(listed) = page.files.iter().find(|file| is_sdist_of(&file.filename, &wanted.version)) else {
        return Err(Code::NoRelease
            .because(format!("the index has no source archive of {wanted}"))
            .hint("check `build`"));
    };
    let file = listed.filename.clone();
    let source =
        Source::Sdist { project: wanted.name.to_string(), version: wanted.version.to_string(), file: file.clone() };
    let stated_digest = listed.sha256().map(|sha256| PublishedDigest::sha256(DigestOrigin::IndexDigest, &[sha256]));
    let download = Download::first_use(source.clone(), stated_digest);
    let project = SourceProject::unpack(&download, dir, &acquirer, context.reporter)?;

    // The build tools must serve this machine too, even if the lock is not for it.
    let host = sys::host()?.exact();
    let machines = [targets, &[host]].concat();
    let requires = project.system.requires.iter().map(|text| pep508::requirement(text).map_err(bad_manifest));
    let packages = uv.resolve(requires.collect::<Result<_>>()?, "", range)?;
    let mut tools = to_distributions(context, &packages, range, &machines)?;
    let gaps = drop_unused_wheels(&mut tools, range, &machines);
    if !gaps.is_empty() {
        return Err(incomplete(&gaps));
    }

    // The build runs these files, so this cannot wait until the whole lock is compared.
    if let Some(old_lock) = old_lock
        && !context.allow.refresh
    {
        let mut files = BTreeMap::from([(source, project.sha256)]);
        for tool in &tools {
            tool.collect_files(&mut files);
        }
        refuse_changed_files(context, old_lock, files)?;
    }

    let tools_here = build_tools(&tools, host, series).map_err(bad_manifest)?;
    let wheel = project.build((python.program(), series), &tools_here, &acquirer, context.reporter)?;
    Ok(BuiltSdist { sdist: Sdist { file, sha256: project.sha256, tools }, wheel })
}

fn is_sdist_of(file: &str, version: &pep440_rs::Version) -> bool {
    let Some(stem) = file.strip_suffix(".tar.gz").or(file.strip_suffix(".zip")) else {
        return false;
    };
    stem.rsplit_once('-').is_some_and(|(_, text)| text.parse::<pep440_rs::Version>().is_ok_and(|own| own == *version))
}

fn constraint(name: &pep508_rs::PackageName, wheel: &Path) -> Result<String> {
    let url = Url::from_file_path(wheel).map_err(|()| Code::Io.because(format!("{} has no URL", wheel.display())))?;
    Ok(format!("{name} @ {url}\n"))
}

fn bad_manifest(why: String) -> Error {
    Code::BadManifest.because(why).hint("check `requirements`, `url` and `build`")
}
