//! Has uv resolve requirements to releases and their wheels.

use std::{collections::BTreeMap, ops::Bound, process::Command};

use fs_err as fs;
use pep508_rs::{MarkerTree, pep440_rs};
use serde::Deserialize;

use crate::{
    lock::{Distribution, PythonRange, pep508},
    model::{Code, Digest, PythonSeries, Result, WheelName},
    registry::pypi::{PythonIndex, file_name},
    sys::program,
};

/// As much of PEP 751 as is needed.
#[derive(Deserialize)]
struct UvResolution {
    #[serde(default)]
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
    size: Option<u64>,
}

/// A wheel that the index states no digest for has that of no bytes.
pub struct Releases {
    pub distributions: Vec<Distribution>,
    pub sizes: BTreeMap<WheelName, u64>,
}

/// `constraints` are lines that put a local wheel in the place of an index's.
pub fn resolve(
    requirements: Vec<pep508_rs::Requirement>,
    constraints: &str,
    range: &PythonRange,
    before: Option<&str>,
    index: &PythonIndex,
) -> Result<Releases> {
    let series: Vec<_> = range.series().collect();
    let oldest = series.first().copied().unwrap_or(PythonRange::OLDEST);
    let too_new =
        series.last().filter(|newest| **newest < PythonRange::NEWEST).map(|newest| PythonSeries(newest.0 + 1));
    let release = |series: PythonSeries| pep440_rs::Version::new([3, series.0.into()]);

    let mut input = String::new();
    for mut requirement in requirements {
        // uv takes only a lower bound on Python, so the upper one goes into each requirement.
        let upper = too_new.map(release);
        requirement.marker = requirement.marker.complexify_python_versions(Bound::Unbounded, below(upper.as_ref()));
        input += &format!("{requirement}\n");
    }
    let lowest =
        (0..30).map(|patch| pep440_rs::Version::new([3, oldest.0.into(), patch])).find(|each| range.0.contains(each));
    let resolution = compile(&input, constraints, &lowest.unwrap_or_else(|| release(oldest)), before, index)?;

    let (mut distributions, mut sizes) = (Vec::new(), BTreeMap::new());
    let unknown = Digest::of([]);
    for Resolved { name, version, marker, wheels } in resolution.packages {
        let marker =
            marker.simplify_python_versions(Bound::Included(&release(oldest)), below(too_new.map(release).as_ref()));
        let wheels = wheels.into_iter().filter_map(|wheel| {
            let sha256 = wheel.hashes.get("sha256").and_then(|hex| hex.parse().ok()).unwrap_or(unknown);
            let name: WheelName = wheel.name.unwrap_or_else(|| file_name(&wheel.url)).parse().ok()?;
            sizes.extend(wheel.size.map(|size| (name.clone(), size)));
            Some((name, sha256))
        });
        distributions.push(Distribution {
            name,
            version,
            license: None,
            marker,
            wheels: wheels.collect(),
            sdist: None,
        });
    }
    distributions.sort_by(|a, b| (&a.name, &a.version).cmp(&(&b.name, &b.version)));
    Ok(Releases { distributions, sizes })
}

fn below(version: Option<&pep440_rs::Version>) -> Bound<&pep440_rs::Version> {
    version.map_or(Bound::Unbounded, Bound::Excluded)
}

fn compile(
    requirements: &str,
    constraints: &str,
    oldest: &pep440_rs::Version,
    before: Option<&str>,
    index: &PythonIndex,
) -> Result<UvResolution> {
    let env = index.http.env;
    let uv = program::on_path("uv", env).next().ok_or_else(|| {
        Code::NoRuntime
            .because("locking a Python tool needs uv, which is not on PATH")
            .hint("install it, as with `pip install uv`")
    })?;
    let scratch = tempfile::tempdir()?;
    let input = scratch.path().join("requirements.in");
    fs::write(&input, format!("--constraint local.in\n{requirements}"))?;
    fs::write(scratch.path().join("local.in"), constraints)?;

    let mut command = Command::new(uv);
    // A project's overrides and constraints are not the tool's, so uv gets the indexes and no more.
    command.args(["pip", "compile", "--no-config", "--universal", "--only-binary=:all:", "--format=pylock.toml"]);
    command.args(["--quiet", "--no-python-downloads", "--python-version", &oldest.to_string()]).arg(input);
    command.args(before.map(|time| format!("--exclude-newer={time}")));
    index.configure_uv(command.env_remove("UV_CONSTRAINT").env_remove("UV_OVERRIDE"))?;

    let answer = program::run(
        "uv",
        &mut command,
        "check the requirements and the Python range; every package needs a wheel, unless `build` names it",
    )?;
    toml::from_str(&answer).map_err(|error| {
        Code::PackageManagerFailed
            .because(format!("uv's answer cannot be used: {}", error.message()))
            .hint("upgrade uv")
    })
}
