//! A package's description, as `package.json` and npm's lock file give it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::model::{InnerPath, PackageName};

/// Packages write some fields in several shapes, so those are kept as plain JSON.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PackageJson {
    pub name: Option<PackageName>,
    pub version: String,
    pub license: Value,
    pub engines: Value,
    bin: Value,
    pub os: Value,
    pub cpu: Value,
    pub libc: Value,
    dependencies: BTreeMap<String, String>,
    optional_dependencies: BTreeMap<String, String>,
    peer_dependencies: BTreeMap<String, String>,
    peer_dependencies_meta: Value,

    // Only in npm's lock file.
    pub integrity: Option<String>,
    pub resolved: Option<String>,
    pub optional: bool,
    pub in_bundle: bool,
    pub has_install_script: bool,
}

/// How much a package needs a dependency.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Required,
    /// Installed wherever it can be.
    Optional,
    /// Used only if something else brings it.
    OptionalPeer,
}

impl PackageJson {
    /// Each command, and the path of its script within the package.
    pub fn commands(&self) -> BTreeMap<String, InnerPath> {
        let mut declared = Vec::new();
        match (&self.bin, &self.name) {
            (Value::Object(table), _) => declared.extend(table.iter().map(|(name, path)| (name.as_str(), path))),
            // A single path stands for a command with the package's name.
            (path, Some(name)) => declared.push((name.unscoped(), path)),
            (_, None) => {}
        }

        let mut commands = BTreeMap::new();
        for (name, path) in declared {
            if let Some(Ok(script)) = path.as_str().map(str::parse) {
                commands.insert(name.to_owned(), script);
            }
        }
        commands
    }

    /// Each dependency with its range. If a name is in several lists, the last of those below counts, as in npm.
    pub fn needs(&self) -> BTreeMap<&str, (&str, Need)> {
        let mut needs = BTreeMap::new();
        for (name, range) in &self.peer_dependencies {
            let is_optional = self.peer_dependencies_meta[name]["optional"] == true;
            let need = if is_optional { Need::OptionalPeer } else { Need::Required };
            needs.insert(name.as_str(), (range.as_str(), need));
        }
        for (name, range) in &self.dependencies {
            needs.insert(name.as_str(), (range.as_str(), Need::Required));
        }
        for (name, range) in &self.optional_dependencies {
            needs.insert(name.as_str(), (range.as_str(), Need::Optional));
        }
        needs
    }
}

/// The paths at which Node looks for `name` from the package at `path`, nearest first.
pub fn search_paths(path: &str, name: &str) -> impl Iterator<Item = String> {
    let mut paths = vec![format!("{path}/node_modules/{name}")];
    let mut package = path;
    while let Some((parent, _)) = package.rsplit_once("/node_modules/") {
        paths.push(format!("{parent}/node_modules/{name}"));
        package = parent;
    }
    paths.push(format!("node_modules/{name}"));
    paths.into_iter()
}
