//! Checks that the locked packages satisfy an overridden version of a Python tool.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use pep508_rs::{PackageName, Requirement, VersionOrUrl, pep440_rs::Version};

use super::metadata::{Metadata, dist_info_dirs};
use crate::{
    lock::{pep508, wheels::markers},
    model::{Code, PythonSeries, Result},
    plan::WheelSet,
};

/// Follows the tool's requirements through the packages in `site_packages`, and describes those that are not met.
pub fn unmet(
    site_packages: &Path,
    set: &WheelSet,
    series: PythonSeries,
    python_version: &str,
) -> Result<BTreeSet<String>> {
    let installed = installed_packages(site_packages)?;
    let patch = python_version.split(['.', '+']).nth(2).and_then(|patch| patch.parse().ok()).unwrap_or(0);
    let machine = markers(set.machine, series, patch).map_err(|why| Code::NoRuntime.because(why))?;

    let mut pending = set.requirements.clone();
    pending.retain(|requirement| requirement.evaluate_markers(&machine, &[]));
    let mut followed = BTreeSet::new();
    let mut unmet = BTreeSet::new();
    while let Some(mut requirement) = pending.pop() {
        // The marker has been evaluated, and would only clutter a message.
        requirement.marker = Default::default();
        let Some(metadata) = installed.get(&requirement.name) else {
            unmet.insert(format!("{requirement} (not in the lock)"));
            continue;
        };
        let version = metadata.field("Version").unwrap_or_default();
        if !is_satisfied_by(&requirement, version) {
            unmet.insert(format!("{requirement} (the lock has {version})"));
        }

        if !followed.insert((requirement.name, requirement.extras.clone())) {
            continue;
        }
        for line in metadata.fields("Requires-Dist") {
            match pep508::requirement(line) {
                Ok(next) if next.evaluate_markers(&machine, &requirement.extras) => pending.push(next),
                Ok(_) => {}
                Err(_) => {
                    unmet.insert(format!("{line} (not readable)"));
                }
            }
        }
    }
    Ok(unmet)
}

fn installed_packages(site_packages: &Path) -> Result<BTreeMap<PackageName, Metadata>> {
    let mut installed = BTreeMap::new();
    for dist_info in dist_info_dirs(site_packages)? {
        let metadata = Metadata::of_installed(&dist_info)?;
        if let Some(Ok(name)) = metadata.field("Name").map(str::parse) {
            installed.insert(name, metadata);
        }
    }
    Ok(installed)
}

fn is_satisfied_by(requirement: &Requirement, version: &str) -> bool {
    match &requirement.version_or_url {
        None => true,
        Some(VersionOrUrl::VersionSpecifier(range)) => {
            version.parse().is_ok_and(|version: Version| range.contains(&version))
        }
        Some(VersionOrUrl::Url(_)) => false,
    }
}
