//! Which of a lock's wheels a machine and its Python need.

use std::collections::BTreeSet;

use pep508_rs::{MarkerEnvironment, MarkerEnvironmentBuilder};

use super::Distribution;
use crate::model::{Arch, Os, Platform, PythonSeries, WheelName, comma_list};

/// The best wheel of each package that this Python needs, or else the packages that have none.
/// One that is built from source comes without a wheel.
pub fn choose(
    distributions: &[Distribution],
    machine: Platform,
    series: PythonSeries,
) -> Result<Vec<(&Distribution, Option<&WheelName>)>, String> {
    // One tree serves the whole series, so it also holds what only the early patch releases need.
    let ends = [markers(machine, series, 99)?, markers(machine, series, 0)?];
    let needed = ends.iter().flat_map(|end| distributions.iter().filter(|each| each.marker.evaluate(end, &[])));
    let mut seen = BTreeSet::new();
    let (mut chosen, mut missing) = (Vec::new(), Vec::new());
    for distribution in needed.filter(|distribution| seen.insert(&distribution.name)) {
        match distribution.wheels.keys().filter_map(|wheel| Some((wheel.rank(machine, series)?, wheel))).min() {
            Some((_, wheel)) => chosen.push((distribution, Some(wheel))),
            None if distribution.sdist.is_some() => chosen.push((distribution, None)),
            None => missing.push(format!("{} {}", distribution.name, distribution.version)),
        }
    }
    if missing.is_empty() { Ok(chosen) } else { Err(format!("no wheel of {}", comma_list(missing))) }
}

/// What CPython would report on `machine`.
pub fn markers(machine: Platform, series: PythonSeries, patch: u32) -> Result<MarkerEnvironment, String> {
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
