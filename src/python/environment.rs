//! Chooses from a lock the wheels for one machine.

use std::collections::{BTreeMap, BTreeSet};

use pep508_rs::{MarkerEnvironment, MarkerEnvironmentBuilder, pep440_rs};

use crate::{
    lock::{Distribution, Lock, Package, PythonRange, Requirement},
    model::{Arch, Digest, Download, Expected, Os, Platform, Series, Source, Version, WheelName, listed},
};

pub struct Environment {
    pub range: PythonRange,
    /// With the version filled in. The first is the tool itself.
    pub requirements: Vec<pep508_rs::Requirement>,
    pub machine: Platform,
    /// The wheels for each Python that has them all. Never empty.
    pub builds: BTreeMap<Series, Vec<Package>>,
}

impl Environment {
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

        let package = |distribution: &Distribution, wheel: &WheelName| {
            let position = own().position(|(_, requirement)| requirement.name == distribution.name);
            let (wheel, expected) = match position.and(digests) {
                Some(digests) => (wheel.with_version(&release.to_string())?, Expected::AnyOf(digests.to_vec())),
                None => (wheel.clone(), Expected::Pin { sha256: distribution.wheels[wheel], size: None }),
            };
            if position.is_some() && wheel.version().parse().ok().as_ref() != Some(&release) {
                return Err(format!("it holds {wheel}, not version {version}"));
            }
            Ok(Package {
                name: distribution.name.to_string(),
                version: wheel.version().to_owned(),
                license: None,
                download: Download { source: Source::Wheel(wheel), expected },
                is_main: position == Some(0),
            })
        };
        let mut builds = BTreeMap::new();
        for series in range.series() {
            if let Ok(wheels) = choose(&lock.pypi, machine, series) {
                let packages = wheels.into_iter().map(|(distribution, wheel)| package(distribution, wheel));
                builds.insert(series, packages.collect::<Result<Vec<_>, _>>()?);
            }
        }
        builds.retain(|_, packages| packages.iter().any(|package| package.is_main));
        if builds.is_empty() {
            return Err(format!("it has no full set of wheels for {machine}"));
        }
        Ok(Self { range: range.clone(), requirements, machine, builds })
    }

    /// The Pythons that it can be installed for, in words.
    pub fn pythons(&self) -> String {
        match self.builds.keys().next() {
            Some(oldest) if self.builds.contains_key(&PythonRange::NEWEST) => format!("{oldest} or newer"),
            _ => listed(self.builds.keys()),
        }
    }
}

/// The best wheel of each package that this Python needs, or else the packages that have none.
pub(super) fn choose(
    distributions: &[Distribution],
    machine: Platform,
    series: Series,
) -> Result<Vec<(&Distribution, &WheelName)>, String> {
    // One tree serves the whole series, so it also holds what only the early patch releases need.
    let ends = [markers(machine, series, 99)?, markers(machine, series, 0)?];
    let needed = ends.iter().flat_map(|end| distributions.iter().filter(|each| each.marker.evaluate(end, &[])));
    let mut seen = BTreeSet::new();
    let (mut chosen, mut missing) = (Vec::new(), Vec::new());
    for distribution in needed.filter(|distribution| seen.insert(&distribution.name)) {
        match distribution.wheels.keys().filter_map(|wheel| Some((wheel.rank(machine, series)?, wheel))).min() {
            Some((_, wheel)) => chosen.push((distribution, wheel)),
            None => missing.push(format!("{} {}", distribution.name, distribution.version)),
        }
    }
    if missing.is_empty() { Ok(chosen) } else { Err(format!("no wheel of {}", listed(missing))) }
}

/// What CPython would report on `machine`.
pub(super) fn markers(machine: Platform, series: Series, patch: u32) -> Result<MarkerEnvironment, String> {
    let (os_name, sys_platform, platform_system) = match machine.os {
        Os::Linux => ("posix", "linux", "Linux"),
        Os::Macos => ("posix", "darwin", "Darwin"),
        Os::Windows => ("nt", "win32", "Windows"),
    };
    let platform_machine = match (machine.os, machine.arch) {
        (Os::Windows, Arch::X86_64) => "AMD64",
        (Os::Windows, Arch::Aarch64) => "ARM64",
        (Os::Macos, Arch::Aarch64) => "arm64",
        (Os::Linux, Arch::Aarch64) => "aarch64",
        (_, Arch::X86_64) => "x86_64",
    };
    let release = format!("{series}.{patch}");
    MarkerEnvironment::try_from(MarkerEnvironmentBuilder {
        implementation_name: "cpython",
        implementation_version: &release,
        os_name,
        platform_machine,
        platform_python_implementation: "CPython",
        platform_release: "",
        platform_system,
        platform_version: "",
        python_full_version: &release,
        python_version: &series.to_string(),
        sys_platform,
    })
    .map_err(|error| error.to_string())
}
