//! `install --offline`, from a cache that was filled earlier or elsewhere.

use std::fs;

use serde_json::json;

use crate::support::*;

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
        Vec::from_iter(
            build_digests(&["alpha", "beta"], &BUILD_TARGETS).into_iter().filter(|digest| errors.contains(digest)),
        )
    };

    let run = project.hatpin("fetch --offline --target all").run().exits(5);
    assert_eq!(named_in(&run), build_digests(&["beta"], &BUILD_TARGETS[1..]));
    run.says("/beta-1.0.0-macos-aarch64").says("hatpin fetch");

    let run = project.hatpin("install --offline --bin-dir ../bin --target linux/arm64 --json").run().exits(5);
    assert_eq!(named_in(&run), build_digests(&["beta"], &["linux-aarch64"]));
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

#[test]
fn a_corrupt_cache_entry_is_dropped_and_fetched_again() {
    let project = project_with_demo_installed();
    let entry = format!("cache/sha256/{}", sha256(release("demo", "1.0.0")));
    project.write(&entry, release("demo", "6.6.6"));
    project.hatpin("install --force").ok().says("corrupt, and was dropped");
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
    assert!(fs::read(project.path(&entry)).unwrap() == release("demo", "1.0.0"));

    project.write(&entry, "");
    project.hatpin("install --force --offline").fails(5, "corrupt");
}
