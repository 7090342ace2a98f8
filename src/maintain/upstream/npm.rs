//! An npm package's metadata. Old versions hold anything in their fields, so those stay loosely typed.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::SystemTime,
};

use serde::Deserialize;
use serde_json::Value;

use super::{
    assets,
    policy::Release,
    versions::{self, Pattern, is_newer},
};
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
    /// The short form has this in place of `scripts`.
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

    /// When a version was published. Only the full form tells.
    pub fn published_at(&self, version: &str) -> Option<SystemTime> {
        humantime::parse_rfc3339(self.time[version].as_str()?).ok()
    }

    /// The versions that fit `pattern` and are not deprecated.
    pub fn releases(&self, pattern: &Pattern, pinned: Option<&Version>) -> Result<Vec<Release>> {
        // Publishers try a version under another tag before they move `latest` to it, so one above `latest` counts
        // as a prerelease. But a `latest` below the pin marks a backport, and says nothing about higher versions.
        let latest = self.tagged("latest").filter(|latest| !pinned.is_some_and(|pinned| is_newer(pinned, latest)));

        let mut releases = Vec::new();
        for (listed, package) in &self.versions {
            let Some(version) = pattern.version_in(listed) else {
                continue;
            };
            let suffix = versions::suffix(&version);
            // Codex publishes its builds as versions such as 1.0.0-linux-x64.
            if package.deprecation().is_some() || assets::names_a_system(suffix) {
                continue;
            }
            let prerelease = !suffix.is_empty() || latest.as_ref().is_some_and(|latest| is_newer(&version, latest));
            releases.push(Release { version, prerelease, published: self.published_at(listed) });
        }

        if releases.is_empty()
            && let Some(reason) = self.any_deprecation()
        {
            return Err(Code::NoRelease
                .because(format!("every version of the package is deprecated: {reason}"))
                .hint("follow that advice, or name a version, as in NAME@1.2.3"));
        }
        Ok(releases)
    }

    /// The reason given for the latest version, or else for any other.
    fn any_deprecation(&self) -> Option<String> {
        let latest = self.tagged("latest").and_then(|latest| self.package(&latest));
        latest.into_iter().chain(self.versions.values()).find_map(NpmVersion::deprecation)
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
            || ["preinstall", "install", "postinstall"].iter().any(|script| self.scripts[script].is_string())
    }

    pub fn unpacked_size(&self) -> Option<u64> {
        self.dist["unpackedSize"].as_u64()
    }

    /// Packages from before 2017 have none.
    pub fn integrity(&self) -> Option<&str> {
        self.dist["integrity"].as_str()
    }

    /// The values for the manifest's `description`, `license` and `homepage`.
    pub fn about(&self) -> BTreeMap<&'static str, String> {
        let about = [("description", &self.description), ("license", &self.license), ("homepage", &self.homepage)];
        about.into_iter().filter_map(|(key, value)| Some((key, shortened(value.as_str()?)))).collect()
    }

    /// The names of its commands. If `bin` is only a path, the one command is named as the package.
    pub fn commands<'p>(&'p self, package: &'p PackageName) -> Vec<&'p str> {
        if self.bin.is_string() { vec![package.unscoped()] } else { self.named_commands() }
    }

    /// The commands that `bin` gives names of their own.
    pub fn named_commands(&self) -> Vec<&str> {
        self.bin.as_object().into_iter().flatten().map(|(command, _)| command.as_str()).collect()
    }

    /// Whether its commands do different things, unlike two names for one script.
    pub fn has_several_scripts(&self) -> bool {
        let scripts = self.bin.as_object().into_iter().flatten().filter_map(|(_, script)| script.as_str());
        let distinct: BTreeSet<_> = scripts.map(|script| script.trim_start_matches("./")).collect();
        distinct.len() > 1
    }

    pub fn optional_dependencies(&self) -> Vec<OptionalDependency> {
        let listed = self.optional_dependencies.as_object().into_iter().flatten();
        listed.filter_map(|(alias, spec)| OptionalDependency::parse(alias, spec.as_str()?)).collect()
    }
}

impl OptionalDependency {
    /// `spec` is a version, or `npm:PACKAGE@VERSION` if the package is installed under another name.
    fn parse(alias: &str, spec: &str) -> Option<Self> {
        let (package, version) = match spec.strip_prefix("npm:") {
            Some(aliased) => aliased.rsplit_once('@')?,
            None => (alias, spec),
        };
        let version = version.trim_start_matches(['=', '^', '~']).parse().ok()?;
        Some(Self { alias: alias.to_owned(), package: package.parse().ok()?, version })
    }
}
