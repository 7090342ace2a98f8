//! Real packages, which `scripts/test-real` downloads before the tests lose the network.

use std::{fs, path::PathBuf};

use super::{Project, Server};

pub const CATALOG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/pins.toml");

pub const GOOSE: &str = "@aaif/goose-binary-linux-x64";

pub fn packages_dir() -> PathBuf {
    std::env::var_os("HATPIN_TEST_PACKAGES").expect("run this test through scripts/test-real").into()
}

/// The file that `npm pack NAME@VERSION` wrote.
pub fn tarball(name: &str, version: &str) -> Vec<u8> {
    let file = format!("{}-{version}.tgz", name.trim_start_matches('@').replace('/', "-"));
    fs::read(packages_dir().join(&file)).unwrap_or_else(|error| panic!("{file}: {error}"))
}

pub fn serve(server: &Server, name: &str, version: &str) {
    server.put_package(name, version, tarball(name, version));
}

pub fn project_with_goose(versions: &[&str]) -> Project {
    let project = Project::new();
    project.write_manifest(std::fs::read(CATALOG).unwrap());
    versions.iter().for_each(|version| serve(&project.server, GOOSE, version));
    project
}

/// Serves a real CPython in the layout of the catalog's, and returns the tables that pin it for `target`.
pub fn publish_cpython(project: &Project, target: &str) -> String {
    let archive = fs::read(packages_dir().join("cpython.tar.gz")).unwrap();
    let version = fs::read_to_string(packages_dir().join("cpython.version")).unwrap();
    let keys = "optional = true\nbin = { python3 = 'bin/python3' }";
    project
        .publish("python", version.trim(), &archive, keys, "root = 'python'")
        .replace("\"any\"", &format!("'{target}'"))
}
