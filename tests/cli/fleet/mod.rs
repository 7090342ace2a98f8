//! Container builds, CI caches and fleets: warm once, install anywhere, get the same bytes.

mod action;
mod bootstrap;
mod cache_key;
pub mod daemons;
mod help;
mod images;
mod manual;
mod prune;
mod registry;
mod reproducible;
mod sbom;
mod staging;
mod static_cache;
mod unpacked;
mod warming;

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::*;

const TARGETS: [&str; 3] = ["linux-x86_64", "linux-aarch64", "macos-aarch64"];

fn in_repository(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A build that differs from every other tool's and target's, and runs anywhere.
fn build(name: &str, target: &str) -> Vec<u8> {
    tar_gz(&[(name, 0o755, &script(name, "1.0.0")), ("target", 0o644, target.as_bytes())])
}

/// Serves version 1.0.0 of a tool for each of `TARGETS`, and returns the tables that pin it.
fn publish_builds(project: &Project, name: &str, keys: &str) -> String {
    TARGETS.iter().fold(tool(name, "1.0.0", keys), |tables, target| {
        let bytes = build(name, target);
        project.server.put(&format!("/{name}-1.0.0-{target}"), bytes.clone());
        tables + &artifact(name, target, &project.server.url(&format!("/{name}-{{version}}-{target}")), &bytes, "")
    })
}

/// A project that pins `alpha` and `beta` for each of `TARGETS`.
fn two_tools() -> Project {
    let project = Project::new();
    project.write_manifest(publish_builds(&project, "alpha", "") + &publish_builds(&project, "beta", ""));
    project
}

/// Another machine, with the same pins and nothing else.
fn peer_of(project: &Project) -> Project {
    let peer = Project::new();
    peer.write_manifest(project.manifest());
    peer
}

/// Runs `script` with the hatpin under test on PATH.
fn shell(project: &Project, script: &str) -> Call {
    let hatpin_dir = Path::new(HATPIN).parent().unwrap();
    let path = format!("{}:{}:/usr/bin:/bin", project.path("bin").display(), hatpin_dir.display());
    project.call("sh").args(["-ec", script]).env("PATH", path)
}

/// The fenced blocks of one language in a page of the manual. A new block fails here until a test runs it.
#[track_caller]
fn blocks<const N: usize>(page: &str, language: &str) -> [String; N] {
    let text = fs::read_to_string(in_repository(&format!("docs/{page}.md"))).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    let found: Vec<_> =
        fenced.filter_map(|block| block.strip_prefix(&format!("{language}\n"))).map(Into::into).collect();
    found.try_into().unwrap()
}

/// Starts 50 machines with empty caches at once. Each must install `two_tools` without asking the upstream.
#[track_caller]
fn cold_fleet_installs(project: &Project, shared_cache: &str) {
    let asked_before = project.server.paths();
    let start = |client| {
        let dir = project.path(&format!("clients/{client}"));
        let call = project.hatpin("install").env("HATPIN_SHARED_CACHE", shared_cache);
        call.env("HATPIN_BIN_DIR", dir.join("bin")).env("HATPIN_CACHE_DIR", dir.join("cache")).spawn()
    };
    for child in Vec::from_iter((0..50).map(start)) {
        Run::of(child).exits(0).never_says("warning");
    }
    assert_eq!(project.server.paths(), asked_before);

    project.hatpin("install --no-cache").ok();
    let from_upstream = snapshot(&project.path("bin"));
    for client in 0..50 {
        assert_eq!(snapshot(&project.path(&format!("clients/{client}/bin"))), from_upstream);
    }
}

/// Installs `two_tools` through a shared cache that is of no use, which must cost only a warning.
#[track_caller]
fn falls_back(project: &Project, shared_cache: &str) -> Run {
    let asked_before = project.server.paths().len();
    let peer = peer_of(project);
    let run = peer.hatpin("install --shared-cache").arg(shared_cache).ok().says("warning");
    assert_eq!(project.server.paths().len(), asked_before + 2);
    assert_eq!(peer.version_of("alpha"), "alpha 1.0.0");
    run
}
