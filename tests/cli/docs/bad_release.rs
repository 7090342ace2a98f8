//! Follows `docs/guides/bad-release.md` from a withdrawn release to a machine, a cache and an image without it.
#![cfg(target_os = "linux")]

use std::fs;

use serde_json::json;

use crate::support::*;

const PAGE: &str = "guides/bad-release";

/// Publishes `demo` 1.0.0 and 1.1.0 on npm, the second with these further fields.
fn publish_demo(project: &Project, fields_of_newer: serde_json::Value) {
    let older = npm_version(project, "demo", "1.0.0", &npm_tarball("1.0.0"), json!({}));
    let newer = npm_version(project, "demo", "1.1.0", &npm_tarball("1.1.0"), fields_of_newer);
    serve_npm_versions(project, "demo", "1.1.0", &[older, newer]);
}

#[test]
fn the_guide_leaves_nothing_of_the_bad_version() {
    let project = Project::new();
    publish_demo(&project, json!({}));
    let pin = tool("demo", "1.0.0", r#"probes = [{ args = ["--version"], expect = "{version}" }]"#)
        + &artifact("demo", "any", "demo@{version}", &npm_tarball("1.0.0"), "");
    let manifest = project.write("home/shop/pins.toml", format!("format = 2\n\n{pin}"));

    let mut terminal = Terminal::open(&project, PAGE);
    terminal.script("hatpin install; hatpin update; hatpin fetch --unpack; hatpin install; hatpin image --to image");
    let old_key = terminal.script("hatpin cache key");
    assert_eq!(terminal.script("demo"), "demo 1.1.0\n");

    publish_demo(&project, json!({ "deprecated": "This release was compromised." }));
    terminal.replay("confirm");
    terminal.replay("find");

    let with_deny = fs::read_to_string(&manifest).unwrap().replace("format = 2\n", &snippet(PAGE, "deny"));
    fs::write(&manifest, with_deny).unwrap();
    terminal.replay("move");
    terminal.replay("clean");
    terminal.replay("refused");
    let bad_digest = sha256(npm_tarball("1.1.0"));
    let with_override = terminal.script(&format!("! HR_DEMO_SHA256={bad_digest} hatpin run demo@1.1.0"));
    assert!(with_override.contains("demo 1.1.0 is denied"), "{with_override}");
    assert_ne!(terminal.script("hatpin cache key"), old_key);
    terminal.replay("image");

    assert_eq!(terminal.script("demo; hatpin run demo"), "demo 1.0.0\ndemo 1.0.0\n");
    for (path, facts) in directory_state(&project.path("home")) {
        assert!(!path.to_str().unwrap().contains("1.1.0") && !facts.contains(&bad_digest), "{}", path.display());
    }
    let layout = image::Layout(project.path("home/shop/image"));
    let files: Vec<_> = layout.tars(&layout.top()).iter().flat_map(|tar| image::tar_listing(tar)).collect();
    assert!(files.iter().any(|file| file.contains("1.0.0")) && !files.iter().any(|file| file.contains("1.1.0")));
}

#[test]
fn one_policy_file_serves_another_repository() {
    let project = Project::new();
    project.write("home/shop/policy/pins.toml", snippet(PAGE, "deny"));
    let pin = project.publish("demo", "1.1.0", &release("demo", "1.1.0"), "", "");
    project.write("home/shop/pins.toml", snippet(PAGE, "include-policy") + &pin);
    project.hatpin("install").in_dir(project.path("home/shop")).fails(3, "demo 1.1.0 is denied");
}
