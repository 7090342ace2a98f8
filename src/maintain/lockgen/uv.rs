//! Has uv resolve requirements to releases and their wheels.

use std::{collections::BTreeMap, ops::Bound, process::Command, time::SystemTime};

use fs_err as fs;
use pep508_rs::{MarkerTree, pep440_rs};
use serde::Deserialize;

use crate::{
    lock::{PythonRange, pep508},
    maintain::{context::ToolContext, helpers::Helper},
    model::{Code, Digest, PythonSeries, Result, WheelName},
    registry::pypi::file_name,
    sys::program,
};

/// No series of Python has had this many patch releases.
const PATCH_LIMIT: u64 = 30;

pub struct Uv<'a> {
    pub context: &'a ToolContext<'a>,
    program: Helper,
    /// The pinned Python, if uv would find no other.
    python: Option<Helper>,
    /// No file that was uploaded later is taken.
    cutoff: Option<SystemTime>,
}

/// As much of `pylock.toml` (PEP 751) as is needed.
#[derive(Deserialize)]
struct Pylock {
    #[serde(default)]
    packages: Vec<ResolvedPackage>,
}

#[derive(Deserialize)]
pub struct ResolvedPackage {
    pub name: pep508_rs::PackageName,
    pub version: pep440_rs::Version,
    #[serde(default, deserialize_with = "pep508::marker")]
    pub marker: MarkerTree,
    #[serde(default)]
    pub wheels: Vec<ResolvedWheel>,
}

#[derive(Deserialize)]
pub struct ResolvedWheel {
    name: Option<String>,
    url: String,
    #[serde(default)]
    hashes: BTreeMap<String, String>,
    pub size: Option<u64>,
}

impl ResolvedWheel {
    pub fn name(&self) -> Option<WheelName> {
        self.name.clone().unwrap_or_else(|| file_name(&self.url)).parse().ok()
    }

    /// Not every index states one.
    pub fn sha256(&self) -> Option<Digest> {
        self.hashes.get("sha256")?.parse().ok()
    }
}

impl<'a> Uv<'a> {
    pub fn new(context: &'a ToolContext<'a>, cutoff: Option<SystemTime>) -> Result<Self> {
        Ok(Self { context, program: Helper::uv(context)?, python: Helper::python_unless_on_path(context)?, cutoff })
    }

    /// Resolves for all of `range` at once. `constraints` are lines that put a local wheel in place of the index's.
    pub fn resolve(
        &self,
        requirements: Vec<pep508_rs::Requirement>,
        constraints: &str,
        range: &PythonRange,
    ) -> Result<Vec<ResolvedPackage>> {
        let oldest = range.series().next().unwrap_or(PythonRange::OLDEST);
        let first_too_new = match range.series().last() {
            Some(newest) if newest < PythonRange::NEWEST => Some(python_version(PythonSeries(newest.0 + 1))),
            _ => None,
        };
        let upper_bound = first_too_new.as_ref().map_or(Bound::Unbounded, Bound::Excluded);

        // uv takes only a lower bound on Python, so the upper one goes into each requirement's marker.
        let mut input = String::new();
        for mut requirement in requirements {
            requirement.marker = requirement.marker.complexify_python_versions(Bound::Unbounded, upper_bound);
            input += &format!("{requirement}\n");
        }
        let mut packages = self.compile(&input, constraints, &lowest_release(range, oldest))?.packages;

        // The lock holds the range itself, so the markers need not repeat it.
        for package in &mut packages {
            let lower_bound = Bound::Included(&python_version(oldest));
            package.marker = std::mem::take(&mut package.marker).simplify_python_versions(lower_bound, upper_bound);
        }
        packages.sort_by(|a, b| (&a.name, &a.version).cmp(&(&b.name, &b.version)));
        Ok(packages)
    }

    fn compile(&self, requirements: &str, constraints: &str, oldest: &pep440_rs::Version) -> Result<Pylock> {
        let scratch = tempfile::tempdir()?;
        let input = scratch.path().join("requirements.in");
        fs::write(&input, format!("--constraint local.in\n{requirements}"))?;
        fs::write(scratch.path().join("local.in"), constraints)?;

        let mut command = self.command();
        command.args(["--python-version", &oldest.to_string()]).arg(input);
        self.context.upstreams.index.configure_uv(&mut command, self.cutoff)?;

        let hint = "check the requirements and the Python range; every package needs a wheel, unless `build` names it";
        toml::from_str(&program::run("uv", &mut command, hint)?).map_err(|error| {
            Code::PackageManagerFailed
                .because(format!("uv's answer cannot be used: {}", error.message()))
                .hint("upgrade uv")
        })
    }

    /// uv reads no settings files here, since a project's overrides and constraints are not meant for the tool.
    fn command(&self) -> Command {
        let mut command = self.program.command();
        command.args(["pip", "compile", "--no-config", "--universal", "--only-binary=:all:", "--format=pylock.toml"]);
        command.args(["--quiet", "--no-python-downloads"]);
        if let Some(python) = &self.python {
            command.arg("--python").arg(python.program());
        }
        command
    }
}

fn python_version(series: PythonSeries) -> pep440_rs::Version {
    pep440_rs::Version::new([3, series.0.into()])
}

/// The first patch release of `series` within `range`, which may start at one such as 3.9.2.
fn lowest_release(range: &PythonRange, series: PythonSeries) -> pep440_rs::Version {
    let mut releases = (0..PATCH_LIMIT).map(|patch| pep440_rs::Version::new([3, series.0.into(), patch]));
    releases.find(|release| range.0.contains(release)).unwrap_or_else(|| python_version(series))
}
