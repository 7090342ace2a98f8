//! Ready-made projects that the tests of several commands start from.

use std::fs;

use serde_json::json;

use super::{
    HATPIN, HOST_ARCH, Project, Server, artifact, npm_tarball, npm_version, release, script, serve_npm_versions,
    sha256, tar_gz, tool,
};

pub fn project_with_demo_installed() -> Project {
    let project = Project::with_demo();
    project.hatpin("install").ok();
    project
}

pub fn project_after_installing(versions: &[&str]) -> Project {
    let project = Project::new();
    for version in versions {
        project.pin_release(version);
        project.hatpin("install --no-cache").ok();
    }
    project
}

/// Pins 1.0.0, and also serves 2.0.0. Returns both digests.
pub fn project_with_two_versions() -> (Project, String, String) {
    let project = Project::new();
    project.pin_release("2.0.0");
    let old = release("demo", "1.0.0");
    project.write_manifest(project.publish("demo", "1.0.0", &old, "", &format!("size = {}", old.len())));
    (project, sha256(old), sha256(release("demo", "2.0.0")))
}

pub fn project_with_three_tools() -> Project {
    let project = Project::new();
    let publish = |name, keys| project.publish(name, "1.0.0", &release(name, "1.0.0"), keys, "");
    project.write_manifest(publish("alpha", "") + &publish("beta", "") + &publish("extra", "optional = true"));
    project
}

pub const BUILD_TARGETS: [&str; 3] = ["linux-x86_64", "linux-aarch64", "macos-aarch64"];

/// A build that differs from every other tool's and target's, and runs anywhere.
pub fn build_for(name: &str, target: &str) -> Vec<u8> {
    tar_gz(&[(name, 0o755, &script(name, "1.0.0")), ("target", 0o644, target.as_bytes())])
}

/// Serves version 1.0.0 of a tool for each of `BUILD_TARGETS`, and returns the tables that pin it.
pub fn publish_builds(project: &Project, name: &str, keys: &str) -> String {
    BUILD_TARGETS.iter().fold(tool(name, "1.0.0", keys), |tables, target| {
        let bytes = build_for(name, target);
        project.server.put(&format!("/{name}-1.0.0-{target}"), bytes.clone());
        tables + &artifact(name, target, &project.server.url(&format!("/{name}-{{version}}-{target}")), &bytes, "")
    })
}

/// A project that pins `alpha` and `beta` for each of `BUILD_TARGETS`.
pub fn project_with_two_tools() -> Project {
    let project = Project::new();
    project.write_manifest(publish_builds(&project, "alpha", "") + &publish_builds(&project, "beta", ""));
    project
}

/// Another machine, with the same pins and nothing else.
pub fn peer_of(project: &Project) -> Project {
    let peer = Project::new();
    peer.write_manifest(project.manifest());
    peer
}

/// A project whose server speaks TLS, with its CA's certificate in `ca.pem`.
pub fn project_with_private_ca() -> Project {
    let mut project = Project::new();
    let (server, authority) = Server::start_tls();
    project.server = server;
    project.write("ca.pem", authority);
    project
}

/// Serves the hatpin under test as a release would, and returns its URL and digest.
pub fn publish_hatpin(project: &Project) -> (String, String) {
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-musl" };
    let bytes = fs::read(HATPIN).unwrap();
    let digest = sha256(&bytes);
    project.server.put(&format!("/hatpin-{HOST_ARCH}-{system}"), bytes);
    (project.server.url("/hatpin-{target}"), digest)
}

/// The sorted digests of `build_for` each of these tools and targets.
pub fn build_digests(names: &[&str], targets: &[&str]) -> Vec<String> {
    let mut all: Vec<_> =
        names.iter().flat_map(|name| targets.iter().map(|target| sha256(build_for(name, target)))).collect();
    all.sort();
    all
}

/// `demo` 1.0.0 from a URL and from npm, with 2.0.0 on npm.
pub fn project_with_two_sources(url: Option<&str>) -> Project {
    let project = Project::new();
    let url = url.map_or_else(|| project.server.url("/demo-{version}"), str::to_owned);
    let alternatives = artifact("demo", "any", &url, b"1", "") + &artifact("demo", "any", "demo@{version}", b"2", "");
    project.write_manifest(tool("demo", "1.0.0", "") + &alternatives);
    let version = npm_version(&project, "demo", "2.0.0", &npm_tarball("2.0.0"), json!({}));
    serve_npm_versions(&project, "demo", "2.0.0", &[version]);
    project
}
