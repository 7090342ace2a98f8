//! What `update` checks before it writes, and that it writes all of a tool or nothing.

use serde_json::json;

use crate::support::*;

const VERSION_PROBE: &str = r#"probes = [{ args = ["--version"], expect = "{version}" }]"#;

fn foreign(version: &str, arch: &str) -> Vec<u8> {
    tar_gz(&[("demo", 0o755, &elf(arch)), ("VERSION", 0o644, version.as_bytes())])
}

/// `demo` 1.0.0 for any machine and for another CPU, with a good 2.0.0 on the server.
fn two_targets() -> Project {
    let project = Project::new();
    let other = project.server.url("/other-{version}");
    let tables = project.publish("demo", "1.0.0", &release("demo", "1.0.0"), VERSION_PROBE, "size = 1");
    let target = format!("linux-{OTHER_ARCH}");
    project.write_manifest(tables + &artifact("demo", &target, &other, &foreign("1.0.0", OTHER_ARCH), ""));
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    project.server.put("/other-2.0.0", foreign("2.0.0", OTHER_ARCH));
    project
}

#[test]
fn moves_every_target_and_keeps_only_this_machines_download() {
    let project = two_targets();
    let tmp = project.write("tmp/.keep", "").with_file_name("");
    let run = project.hatpin("update demo@v2.0.0").env("TMPDIR", tmp).ok();
    run.says("updated demo 2.0.0 (was 1.0.0)").says("no published digest").never_says("not probed");

    let new = release("demo", "2.0.0");
    assert_eq!(artifact_values(&project, "demo", "sha256"), [sha256(&new), sha256(foreign("2.0.0", OTHER_ARCH))]);
    assert_eq!(manifest_json(&project)["tools"]["demo"]["artifacts"][0]["size"], new.len());
    assert_eq!((project.names_in("cache/sha256"), project.names_in("tmp")), (vec![sha256(new)], vec![".keep".into()]));
    project.hatpin("install --offline").ok();
    assert_eq!(project.version_of("demo"), "demo 2.0.0");
}

#[test]
fn one_bad_build_stops_the_whole_tool() {
    let cases = [
        ("/other-2.0.0", foreign("2.0.0", HOST_ARCH), 6, "is built for linux on"),
        ("/other-2.0.0", tar_gz(&[("renamed", 0o755, &elf(OTHER_ARCH))]), 2, "candidates: renamed"),
        ("/other-2.0.0", b"Not Found".to_vec(), 6, "neither an executable nor a script"),
        ("/other-2.0.0", b"<!doctype html><title>Sign in</title>".to_vec(), 5, "HTML page"),
        ("/demo-2.0.0", release("demo", "1.0.0"), 6, "did not print \"2.0.0\""),
    ];
    for (path, bytes, code, text) in cases {
        let project = two_targets();
        project.server.put(path, bytes);
        assert_refused(&project, project.hatpin("update demo@2.0.0"), code, text);
    }
}

#[test]
fn a_target_that_is_gone_is_named_and_dropped_only_on_request() {
    let project = two_targets();
    project.server.handle("/other-2.0.0", |_| Reply::status(404));
    assert_refused(&project, project.hatpin("update demo@2.0.0"), 2, &format!("linux-{OTHER_ARCH}: "))
        .says("--drop-missing");
    assert_refused(&project, project.hatpin("update demo@9.9.9 --drop-missing"), 2, "no artifact of 9.9.9");

    let report = project.hatpin("update demo@2.0.0 --drop-missing --json").ok().json();
    assert_eq!(report["tools"][0]["dropped"][0]["target"], format!("linux-{OTHER_ARCH}"));
    assert_eq!(artifact_values(&project, "demo", "target"), ["any"]);
}

#[test]
fn an_unreachable_alternative_never_keeps_its_old_digest() {
    let project =
        project_with_two_sources(Some("https://github.com/acme/demo/releases/download/v{version}/demo.tar.gz"));
    assert_refused(&project, project.hatpin("update --drop-missing"), 5, "--source npm --drop-missing")
        .says("asking npm:demo");
    assert_refused(&project, project.hatpin("update --source npm"), 2, "is ruled out by --source");

    project.hatpin("update --source npm --drop-missing").ok().says("matches npm-integrity").says("dropped");
    assert_eq!(artifact_values(&project, "demo", "sha256"), [sha256(npm_tarball("2.0.0"))]);
}

#[test]
fn alternatives_must_hold_the_same_executables() {
    let project = project_with_two_sources(None);
    project.server.put("/demo-2.0.0", release("demo", "2.0.0 and more"));
    assert_refused(&project, project.hatpin("update"), 4, "do not hold the same executables");

    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    project.hatpin("update").ok();
    assert_eq!(
        artifact_values(&project, "demo", "sha256"),
        [sha256(release("demo", "2.0.0")), sha256(npm_tarball("2.0.0"))]
    );
}

#[test]
fn changed_bytes_under_the_pinned_version_need_refresh() {
    let project = Project::with_demo();
    project.hatpin("install").ok();
    let (old, new) = (release("demo", "1.0.0"), release("demo", "1.0.0 again"));
    project.server.put("/demo-1.0.0", new.clone());

    assert_refused(&project, project.hatpin("update demo@1.0.0"), 4, &sha256(&old)).says(&sha256(&new));
    assert_refused(&project, project.hatpin("update --refresh"), 2, "TOOL");
    project.hatpin("update --refresh demo --quiet").ok().says(&sha256(old)).says(&sha256(&new));
    assert_eq!(artifact_values(&project, "demo", "sha256"), [sha256(new)]);
}

#[test]
fn the_install_error_after_a_hand_edit_names_the_cure() {
    let project = two_targets();
    project.write_manifest(project.manifest().replace("\"1.0.0\"", "\"2.0.0\""));
    let error = project.hatpin("install").fails(4, "hatpin update").stderr;
    let cure = error.split('`').find_map(|quoted| quoted.strip_prefix("hatpin ")).unwrap();

    project.hatpin(cure).ok();
    project.hatpin("install").ok();
    assert_eq!(project.version_of("demo"), "demo 2.0.0");
}

#[test]
fn old_bytes_under_a_new_version_are_pointed_out() {
    let project = Project::with_demo();
    project.server.put("/demo-2.0.0", release("demo", "1.0.0"));
    project.hatpin("update demo@2.0.0 --quiet").ok().says("has the very bytes of 1.0.0");
}

#[test]
fn a_source_without_the_placeholder_cannot_move() {
    let project = Project::with_demo();
    project.write_manifest(project.manifest().replace("{version}", "1.0.0"));
    assert_refused(&project, project.hatpin("update demo@2.0.0"), 2, "has no `{version}`");
}

#[test]
fn one_tools_failure_does_not_stop_the_next() {
    let project = two_targets();
    project.write_manifest(project.publish("broken", "1.0.0", b"", "", "") + &project.manifest());
    let report = project.hatpin("update demo@2.0.0,broken@2.0.0 --json").run().exits(2).json();
    assert_eq!([&report["tools"][0]["status"], &report["tools"][1]["status"]], ["failed", "updated"]);
    assert_eq!(
        (pinned_version(&project).as_str(), &manifest_json(&project)["tools"]["broken"]["version"]),
        ("2.0.0", &json!("1.0.0"))
    );
}

#[test]
fn what_was_copied_from_a_package_follows_it_and_what_was_typed_stays() {
    let project = Project::new();
    let publish = |version, fields| npm_version(&project, "demo", version, &npm_tarball(version), fields);
    let old = publish("1.0.0", json!({ "license": "MIT", "description": "Old", "homepage": "https://old.example" }));
    serve_npm_versions(
        &project,
        "demo",
        "2.0.0",
        &[old, publish("2.0.0", json!({ "license": "BUSL-1.1", "description": "New" }))],
    );
    let pin = |keys| {
        project.write_manifest(tool("demo", "1.0.0", keys) + &artifact("demo", "any", "demo@{version}", b"", ""))
    };

    pin("license = 'MIT' # Checked.\ndescription = 'Ours'\nhomepage = 'https://old.example'");
    project.hatpin("update").ok().says("the licence of 2.0.0 is BUSL-1.1, in place of MIT");
    assert!(project.manifest().contains("license = \"BUSL-1.1\" # Checked.\ndescription = 'Ours'\n[[tools"));
    project.hatpin("sbom").ok().says("BUSL-1.1");

    pin("license = 'Approved'");
    project.hatpin("update").ok().says("BUSL-1.1, but the manifest still says Approved");
}

#[test]
fn update_warns_of_what_check_would_now_find() {
    let project = Project::new();
    let build = |target, path: &str| {
        project.server.put(&format!("{path}-2.0.0"), release("demo", "2.0.0"));
        artifact("demo", target, &project.server.url(&format!("{path}-{{version}}")), path.as_bytes(), "")
    };
    project.write_manifest(
        tool("demo", "1.0.0", "") + &build("linux-x86_64", "/new") + &build("linux-x86_64-baseline", "/old"),
    );
    project.hatpin("update demo@2.0.0").ok().says("have one digest, but different sources").never_says("plain http");
}

#[test]
fn many_quick_updates_are_all_saved() {
    let project = Project::new();
    let names = Vec::from_iter((0..40).map(|number| format!("t{number}")));
    let publish = |version| {
        names
            .iter()
            .map(|name| project.publish(name, version, &script(name, version), "probes = []", ""))
            .collect::<String>()
    };
    let new = publish("2");
    project.write_manifest(publish("1"));
    project.hatpin("update").args(names.iter().map(|name| format!("{name}@2"))).ok();
    assert_eq!(project.manifest(), new);
}

#[test]
fn builds_outside_the_manifests_targets_come_with_advice_on_dropping_them() {
    let project = Project::new();
    project.write_manifest(publish_builds(&project, "demo", ""));
    set_format_2(&project, "targets = ['linux-x86_64-gnu']");
    for target in BUILD_TARGETS {
        project.server.put(&format!("/demo-2.0.0-{target}"), [build_for("demo", target), gzip(b"")].concat());
    }
    project.hatpin("update demo@2.0.0").ok().says("`targets`").says("macos-aarch64");
}

#[test]
fn a_linked_manifests_lock_is_written_beside_the_real_file() {
    let project = Project::new();
    std::os::unix::fs::symlink(project.write("policy/pins.toml", "format = 2\n"), project.path("work/pins.toml"))
        .unwrap();
    project.hatpin("add hermes").ok();
    assert_eq!(project.names_in("work"), ["pins.toml"]);
    project.hatpin("check").in_dir(project.path("policy")).ok();
    project.hatpin("remove hermes").ok();
    assert_eq!(project.names_in("policy"), ["pins.toml"]);
}
