//! Chooses from a lock the wheels for one machine.

use std::collections::BTreeMap;

use pep508_rs::pep440_rs;

use super::LockedPackage;
use crate::{
    lock::{Distribution, Lock, PythonRange, Requirement, wheels::choose},
    model::{Digest, Download, Expected, Platform, PythonSeries, Source, Version, WheelName, comma_list},
};

pub struct WheelSet {
    pub range: PythonRange,
    /// With the version filled in. The first is the tool itself.
    pub requirements: Vec<pep508_rs::Requirement>,
    pub machine: Platform,
    /// The wheels for each Python that has them all. Never empty.
    pub builds: BTreeMap<PythonSeries, Vec<LockedPackage>>,
}

impl WheelSet {
    /// `digests` are an override's, and then stand for the tool's own wheels at `version`.
    pub fn select(
        lock: &Lock,
        (range, templates): (&PythonRange, &[Requirement]),
        machine: Platform,
        version: &Version,
        digests: Option<&[Digest]>,
    ) -> Result<Self, String> {
        let release: pep440_rs::Version =
            version.as_str().parse().map_err(|_| format!("{version} is not a Python package's version"))?;
        let requirements = templates.iter().map(|template| template.fill(version)).collect::<Result<Vec<_>, _>>()?;
        let own = || templates.iter().zip(&requirements).filter(|(template, _)| template.is_own());

        let own_url = lock.made_from.own_url(version)?;

        let package = |distribution: &Distribution, wheel: &WheelName| {
            let position = own().position(|(_, requirement)| requirement.name == distribution.name);
            let (wheel, expected) = match position.and(digests) {
                Some(digests) => (wheel.with_version(&release.to_string())?, Expected::AnyOf(digests.to_vec())),
                None => (wheel.clone(), Expected::Pin { sha256: distribution.wheels[wheel], size: None }),
            };
            if position.is_some() && wheel.version().parse().ok().as_ref() != Some(&release) {
                return Err(format!("it holds {wheel}, not version {version}"));
            }
            let is_main = position == Some(0);
            Ok(LockedPackage {
                name: distribution.name.to_string(),
                version: wheel.version().to_owned(),
                license: distribution.license.clone(),
                download: Download {
                    source: own_url.clone().filter(|_| is_main).map_or(Source::Wheel(wheel), Source::Url),
                    expected,
                },
                is_main,
                build_tools: Vec::new(),
            })
        };
        let mut builds = BTreeMap::new();
        for series in range.series() {
            if let Ok(wheels) = choose(&lock.pypi, machine, series) {
                let packages = wheels.into_iter().map(|(distribution, wheel)| match (wheel, &distribution.sdist) {
                    (Some(wheel), _) => package(distribution, wheel),
                    (None, sdist) => {
                        let sdist = sdist.as_ref().ok_or("it has no file of a package")?;
                        let build_tools = build_tools(&sdist.tools, machine, series)?;
                        Ok(LockedPackage {
                            build_tools,
                            ..dependency(distribution, distribution.source_of(sdist), sdist.sha256)
                        })
                    }
                });
                builds.insert(series, packages.collect::<Result<Vec<_>, _>>()?);
            }
        }
        builds.retain(|_, packages| packages.iter().any(|package| package.is_main));
        if builds.is_empty() {
            return Err(format!("it has no full set of wheels for {machine}"));
        }
        Ok(Self { range: range.clone(), requirements, machine, builds })
    }

    /// The series of this release of Python, if the tool can be installed for it.
    pub fn series_for(&self, python: &str) -> Option<PythonSeries> {
        let version: pep440_rs::Version = python.split('+').next()?.parse().ok()?;
        let series = PythonSeries((*version.release().get(1)?).try_into().ok()?);
        (self.range.0.contains(&version) && self.builds.contains_key(&series)).then_some(series)
    }

    /// The Pythons that it can be installed for, in words.
    pub fn pythons(&self) -> String {
        match self.builds.keys().next() {
            Some(oldest) if self.builds.contains_key(&PythonRange::NEWEST) => format!("{oldest} or newer"),
            _ => comma_list(self.builds.keys()),
        }
    }
}

/// The wheels that build a source archive with this Python.
pub fn build_tools(
    tools: &[Distribution],
    machine: Platform,
    series: PythonSeries,
) -> Result<Vec<LockedPackage>, String> {
    let package = |(tool, wheel): (&Distribution, Option<&WheelName>)| {
        Some(dependency(tool, Source::Wheel(wheel?.clone()), tool.wheels[wheel?]))
    };
    Ok(choose(tools, machine, series)?.into_iter().filter_map(package).collect())
}

fn dependency(distribution: &Distribution, source: Source, sha256: Digest) -> LockedPackage {
    LockedPackage {
        name: distribution.name.to_string(),
        version: distribution.version.to_string(),
        license: None,
        download: Download { source, expected: Expected::Pin { sha256, size: None } },
        is_main: false,
        build_tools: Vec::new(),
    }
}
