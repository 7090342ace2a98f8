//! Has uv resolve the requirements, and keeps the wheels that some target needs.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    process::Command,
};

use fs_err as fs;
use pep508_rs::{MarkerTree, pep440_rs};
use serde::Deserialize;

use crate::{
    acquire::{Acquirer, hash_all},
    lock::{Distribution, Lock, LockInputs, PythonRange, Requirement, pep508, wheels::choose},
    model::{Code, Digest, Download, Platform, Reporter, Result, Series, Source, WheelName},
    registry::pypi::{Index, file_name},
    sys::program,
};

/// As much of PEP 751 as is needed.
#[derive(Deserialize)]
struct Resolution {
    packages: Vec<Resolved>,
}

#[derive(Deserialize)]
struct Resolved {
    name: pep508_rs::PackageName,
    version: pep440_rs::Version,
    #[serde(default, deserialize_with = "pep508::marker")]
    marker: MarkerTree,
    #[serde(default)]
    wheels: Vec<Wheel>,
}

#[derive(Deserialize)]
struct Wheel {
    name: Option<String>,
    url: String,
    #[serde(default)]
    hashes: BTreeMap<String, String>,
}

pub fn resolve(
    inputs: &LockInputs,
    (range, requirements): (&PythonRange, &[Requirement]),
    targets: &[Platform],
    before: Option<String>,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<Lock> {
    let series: Vec<_> = range.series().collect();
    let oldest = series.first().copied().unwrap_or(PythonRange::OLDEST);
    let too_new = series.last().filter(|newest| **newest < PythonRange::NEWEST).map(|newest| Series(newest.0 + 1));
    let release = |series: Series| pep440_rs::Version::new([3, series.0.into()]);

    let mut input = String::new();
    for requirement in requirements {
        let mut requirement = requirement.fill(&inputs.version).map_err(|why| Code::BadManifest.because(why))?;
        // uv takes only a lower bound on Python, so the upper one goes into each requirement.
        let upper = too_new.map(release);
        requirement.marker = requirement.marker.complexify_python_versions(Bound::Unbounded, below(upper.as_ref()));
        input += &format!("{requirement}\n");
    }
    reporter.step("resolving with uv");
    let lowest =
        (0..30).map(|patch| pep440_rs::Version::new([3, oldest.0.into(), patch])).find(|each| range.0.contains(each));
    let resolution = compile(&input, &lowest.unwrap_or_else(|| release(oldest)), before, acquirer.index)?;

    let mut lock = Lock::new(inputs.clone());
    let unknown = Digest::of([]);
    for Resolved { name, version, marker, wheels } in resolution.packages {
        let marker =
            marker.simplify_python_versions(Bound::Included(&release(oldest)), below(too_new.map(release).as_ref()));
        let wheels = wheels.into_iter().filter_map(|wheel| {
            let sha256 = wheel.hashes.get("sha256").and_then(|hex| hex.parse().ok()).unwrap_or(unknown);
            Some((wheel.name.unwrap_or_else(|| file_name(&wheel.url)).parse().ok()?, sha256))
        });
        lock.pypi.push(Distribution { name, version, license: None, marker, wheels: wheels.collect() });
    }
    lock.pypi.sort_by(|a, b| (&a.name, &a.version).cmp(&(&b.name, &b.version)));

    let (mut used, mut gaps) = (BTreeSet::<WheelName>::new(), BTreeMap::new());
    for &target in targets {
        for &python in &series {
            match choose(&lock.pypi, target, python) {
                Ok(wheels) => {
                    used.extend(wheels.into_iter().map(|(_, wheel)| wheel.clone()));
                    lock.targets.insert(target);
                }
                Err(why) => drop(gaps.entry(target).or_insert(format!("{why} for Python {python}"))),
            }
        }
    }
    gaps.retain(|target, _| !lock.targets.contains(target));
    lock.require_targets(&gaps)?;
    for (target, why) in gaps {
        reporter.warn(format!("{target} is left out of the lock: {why}"));
    }
    // A package that is left with no wheel stays, to mark the Pythons that cannot be served.
    lock.pypi.iter_mut().for_each(|distribution| distribution.wheels.retain(|wheel, _| used.contains(wheel)));
    let wheels = lock.pypi.iter_mut().flat_map(|distribution| &mut distribution.wheels);
    let unstated = wheels.filter(|(_, sha256)| **sha256 == unknown);
    let (downloads, gaps): (Vec<_>, Vec<_>) =
        unstated.map(|(wheel, gap)| (Download::first_use(Source::Wheel(wheel.clone()), []), gap)).unzip();
    gaps.into_iter().zip(hash_all(acquirer, &downloads, reporter)?).for_each(|(gap, sha256)| *gap = sha256);
    Ok(lock)
}

fn below(version: Option<&pep440_rs::Version>) -> Bound<&pep440_rs::Version> {
    version.map_or(Bound::Unbounded, Bound::Excluded)
}

fn compile(
    requirements: &str,
    oldest: &pep440_rs::Version,
    before: Option<String>,
    index: &Index,
) -> Result<Resolution> {
    let env = index.http.env;
    let uv = program::on_path("uv", env).next().ok_or_else(|| {
        Code::NoRuntime
            .because("locking a Python tool needs uv, which is not on PATH")
            .hint("install it, as with `pip install uv`")
    })?;
    let scratch = tempfile::tempdir()?;
    let input = scratch.path().join("requirements.in");
    fs::write(&input, requirements)?;

    let mut command = Command::new(uv);
    // A project's overrides and constraints are not the tool's, so uv gets the indexes and no more.
    command.args(["pip", "compile", "--no-config", "--universal", "--only-binary=:all:", "--format=pylock.toml"]);
    command.args(["--no-python-downloads", "--python-version", &oldest.to_string()]).arg(input);
    command.args(before.map(|time| format!("--exclude-newer={time}")));
    index.configure_uv(command.env_remove("UV_CONSTRAINT").env_remove("UV_OVERRIDE"))?;

    let answer =
        program::run("uv", &mut command, "check the requirements and the Python range; every package needs a wheel")?;
    toml::from_str(&answer).map_err(|error| {
        Code::PackageManagerFailed
            .because(format!("uv's answer cannot be used: {}", error.message()))
            .hint("upgrade uv")
    })
}
