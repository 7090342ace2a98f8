//! The releases among a Python project's files.

use std::collections::BTreeMap;

use pep508_rs::pep440_rs;

use super::Release;
use crate::{model::WheelName, registry::pypi::IndexFile};

/// Only those with a wheel that is not yanked, each dated by its first.
pub fn releases(files: &[IndexFile]) -> Vec<Release> {
    let release = |file: &IndexFile| {
        let wheel: WheelName = file.filename.parse().ok()?;
        let prerelease = wheel.version().parse::<pep440_rs::Version>().ok()?.any_prerelease();
        let published = file.upload_time.as_ref().and_then(|time| humantime::parse_rfc3339(time).ok());
        Some(Release { version: wheel.version().parse().ok()?, prerelease, published })
    };
    let mut all: Vec<_> = files.iter().filter(|file| file.yanking().is_none()).filter_map(release).collect();
    all.sort_by_key(|release| release.published);
    let mut first = BTreeMap::new();
    for release in all {
        first.entry(release.version.clone()).or_insert(release);
    }
    first.into_values().collect()
}
