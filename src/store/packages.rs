//! The Python and Node packages in an installed tree, found through the files that its receipt lists.

use std::collections::BTreeSet;

use fs_err as fs;
use serde::Deserialize;

use super::Generation;
use crate::{
    build::TREE,
    model::{PackageUrl, Result, Runtime},
    sys::files,
};

#[derive(Deserialize)]
struct PackageIdentity {
    name: String,
    version: String,
}

impl Generation {
    /// The packages that the tool's lock installed, its own included.
    pub fn packages(&self) -> Result<BTreeSet<PackageUrl>> {
        let mut packages = BTreeSet::new();
        for path in self.receipt.files.keys() {
            let components: Vec<_> = path.as_str().split('/').collect();
            match (&self.receipt.runtime, &components[..]) {
                (Some(Runtime::Python { .. }), ["lib", _, "site-packages", dir, "METADATA"]) => {
                    packages.extend(python_package(dir));
                }
                (Some(Runtime::Node { .. }), ["node_modules", ..]) if is_package_json(&components) => {
                    // The receipt has only the package's place, so its version is read from the file itself.
                    let bytes = files::if_present(fs::read(self.dir.join(TREE).join(path)))?.unwrap_or_default();
                    if let Ok(PackageIdentity { name, version }) = serde_json::from_slice(&bytes) {
                        packages.insert(PackageUrl::npm(&name, &version));
                    }
                }
                _ => {}
            }
        }
        Ok(packages)
    }
}

/// A wheel's metadata is in the directory `NAME-VERSION.dist-info`.
fn python_package(dir: &str) -> Option<PackageUrl> {
    let (name, version) = dir.strip_suffix(".dist-info")?.rsplit_once('-')?;
    Some(PackageUrl::pypi(name, version))
}

/// Whether this is a package's own `package.json`, and not one in a directory below it.
fn is_package_json(components: &[&str]) -> bool {
    match components {
        [.., "node_modules", scope, _, "package.json"] if scope.starts_with('@') => true,
        [.., "node_modules", _, "package.json"] => true,
        _ => false,
    }
}
