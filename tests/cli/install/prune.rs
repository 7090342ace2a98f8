//! `install --prune`.

use std::fs;

use crate::support::*;

#[test]
fn it_leaves_exactly_the_pins_and_what_is_not_hatpins() {
    let project = project_with_three_tools();
    project.program("bin/beta", "echo mine");
    project.program("bin/other", "");
    project.hatpin("install --all --force").ok();

    let publish = |name, version, keys| project.publish(name, version, &release(name, version), keys, "");
    project.write_manifest(publish("alpha", "2", "") + &publish("extra", "1.0.0", "optional = true"));
    project.hatpin("install").ok().says("not in the manifest: beta").says("--prune");

    let before = directory_state(&project.path("bin"));
    project.hatpin("install --prune --dry-run").ok().says("would remove beta 1.0.0");
    assert_eq!(directory_state(&project.path("bin")), before);

    project.hatpin("install --prune").ok().says("removed beta 1.0.0").says("the previous version, 1.0.0");
    assert_eq!(project.names_in("bin/.hatpin"), ["alpha", "extra"]);
    assert_eq!(installed_versions(&project, "alpha"), ["2"]);
    assert_eq!((project.version_of("beta"), project.path("bin/other").exists()), ("mine".to_owned(), true));
    project.hatpin("rollback alpha").fails(7, "no previous version");
}

#[test]
fn the_result_equals_an_install_into_an_empty_directory() {
    let project = project_after_installing(&["1", "2"]);
    project.hatpin("install --prune").ok();
    project.hatpin("install --bin-dir ../fresh").ok();
    assert_eq!(directory_state(&project.path("bin")), directory_state(&project.path("fresh")));
}

#[test]
fn a_renamed_tool_takes_over_its_command() {
    let project = project_with_demo_installed();
    project.write_manifest(project.publish("renamed", "2", &release("demo", "2"), "bin = { demo = 'demo' }", ""));
    project.hatpin("install --prune").ok().never_says("warning");
    assert_eq!(
        (project.version_of("demo"), project.names_in("bin/.hatpin")),
        ("demo 2".to_owned(), vec!["renamed".into()])
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_running_version_is_spared_until_it_ends() {
    let project = Project::new();
    project.pin("1", b"#!/bin/sh\necho started\n[ \"$1\" = --help ] || cat\nexit 0\n", "");
    project.hatpin("install").ok();
    let running = project.call(project.path("bin/demo")).spawn_until_first_line();
    project.write_manifest("");
    project.hatpin("install --prune").ok().says("uses it");
    assert_eq!(
        (project.names_in("bin"), installed_versions(&project, "demo")),
        (vec![".hatpin".into()], vec!["1".into()])
    );
    Run::of(running).exits(0);
    project.hatpin("install --prune").ok();
    assert!(project.names_in("bin").is_empty());
}

#[test]
fn nothing_is_pruned_after_a_failure_or_without_a_manifest() {
    let project = project_with_demo_installed();
    project.write_manifest(project.publish("broken", "1", b"#!/bin/sh\nexit 1\n", "", ""));
    project.hatpin("install --prune").fails(6, "nothing was pruned");
    fs::remove_file(project.path("work/pins.toml")).unwrap();
    project.hatpin("install goose --prune").fails(2, "--prune needs a manifest");
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}
