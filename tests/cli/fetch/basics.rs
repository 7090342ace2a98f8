//! `fetch` fills the cache, and installs nothing.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn fetch_takes_the_targets_that_are_named_and_each_file_once() {
    let project = project_with_two_tools();
    project.hatpin("fetch beta --target linux/arm64 --target aarch64-apple-darwin").ok();
    assert_eq!(project.names_in("cache/sha256"), build_digests(&["beta"], &BUILD_TARGETS[1..]));

    let run = project.hatpin("fetch --target all").ok();
    run.says("fetched alpha 1.0.0 for macos-aarch64").says("cached beta 1.0.0 for macos-aarch64");
    assert_eq!(project.names_in("cache/sha256"), build_digests(&["alpha", "beta"], &BUILD_TARGETS));
    assert_eq!(project.server.paths().len(), 6);
}

#[test]
fn fetch_runs_and_installs_nothing() {
    let project = Project::new();
    project.pin("1.0.0", format!("#!/bin/sh\n: > '{}'\n", project.path("ran").display()).as_bytes(), "");

    let tool = &project.hatpin("fetch --json").ok().json()["tools"][0];
    assert_eq!((&tool["status"], &tool["probed"]), (&json!("fetched"), &json!(false)));
    assert!(!project.path("ran").exists() && project.names_in("bin").is_empty());

    project.hatpin("install --offline").ok();
    assert!(project.path("ran").exists());
}

#[test]
fn fetch_takes_optional_tools_only_when_asked() {
    let project = Project::new();
    project
        .write_manifest(publish_builds(&project, "alpha", "") + &publish_builds(&project, "beta", "optional = true"));
    project.hatpin("fetch --target all").ok();
    assert_eq!(project.names_in("cache/sha256"), build_digests(&["alpha"], &BUILD_TARGETS));
    project.hatpin("fetch --all --target all").ok();
    assert_eq!(project.names_in("cache/sha256"), build_digests(&["alpha", "beta"], &BUILD_TARGETS));
}

#[test]
fn fetch_keeps_no_wrong_bytes_and_goes_on_with_the_rest() {
    let project = project_with_two_tools();
    project.server.put("/alpha-1.0.0-linux-aarch64", "something else");
    project.hatpin("fetch --target linux/arm64").fails(4, &sha256("something else"));
    assert_eq!(project.names_in("cache/sha256"), build_digests(&["beta"], &["linux-aarch64"]));
}

#[test]
fn fetch_mends_a_corrupt_entry() {
    let project = Project::with_demo();
    project.hatpin("fetch").ok();
    let entry = project.write(&format!("cache/sha256/{}", sha256(release("demo", "1.0.0"))), "rot");

    project.hatpin("install --offline").fails(5, "corrupt");
    fs::write(&entry, "rot").unwrap();
    project.hatpin("fetch").ok().says("corrupt");
    assert_eq!(fs::read(entry).unwrap(), release("demo", "1.0.0"));
}

#[test]
fn fetch_fails_when_it_has_nowhere_to_keep_the_file() {
    let project = Project::with_demo();
    project.hatpin("fetch --no-cache").fails(2, "--cache-dir");
    project.write("work/file", "");
    project.hatpin("fetch --cache-dir file").fails(7, "file");
    assert_eq!(project.server.paths(), [""; 0]);
}

#[test]
fn fetch_names_the_target_that_has_no_pin() {
    project_with_two_tools().hatpin("fetch --target windows/amd64").fails(2, "windows-x86_64");
}
