//! Has npm resolve a package, and works out which of the resulting packages each target needs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    time::SystemTime,
};

use fs_err as fs;
use serde::Deserialize;
use serde_json::json;

use crate::{
    build::modules::{
        package::{Need, PackageJson, search_paths},
        platform::{is_named_for, suits},
    },
    maintain::{context::ToolContext, helpers::Helper},
    model::{Code, Os, Platform, Result},
    registry::npm::MetadataForm,
    sys::program,
};

const NPM_ARGUMENTS: [&str; 12] = [
    "install",
    "--package-lock-only",
    "--package-lock",
    "--lockfile-version=3",
    "--omit-lockfile-registry-resolved",
    "--install-strategy=hoisted",
    "--ignore-scripts",
    "--no-engine-strict",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--loglevel=error",
];

/// The path of the throwaway project that depends on the tool.
const ROOT: &str = "";

/// npm's lock file.
#[derive(Deserialize)]
pub struct NpmResolution {
    /// Each package by its path, such as `node_modules/a/node_modules/b`.
    pub packages: BTreeMap<String, PackageJson>,
}

/// The builds for one target that the registry lacks. npm passes over those without a word.
#[derive(Default)]
pub struct MissingBuilds<'r> {
    pub required: BTreeSet<&'r str>,
    /// These belong to packages that the tool can do without.
    pub optional: BTreeSet<&'r str>,
}

impl NpmResolution {
    /// Runs npm in the empty directory `project`. `dependencies` maps each package's name to its range.
    pub fn from_npm(
        context: &ToolContext,
        dependencies: &BTreeMap<&str, &str>,
        cutoff: Option<SystemTime>,
        project: &Path,
    ) -> Result<Self> {
        let npm = Helper::npm(context)?;
        fs::write(project.join("package.json"), json!({ "dependencies": dependencies }).to_string())?;

        let mut command = npm.command();
        context.upstreams.npm.configure_npm(&mut command, project, cutoff)?;
        command.args(NPM_ARGUMENTS);
        program::run("npm", &mut command, "check the package and its version, and npm's `registry` setting")?;

        let mut resolution: Self =
            serde_json::from_slice(&fs::read(project.join("package-lock.json"))?).map_err(|error| {
                Code::PackageManagerFailed
                    .because(format!("npm's lock file cannot be used: {error}"))
                    .hint("use npm 9 or newer")
            })?;
        // npm 11 leaves an empty entry for an optional package that the registry lacks.
        resolution
            .packages
            .retain(|path, package| path == ROOT || !package.version.is_empty() || package.resolved.is_some());
        Ok(resolution)
    }

    /// npm 10 leaves `libc` out of its lock file, so the registry is asked about each build for Linux.
    pub fn add_missing_libc(&mut self, context: &ToolContext, targets: &[Platform]) -> Result<()> {
        if self.packages.values().any(|package| !package.libc.is_null()) {
            return Ok(());
        }
        for (path, package) in &mut self.packages {
            let is_build = package.optional && !package.in_bundle && !package.os.is_null();
            let is_for_linux = targets.iter().any(|target| target.os == Os::Linux && suits(package, *target));
            if is_build
                && is_for_linux
                && let Some(name) = package.name.clone().or_else(|| name_at(path).parse().ok())
                && let Ok(version) = package.version.parse()
            {
                let listing = context.upstreams.npm_listing(&name, MetadataForm::Full, context.reporter)?;
                package.libc = listing.package(&version).map(|listed| listed.libc.clone()).unwrap_or_default();
            }
        }
        Ok(())
    }

    /// The paths of all the packages that `target` needs, or why the tool cannot run there.
    pub fn paths_for(&self, target: Platform) -> Result<BTreeSet<&str>, String> {
        let mut paths = BTreeSet::new();
        self.add_with_dependencies(ROOT, target, &mut paths)?;
        paths.remove(ROOT);
        Ok(paths)
    }

    pub fn missing_builds(&self, paths: &BTreeSet<&str>, target: Platform) -> MissingBuilds<'_> {
        let mut missing = MissingBuilds::default();
        for path in paths {
            let package = &self.packages[*path];
            for (name, (_, need)) in package.needs() {
                if need != Need::Optional || !is_named_for(name, target) || self.find(path, name).is_some() {
                    continue;
                }
                if package.optional {
                    missing.optional.insert(name);
                } else {
                    missing.required.insert(name);
                }
            }
        }
        missing.required = &missing.required - &missing.optional;
        missing
    }

    fn add_with_dependencies<'r>(
        &'r self,
        path: &'r str,
        target: Platform,
        paths: &mut BTreeSet<&'r str>,
    ) -> Result<(), String> {
        let package = self.packages.get(path).ok_or("npm resolved nothing")?;
        if !suits(package, target) {
            return Err(format!("{} does not run there", name_at(path)));
        }
        if !paths.insert(path) {
            return Ok(());
        }

        for (name, (_, need)) in package.needs() {
            match (self.find(path, name), need) {
                (Some(dependency), Need::Required) => self.add_with_dependencies(dependency, target, paths)?,
                (None, Need::Required) if !package.in_bundle => return Err(format!("npm left out {name}")),
                // An optional package comes with all that it needs, or not at all.
                (Some(dependency), Need::Optional) => {
                    let mut extended = paths.clone();
                    if self.add_with_dependencies(dependency, target, &mut extended).is_ok() {
                        *paths = extended;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The path at which the package at `from` finds the package `name`.
    fn find(&self, from: &str, name: &str) -> Option<&str> {
        search_paths(from, name).find_map(|path| Some(self.packages.get_key_value(&path)?.0.as_str()))
    }
}

/// The name under which the package at `path` is installed.
pub fn name_at(path: &str) -> &str {
    path.rsplit("node_modules/").next().unwrap_or(path)
}
