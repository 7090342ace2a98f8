//! Decides which of a lock's wheels a machine and its Python need.

use std::collections::BTreeSet;

use pep508_rs::{MarkerEnvironment, MarkerEnvironmentBuilder};

use super::Distribution;
use crate::model::{Arch, Os, Platform, PythonSeries, WheelName, comma_list};

/// A patch number that is higher than that of any real release of Python.
const LATEST_PATCH: u32 = 99;

/// Chooses the best wheel of each package that this machine and series of Python need. A package that is to be built
/// from source is returned without a wheel. The error names the packages that have no usable file.
pub fn choose(
    distributions: &[Distribution],
    machine: Platform,
    series: PythonSeries,
) -> Result<Vec<(&Distribution, Option<&WheelName>)>, String> {
    let mut chosen = Vec::new();
    let mut missing = Vec::new();
    for distribution in needed_distributions(distributions, machine, series)? {
        let wheel = best_wheel(distribution, machine, series);
        if wheel.is_some() || distribution.sdist.is_some() {
            chosen.push((distribution, wheel));
        } else {
            missing.push(format!("{} {}", distribution.name, distribution.version));
        }
    }

    if !missing.is_empty() {
        return Err(format!("no wheel of {}", comma_list(missing)));
    }
    Ok(chosen)
}

/// The distributions whose markers apply, with one release of each package.
///
/// One installed tree serves every patch release of a series, so it also holds what only the early ones need. Where
/// they need different releases of a package, the latest patch release decides.
fn needed_distributions(
    distributions: &[Distribution],
    machine: Platform,
    series: PythonSeries,
) -> Result<Vec<&Distribution>, String> {
    let mut needed = Vec::new();
    let mut seen = BTreeSet::new();
    for patch in [LATEST_PATCH, 0] {
        let environment = markers(machine, series, patch)?;
        for distribution in distributions {
            if distribution.marker.evaluate(&environment, &[]) && seen.insert(&distribution.name) {
                needed.push(distribution);
            }
        }
    }
    Ok(needed)
}

fn best_wheel(distribution: &Distribution, machine: Platform, series: PythonSeries) -> Option<&WheelName> {
    let compatible = distribution.wheels.keys().filter(|wheel| wheel.rank(machine, series).is_some());
    compatible.min_by_key(|wheel| wheel.rank(machine, series))
}

/// The values that environment markers have for this release of CPython on `machine`.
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
