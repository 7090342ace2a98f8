//! A Python tool's lock: the wheels that some target needs, and what builds those that no index has.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use pep508_rs::pep440_rs;
use url::Url;

use super::{
    save_own,
    uv::{self, Releases},
};
use crate::{
    acquire::{Acquirer, hash_all},
    build::{runtime, wheels::sdist::SourceProject},
    lock::{
        Distribution, Lock, LockInputs, PythonRange, Requirement, Sdist, SourceBuild, incomplete, pep508,
        wheels::choose,
    },
    model::{
        Code, Digest, DigestOrigin, Download, Error, Platform, PublishedDigest, Reporter, Result, Source, WheelName,
    },
    plan::build_tools,
    registry::pypi::file_name,
    sys,
};

pub fn resolve(
    inputs: &LockInputs,
    (range, requirements): (&PythonRange, &[Requirement]),
    targets: &[Platform],
    before: Option<&str>,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<Lock> {
    let requirements = requirements.iter().map(|requirement| requirement.fill(&inputs.version).map_err(bad));
    let requirements = requirements.collect::<Result<Vec<_>>>()?;
    let scratch = tempfile::tempdir()?;
    let (mut constraints, mut own, mut sdists) = (String::new(), None, BTreeMap::new());
    if let Some((url, main)) = inputs.own_url(&inputs.version).map_err(bad)?.zip(requirements.first()) {
        let wheel: WheelName = file_name(url.as_str()).parse().map_err(bad)?;
        let file = scratch.path().join(wheel.as_str());
        own = save_own(inputs, &file, acquirer, reporter)?.map(|(_, sha256)| (main.name.clone(), wheel, sha256));
        constraints += &constraint(&main.name, &file)?;
    }
    for buildable in &inputs.build {
        let dir = scratch.path().join(buildable.name.as_ref());
        let (sdist, wheel) = build(buildable, range, targets, before, &dir, acquirer, reporter)?;
        constraints += &constraint(&buildable.name, &wheel)?;
        sdists.insert(&buildable.name, sdist);
    }

    reporter.step("resolving with uv");
    let Releases { distributions, sizes } = uv::resolve(requirements, &constraints, range, before, acquirer.index)?;
    let mut lock = Lock::new(inputs.clone());
    lock.pypi = distributions;
    for distribution in &mut lock.pypi {
        distribution.sdist = sdists.remove(&distribution.name);
        distribution
            .wheels
            .extend(own.take_if(|(name, ..)| *name == distribution.name).map(|(_, wheel, sha256)| (wheel, sha256)));
    }
    for name in sdists.keys() {
        reporter.warn(format!("`build` names {name}, which nothing needs"));
    }

    let gaps = keep_what_is_used(&mut lock.pypi, range, targets, acquirer, reporter)?;
    lock.targets = targets.iter().filter(|target| !gaps.contains_key(target)).copied().collect();
    lock.require_targets(&gaps)?;
    for (target, why) in gaps {
        reporter.warn(format!("{target} is left out of the lock: {why}"));
    }
    for &target in &lock.targets {
        let builds = range.series().filter_map(|python| choose(&lock.pypi, target, python).ok());
        let totals = builds.filter_map(|wheels| {
            wheels.iter().filter_map(|it| it.1).map(|wheel| sizes.get(wheel)).sum::<Option<u64>>()
        });
        lock.size.extend(totals.max().map(|size| (target, size)));
    }
    Ok(lock)
}

/// Drops the wheels that no target needs, and hashes those of unknown digest. Returns what each target lacks.
fn keep_what_is_used(
    distributions: &mut [Distribution],
    range: &PythonRange,
    targets: &[Platform],
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<BTreeMap<Platform, String>> {
    let (mut used, mut served, mut gaps) = (BTreeSet::<WheelName>::new(), BTreeSet::new(), BTreeMap::new());
    for &target in targets {
        for python in range.series() {
            match choose(distributions, target, python) {
                Ok(wheels) => {
                    used.extend(wheels.into_iter().filter_map(|(_, wheel)| wheel.cloned()));
                    served.insert(target);
                }
                Err(why) => drop(gaps.entry(target).or_insert(format!("{why} for Python {python}"))),
            }
        }
    }
    gaps.retain(|target, _| !served.contains(target));
    // A package that is left with no wheel stays, to mark the Pythons that cannot be served.
    distributions.iter_mut().for_each(|distribution| distribution.wheels.retain(|wheel, _| used.contains(wheel)));
    let wheels = distributions.iter_mut().flat_map(|distribution| &mut distribution.wheels);
    let unstated = wheels.filter(|(_, sha256)| **sha256 == Digest::of([]));
    let (downloads, blanks): (Vec<_>, Vec<_>) =
        unstated.map(|(wheel, blank)| (Download::first_use(Source::Wheel(wheel.clone()), []), blank)).unzip();
    blanks.into_iter().zip(hash_all(acquirer, &downloads, reporter)?).for_each(|(blank, file)| *blank = file.sha256);
    Ok(gaps)
}

/// Builds it as an install will. uv would build it to learn its needs, with whatever tools it finds on the network.
fn build(
    buildable @ SourceBuild { name, version }: &SourceBuild,
    range: &PythonRange,
    targets: &[Platform],
    before: Option<&str>,
    dir: &Path,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<(Sdist, PathBuf)> {
    let (python, series) = runtime::python_in(range, acquirer.http.env)?;
    let is_it = |file: &String| {
        let stem = file.strip_suffix(".tar.gz").or(file.strip_suffix(".zip")).and_then(|stem| stem.rsplit_once('-'));
        stem.is_some_and(|(_, release)| release.parse::<pep440_rs::Version>().is_ok_and(|it| it == *version))
    };
    let listed = acquirer.index.files(name.as_ref(), reporter)?.into_iter().find(|it| is_it(&it.filename));
    let listed = listed.ok_or_else(|| {
        Code::NoRelease.because(format!("the index has no source archive of {buildable}")).hint("check `build`")
    })?;
    let published_digest = listed.sha256().map(|sha256| PublishedDigest::sha256(DigestOrigin::IndexDigest, &[sha256]));
    let file = listed.filename;
    let source = Source::Sdist { project: name.to_string(), version: version.to_string(), file: file.clone() };
    let project = SourceProject::unpack(&Download::first_use(source, published_digest), dir, acquirer, reporter)?;

    let requires = project.system.requires.iter().map(|text| pep508::requirement(text).map_err(bad));
    let mut tools = uv::resolve(requires.collect::<Result<_>>()?, "", range, before, acquirer.index)?.distributions;
    let host = sys::host()?.exact();
    let gaps = keep_what_is_used(&mut tools, range, &[targets, &[host]].concat(), acquirer, reporter)?;
    if !gaps.is_empty() {
        return Err(incomplete(&gaps));
    }
    let wheel =
        project.build((&python, series), &build_tools(&tools, host, series).map_err(bad)?, acquirer, reporter)?;
    Ok((Sdist { file, sha256: project.sha256, tools }, wheel))
}

fn constraint(name: &pep508_rs::PackageName, wheel: &Path) -> Result<String> {
    let url = Url::from_file_path(wheel).map_err(|()| Code::Io.because(format!("{} has no URL", wheel.display())))?;
    Ok(format!("{name} @ {url}\n"))
}

fn bad(why: String) -> Error {
    Code::BadManifest.because(why).hint("check `requirements`, `url` and `build`")
}
