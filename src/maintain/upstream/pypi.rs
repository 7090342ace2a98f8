//! The releases and the native builds among a Python project's files.

use std::collections::BTreeMap;

use pep508_rs::pep440_rs;

use super::policy::Release;
use crate::{
    lock::PythonRange,
    model::{Platform, WheelName},
    registry::pypi::IndexFile,
};

/// The releases that have a wheel which is not yanked. Each has the date of its first such wheel.
pub fn releases(files: &[IndexFile]) -> Vec<Release> {
    let mut of_files: Vec<_> =
        files.iter().filter(|file| file.yank_reason().is_none()).filter_map(release_of).collect();
    of_files.sort_by_key(|release| release.published);

    let mut by_version = BTreeMap::new();
    for release in of_files {
        by_version.entry(release.version.clone()).or_insert(release);
    }
    by_version.into_values().collect()
}

fn release_of(file: &IndexFile) -> Option<Release> {
    let wheel: WheelName = file.filename.parse().ok()?;
    let prerelease = wheel.version().parse::<pep440_rs::Version>().ok()?.any_prerelease();
    Some(Release { version: wheel.version().parse().ok()?, prerelease, published: file.uploaded_at() })
}

/// The best compiled wheel for a machine, among those that do not depend on the version of Python.
pub fn native_wheel(wheels: &[WheelName], machine: Platform) -> Option<&WheelName> {
    let rank = |wheel: &WheelName| wheel.rank(machine.exact(), PythonRange::NEWEST);
    let native = wheels.iter().filter(|wheel| rank(wheel).is_some() && !wheel.as_str().ends_with("-any.whl"));
    native.min_by_key(|wheel| (rank(wheel), *wheel))
}
