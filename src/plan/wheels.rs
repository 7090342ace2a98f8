//! Chooses the wheels that one machine needs from a lock.

use std::collections::BTreeMap;

use pep508_rs::pep440_rs;
use url::Url;

use super::LockedPackage;
use crate::{
    lock::{Distribution, Lock, PythonRange, Requirement, wheels::choose},
    model::{Digest, Download, Expected, Platform, PythonSeries, Source, Version, WheelName, comma_list},
};

/// The wheels of a Python tool on one machine, for each version of Python that it can be installed for.
pub struct WheelSet {
    /// The versions of Python that the tool runs on.
    pub range: PythonRange,
    /// The manifest's requirements, with `{version}` filled in. The first is the tool itself.
    pub requirements: Vec<pep508_rs::Requirement>,
    pub machine: Platform,
    /// The packages for each series of Python for which none is missing. There is at least one series.
    pub builds: BTreeMap<PythonSeries, Vec<LockedPackage>>,
}

impl WheelSet {
    /// Selects the wheels for `machine`. With `override_digests`, the tool's own wheels are those of `version`,
    /// and its dependencies stay as they are locked. The error says what is wrong with the lock.
    pub fn select(
        lock: &Lock,
        range: &PythonRange,
        templates: &[Requirement],
        machine: Platform,
        version: &Version,
        override_digests: Option<&[Digest]>,
    ) -> Result<Self, String> {
        let release = version.as_str().parse().map_err(|_| format!("{version} is not a Python package's version"))?;

        let mut requirements = Vec::new();
        let mut own_names = Vec::new();
        for template in templates {
            let requirement = template.fill(version)?;
            if template.is_own() {
                own_names.push(requirement.name.clone());
            }
            requirements.push(requirement);
        }
        let main_url = lock.made_from.own_url(version)?;
        let tool = ToolRelease { version, release, own_names, main_url, override_digests };

        let mut builds = BTreeMap::new();
        for series in range.series() {
            // A series that lacks a wheel is left out. The tool can still be installed for the others.
            let Ok(chosen) = choose(&lock.pypi, machine, series) else {
                continue;
            };
            let mut packages = Vec::new();
            for (distribution, wheel) in chosen {
                packages.push(match wheel {
                    Some(wheel) => tool.wheel_package(distribution, wheel)?,
                    None => source_package(distribution, machine, series)?,
                });
            }
            if packages.iter().any(|package| package.is_main) {
                builds.insert(series, packages);
            }
        }

        if builds.is_empty() {
            return Err(format!("it has no full set of wheels for {machine}"));
        }
        Ok(Self { range: range.clone(), requirements, machine, builds })
    }

    /// The series of the Python release `python`, such as `3.12.4`, if the tool can be installed for it.
    pub fn series_for(&self, python: &str) -> Option<PythonSeries> {
        let without_build_tag = python.split('+').next()?;
        let version: pep440_rs::Version = without_build_tag.parse().ok()?;
        let minor = *version.release().get(1)?;
        let series = PythonSeries(minor.try_into().ok()?);
        if self.range.0.contains(&version) && self.builds.contains_key(&series) { Some(series) } else { None }
    }

    /// The versions of Python that the tool can be installed for, as text for a message.
    pub fn pythons(&self) -> String {
        match self.builds.keys().next() {
            Some(oldest) if self.builds.contains_key(&PythonRange::NEWEST) => format!("{oldest} or newer"),
            _ => comma_list(self.builds.keys()),
        }
    }
}

/// The release of the tool that is being planned. It decides which wheels of the lock are the tool's own.
struct ToolRelease<'a> {
    version: &'a Version,
    /// `version` as Python reads it.
    release: pep440_rs::Version,
    /// The packages that are released with the tool, under its version. The first is the tool itself.
    own_names: Vec<pep508_rs::PackageName>,
    /// The URL of the tool's wheel, if it is in no index.
    main_url: Option<Url>,
    override_digests: Option<&'a [Digest]>,
}

impl ToolRelease<'_> {
    fn wheel_package(&self, distribution: &Distribution, locked_wheel: &WheelName) -> Result<LockedPackage, String> {
        let is_own = self.own_names.contains(&distribution.name);
        let is_main = self.own_names.first() == Some(&distribution.name);

        let mut wheel = locked_wheel.clone();
        let mut expected = Expected::Pin { sha256: distribution.wheels[locked_wheel], size: None };
        if is_own {
            if let Some(digests) = self.override_digests {
                wheel = wheel.with_version(&self.release.to_string())?;
                expected = Expected::AnyOf(digests.to_vec());
            }
            let is_this_release = wheel.version().parse().is_ok_and(|found: pep440_rs::Version| found == self.release);
            if !is_this_release {
                return Err(format!("it holds {wheel}, not version {}", self.version));
            }
        }

        let version = wheel.version().to_owned();
        let source = match &self.main_url {
            Some(url) if is_main => Source::Url(url.clone()),
            _ => Source::Wheel(wheel),
        };
        Ok(LockedPackage {
            name: distribution.name.to_string(),
            version,
            license: distribution.license.clone(),
            download: Download { source, expected },
            is_main,
            build_tools: Vec::new(),
        })
    }
}

/// A dependency that has no wheel, and is built from its source archive.
fn source_package(
    distribution: &Distribution,
    machine: Platform,
    series: PythonSeries,
) -> Result<LockedPackage, String> {
    let sdist = distribution.sdist.as_ref().ok_or("it has no file of a package")?;
    let mut package = dependency(distribution, distribution.source_of(sdist), sdist.sha256);
    package.build_tools = build_tools(&sdist.tools, machine, series)?;
    Ok(package)
}

/// The wheels that build a source archive with this series of Python.
pub fn build_tools(
    tools: &[Distribution],
    machine: Platform,
    series: PythonSeries,
) -> Result<Vec<LockedPackage>, String> {
    let mut packages = Vec::new();
    for (tool, wheel) in choose(tools, machine, series)? {
        if let Some(wheel) = wheel {
            packages.push(dependency(tool, Source::Wheel(wheel.clone()), tool.wheels[wheel]));
        }
    }
    Ok(packages)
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
