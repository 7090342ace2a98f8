//! A draft from wheels that only carry a native program. With any others, it is a Python tool.

use std::str::FromStr;

use toml_edit::Array;

use super::{
    Adding, Found,
    draft::{Candidate, Draft},
    exact,
    locked::PackageDraft,
};
use crate::{
    build::wheels::Metadata,
    lock::{PythonRange, Requirement},
    maintain::{
        edit::Address,
        facts::{PackageMetadata, native_wheel, read_metadata, wheels_of},
        upstream::{Upstream, templated},
    },
    model::{Download, Result, Source, Target, ToolName, Version, WheelName},
};

const MACHINES: &str = "linux-x86_64-gnu linux-x86_64-musl linux-aarch64-gnu linux-aarch64-musl \
    macos-x86_64 macos-aarch64 windows-x86_64 windows-aarch64";

/// `NAME` or `NAME[EXTRA]`.
#[derive(Clone)]
pub struct PypiSpec {
    pub name: pep508_rs::PackageName,
    requirement: Requirement,
}

pub fn look_on_pypi(adding: &Adding, name: &ToolName, project: &PypiSpec, wanted: Option<&str>) -> Result<Found> {
    let upstream = Upstream::Pypi(project.name.clone());
    let version = match wanted {
        Some(wanted) => exact(wanted)?,
        None => {
            let releases = adding.context.upstreams.releases(&upstream, None, &adding.policy, adding.reporter)?;
            adding.policy.require(&releases, &upstream)?.version.clone()
        }
    };
    let wheels = wheels_of(adding.context, &project.name, &version, adding.reporter)?;
    let version = exact(wheels[0].version())?;
    let metadata =
        read_metadata(adding.context, &Download::first_use(Source::Wheel(wheels[0].clone()), []), adding.reporter)?
            .value;

    let wants_python = adding.options.python.is_some()
        || !adding.options.with.is_empty()
        || project.requirement.to_string().contains('[');
    let candidates = builds(&wheels, &version);
    if metadata.is_native() && !candidates.is_empty() && !wants_python {
        if adding.manifest.format() > 1 {
            let commands = metadata.commands().filter_map(|file| file.trim_end_matches(".exe").parse().ok()).collect();
            return Ok(Found::Builds(Draft {
                name: name.clone(),
                version,
                keys: PackageMetadata::of_wheel(&metadata).about,
                checksums: None,
                candidates,
                commands,
            }));
        }
        adding.reporter.warn("format 1 lacks `pypi` artifacts, so it will need Python; `format = 2` turns them on");
    }

    describe(adding, name, project, version, &metadata).map(Found::Package)
}

pub fn describe(
    adding: &Adding,
    name: &ToolName,
    project: &PypiSpec,
    version: Version,
    metadata: &Metadata,
) -> Result<PackageDraft> {
    let PackageMetadata { about, python: own, .. } = PackageMetadata::of_wheel(metadata);
    let mut keys: Vec<_> = about.into_iter().map(|(key, text)| (key, text.into())).collect();
    let python = match (&adding.options.python, own) {
        (Some(given), Some(own)) => Some(given.within(&own)),
        (given, own) => given.clone().or(own),
    };
    let python = python.map_or_else(|| format!(">={}", PythonRange::OLDEST), |range| range.to_string());
    let requirements = [project.requirement.to_string()].into_iter().chain(adding.options.with::<Requirement>()?);
    keys.extend([("python", python.into()), ("requirements", Array::from_iter(requirements).into())]);
    Ok(PackageDraft {
        at_url: None,
        name: name.clone(),
        version,
        keys,
        commands: metadata.commands().map(str::to_owned).collect(),
    })
}

fn builds(wheels: &[WheelName], version: &Version) -> Vec<Candidate> {
    let candidate = |machine| {
        let wheel = native_wheel(wheels, machine)?;
        let address = Address { template: templated(wheel.as_str(), version), source: Source::Wheel(wheel.clone()) };
        Some(Candidate { target: Target::Only(machine), address, is_guess: false })
    };
    MACHINES.split_whitespace().flat_map(str::parse).filter_map(candidate).collect()
}

impl FromStr for PypiSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.split('[').next().and_then(|name| name.parse().ok());
        let project = name.zip(format!("{text}=={}", Version::PLACEHOLDER).parse().ok());
        project.map(|(name, requirement)| Self { name, requirement }).ok_or_else(|| {
            "write pypi:NAME or pypi:NAME[EXTRA], then any @VERSION; for several extras, add --with 'NAME[A,B]'"
                .to_owned()
        })
    }
}
