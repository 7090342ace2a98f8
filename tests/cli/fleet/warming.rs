//! `fetch` on one machine, and `install --offline` on another.

use std::fs;

use serde_json::json;

use crate::support::*;

fn digests(names: &[&str], targets: &[&str]) -> Vec<String> {
    let mut all: Vec<_> =
        names.iter().flat_map(|name| targets.iter().map(|target| sha256(build_for(name, target)))).collect();
    all.sort();
    all
}

#[test]
fn fetch_takes_the_targets_that_are_named_and_each_file_once() {
    let project = project_with_two_tools();
    project.hatpin("fetch beta --target linux/arm64 --target aarch64-apple-darwin").ok();
    assert_eq!(project.names_in("cache/sha256"), digests(&["beta"], &BUILD_TARGETS[1..]));

    let run = project.hatpin("fetch --target all").ok();
    run.says("fetched alpha 1.0.0 for macos-aarch64").says("cached beta 1.0.0 for macos-aarch64");
    assert_eq!(project.names_in("cache/sha256"), digests(&["alpha", "beta"], &BUILD_TARGETS));
    assert_eq!(project.server.paths().len(), 6);
}

#[test]
fn fetch_runs_and_installs_nothing() {
    let project = Project::new();
    project.pin("1.0.0", format!("#!/bin/sh\n: > '{}'\n", project.path("ran").display()).as_bytes(), "");

    let tool = &project.hatpin("fetch --json").ok().json()["tools"][0];
    assert_eq!((&tool["status"], &tool["probed"]), (&json!("fetched"), &json!(false)));
    assert!(!project.path("ran").exists() && !project.path("bin").exists());

    project.hatpin("install --offline").ok();
    assert!(project.path("ran").exists());
}

#[test]
fn fetch_takes_optional_tools_only_when_asked() {
    let project = Project::new();
    project
        .write_manifest(publish_builds(&project, "alpha", "") + &publish_builds(&project, "beta", "optional = true"));
    project.hatpin("fetch --target all").ok();
    assert_eq!(project.names_in("cache/sha256"), digests(&["alpha"], &BUILD_TARGETS));
    project.hatpin("fetch --all --target all").ok();
    assert_eq!(project.names_in("cache/sha256"), digests(&["alpha", "beta"], &BUILD_TARGETS));
}

#[test]
fn fetch_keeps_no_wrong_bytes_and_goes_on_with_the_rest() {
    let project = project_with_two_tools();
    project.server.put("/alpha-1.0.0-linux-aarch64", "something else");
    project.hatpin("fetch --target linux/arm64").fails(4, &sha256("something else"));
    assert_eq!(project.names_in("cache/sha256"), digests(&["beta"], &["linux-aarch64"]));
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

#[test]
fn a_moved_cache_serves_offline_whatever_the_registry_is_called_there() {
    let project = Project::new();
    let bytes = release("demo", "1.0.0");
    project.server.put_package("@acme/demo", "1.0.0", bytes.clone());
    let sources = [format!("{DEAD}/demo"), "@acme/demo@{version}".to_owned()];
    project.write_manifest(
        tool("demo", "1.0.0", "")
            + &artifact("demo", "any", &sources[0], b"blocked", "")
            + &artifact("demo", "any", &sources[1], &bytes, ""),
    );
    project.hatpin("fetch").ok();

    let peer = peer_of(&project);
    fs::rename(project.path("cache"), peer.path("cache")).unwrap();
    peer.hatpin("install --offline").ok();
    assert_eq!(peer.version_of("demo"), "demo 1.0.0");
    assert_eq!((project.server.paths().len(), peer.server.paths().len()), (1, 0));
}

#[test]
fn an_override_crosses_the_gap_too() {
    let project = Project::with_demo();
    project.publish("demo", "2.0.0", &release("demo", "2.0.0"), "", "");
    let overridden = |line| {
        project.hatpin(line).env("HR_DEMO_VERSION", "2.0.0").env("HR_DEMO_SHA256", sha256(release("demo", "2.0.0")))
    };
    overridden("fetch").ok().says("(override)");
    overridden("install --offline").ok();
    assert_eq!(project.version_of("demo"), "demo 2.0.0");
}

#[test]
fn an_offline_miss_lists_exactly_what_is_absent() {
    let project = project_with_two_tools();
    project.hatpin("fetch alpha --target all").ok();
    project.hatpin("fetch beta --target linux/amd64").ok();
    let named_in = |run: &Run| {
        let errors = run.stderr.split_once("error").unwrap().1;
        Vec::from_iter(digests(&["alpha", "beta"], &BUILD_TARGETS).into_iter().filter(|digest| errors.contains(digest)))
    };

    let run = project.hatpin("fetch --offline --target all").run().exits(5);
    assert_eq!(named_in(&run), digests(&["beta"], &BUILD_TARGETS[1..]));
    run.says("/beta-1.0.0-macos-aarch64").says("hatpin fetch");

    let run = project.hatpin("install --offline --target linux/arm64 --json").run().exits(5);
    assert_eq!(named_in(&run), digests(&["beta"], &["linux-aarch64"]));
    let tools = &run.json()["tools"];
    assert_eq!((&tools[0]["status"], &tools[1]["error"]["code"]), (&json!("installed"), &json!("not-cached")));
    assert_eq!(project.server.paths().len(), 4);
}

#[test]
#[ignore = "needs root"]
fn a_cache_mounted_read_only_serves_offline() {
    let project = project_with_two_tools();
    project.hatpin("fetch").ok();
    let script = r#"unshare --mount sh -ec '
        mount --bind -o ro "$HATPIN_CACHE_DIR" "$HATPIN_CACHE_DIR"
        test ! -w "$HATPIN_CACHE_DIR"
        hatpin install --offline
        hatpin fetch --offline'"#;
    shell(&project, script).ok().never_says("warning");
    assert_eq!(project.version_of("beta"), "beta 1.0.0");
}
