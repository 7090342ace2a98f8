//! Works out the name under which advisories know a tool.

use super::PlanContent;
use crate::{
    manifest::Pin,
    model::{PackageUrl, Source, Target, Version},
};

/// The tool's `purl` key, or else what follows from its sources. Returns `None` if it belongs to no known ecosystem.
pub fn package_url(pin: Pin, version: &Version, target: Target, content: &PlanContent) -> Option<PackageUrl> {
    if let Some(template) = &pin.tool.purl {
        return template.get_ref().fill(version).ok();
    }
    match content {
        PlanContent::Packages(packages) => PackageUrl::of_package(&packages.main_builds.first()?.download.source),
        PlanContent::Archive(_) => {
            let purl = from_upstream(pin, version).or_else(|| from_artifacts(pin, version, target))?;
            Some(purl.without_platform())
        }
    }
}

fn from_upstream(pin: Pin, version: &Version) -> Option<PackageUrl> {
    match pin.tool.upstream.as_ref()?.get_ref().trim().split_once(':')? {
        ("npm", package) if !package.is_empty() => format!("pkg:npm/{package}@{version}").parse().ok(),
        ("pypi", project) if !project.is_empty() => format!("pkg:pypi/{project}@{version}").parse().ok(),
        _ => None,
    }
}

/// Looks at all the alternatives, so that the name does not depend on `--source`. A registry is preferred, because
/// advisories name its packages.
fn from_artifacts(pin: Pin, version: &Version, target: Target) -> Option<PackageUrl> {
    let artifacts = pin.alternatives(target, None, version).ok()?;
    let sources: Vec<_> = artifacts.iter().filter_map(|artifact| artifact.source(version).ok()).collect();
    sources.iter().find_map(PackageUrl::of_package).or_else(|| {
        sources.iter().find_map(|source| match source {
            Source::Url(url) => PackageUrl::of_github_asset(url),
            _ => None,
        })
    })
}
