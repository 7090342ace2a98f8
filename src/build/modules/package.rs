//! A package's description, as `package.json` and npm's lock file give it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::model::{InnerPath, PackageName};

/// Fields that packages have written in several shapes stay `Value`.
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Required,
    /// Installed wherever it can be.
    Optional,
    /// Used only if something else brings it.
    OptionalPeer,
}

impl PackageJson {
    /// Each command, and its script within the package.
    pub fn commands(&self) -> BTreeMap<String, InnerPath> {
        let script = |path: &Value| path.as_str()?.parse().ok();
        match (&self.bin, &self.name) {
            (Value::Object(bin), _) => {
                bin.iter().filter_map(|(name, path)| Some((name.clone(), script(path)?))).collect()
            }
            (path, Some(name)) => script(path).map(|path| (name.unscoped().to_owned(), path)).into_iter().collect(),
            _ => BTreeMap::new(),
        }
    }

    /// Each dependency with its range.
    pub fn needs(&self) -> BTreeMap<&str, (&str, Need)> {
        let peer = |name: &str| match self.peer_dependencies_meta[name]["optional"].as_bool() {
            Some(true) => Need::OptionalPeer,
            _ => Need::Required,
        };
        let peers = self.peer_dependencies.iter().map(|entry| (entry, peer(entry.0)));
        let required = self.dependencies.iter().map(|entry| (entry, Need::Required));
        let optional = self.optional_dependencies.iter().map(|entry| (entry, Need::Optional));
        peers
            .chain(required)
            .chain(optional)
            .map(|((name, range), need)| (name.as_str(), (range.as_str(), need)))
            .collect()
    }
}

/// Where Node looks for `name` from the package at `path`, nearest first.
pub fn search_paths(path: &str, name: &str) -> impl Iterator<Item = String> {
    let outer = std::iter::successors(Some(path), |path| Some(path.rsplit_once("/node_modules/")?.0));
    outer.map(move |dir| format!("{dir}/node_modules/{name}")).chain([format!("node_modules/{name}")])
}
