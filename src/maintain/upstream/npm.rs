//! An npm package's metadata. Old versions hold anything in their fields, so those stay loosely typed.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::{Pattern, Release, assets, is_newer, versions};
use crate::model::{Code, PackageName, Result, Version, shortened};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NpmListing {
    #[serde(rename = "dist-tags")]
    tags: HashMap<String, String>,
    versions: HashMap<String, NpmVersion>,
    time: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NpmVersion {
    description: Value,
    license: Value,
    homepage: Value,
    pub engines: Value,
    pub libc: Value,
    bin: Value,
    optional_dependencies: Value,
    deprecated: Value,
    /// In the short form, in place of `scripts`.
    has_install_script: Value,
    scripts: Value,
    dist: Value,
}

/// An optional dependency, with any alias resolved.
pub struct OptionalDependency {
    /// The name that the wrapper knows it by.
    pub alias: String,
    pub package: PackageName,
    pub version: Version,
}

impl NpmListing {
    pub fn package(&self, version: &Version) -> Option<&NpmVersion> {
        self.versions.get(version.as_str())
    }

    /// The version that a dist-tag such as `latest` stands for.
    pub fn tagged(&self, tag: &str) -> Option<Version> {
        self.tags.get(tag)?.parse().ok()
    }

    pub fn releases(&self, pattern: &Pattern, pinned: Option<&Version>) -> Result<Vec<Release>> {
        // Publishers try a version under another tag before they move `latest` to it. But a `latest`
        // below the pin marks a backport, and says nothing about the versions above.
        let latest = self.tagged("latest").filter(|latest| !pinned.is_some_and(|pinned| is_newer(pinned, latest)));
        let release = |(listed, package): (&String, &NpmVersion)| {
            let version = pattern.version_in(listed).filter(|_| package.deprecation().is_none())?;
            let suffix = versions::parts(&version).1;
            // Codex publishes its builds as versions such as 1.0.0-linux-x64.
            if assets::names_a_system(suffix) {
                return None;
            }
            let is_ahead = latest.as_ref().is_some_and(|latest| is_newer(&version, latest));
            let published = self.time[listed].as_str().and_then(|time| humantime::parse_rfc3339(time).ok());
            Some(Release { prerelease: !suffix.is_empty() || is_ahead, version, published })
        };
        let releases: Vec<_> = self.versions.iter().filter_map(release).collect();
        let latest = self.tagged("latest").and_then(|latest| self.package(&latest));
        match latest.into_iter().chain(self.versions.values()).find_map(NpmVersion::deprecation) {
            Some(reason) if releases.is_empty() => Err(Code::NoRelease
                .because(format!("every version of the package is deprecated: {reason}"))
                .hint("follow that advice, or name a version, as in NAME@1.2.3")),
            _ => Ok(releases),
        }
    }
}

impl NpmVersion {
    pub fn deprecation(&self) -> Option<String> {
        match &self.deprecated {
            Value::Bool(true) => Some("its publisher gives no reason".to_owned()),
            reason => reason.as_str().filter(|reason| !reason.is_empty()).map(shortened),
        }
    }

    pub fn has_install_script(&self) -> bool {
        self.has_install_script == true
            || ["preinstall", "install", "postinstall"].iter().any(|it| self.scripts[it].is_string())
    }

    pub fn unpacked_size(&self) -> Option<u64> {
        self.dist["unpackedSize"].as_u64()
    }

    /// Packages from before 2017 have none.
    pub fn integrity(&self) -> Option<&str> {
        self.dist["integrity"].as_str()
    }

    /// The manifest's keys that describe it.
    pub fn about(&self) -> impl Iterator<Item = (&'static str, String)> {
        let about = [("description", &self.description), ("license", &self.license), ("homepage", &self.homepage)];
        about.into_iter().filter_map(|(key, value)| Some((key, shortened(value.as_str()?))))
    }

    /// Whether its one command is named as the package.
    pub fn has_lone_script(&self) -> bool {
        self.bin.is_string()
    }

    pub fn commands(&self) -> Vec<&str> {
        self.bin.as_object().into_iter().flatten().map(|(command, _)| command.as_str()).collect()
    }

    /// Whether its commands do different things, unlike two names for one script.
    pub fn has_several_scripts(&self) -> bool {
        let scripts = self.bin.as_object().into_iter().flatten().filter_map(|(_, script)| script.as_str());
        BTreeSet::from_iter(scripts.map(|script| script.trim_start_matches("./"))).len() > 1
    }

    pub fn optional_dependencies(&self) -> Vec<OptionalDependency> {
        let dependency = |(alias, spec): (&String, &Value)| {
            let spec = spec.as_str()?;
            let (package, version) =
                spec.strip_prefix("npm:").map_or(Some((alias.as_str(), spec)), |to| to.rsplit_once('@'))?;
            let version = version.trim_start_matches(['=', '^', '~']).parse().ok()?;
            Some(OptionalDependency { alias: alias.clone(), package: package.parse().ok()?, version })
        };
        self.optional_dependencies.as_object().into_iter().flatten().filter_map(dependency).collect()
    }
}
