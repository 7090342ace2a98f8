//! Which manifest a command reads.

use std::fs;

use crate::support::*;

#[test]
fn the_nearest_manifest_is_used_and_the_catalog_only_for_named_tools() {
    let project = Project::with_demo();
    fs::rename(project.path("work/pins.toml"), project.path("pins.toml")).unwrap();
    project.hatpin("install").ok().says("demo 1.0.0");

    fs::remove_file(project.path("pins.toml")).unwrap();
    project.hatpin("install").fails(2, "no pins.toml");
    project.hatpin("install goose --dry-run").ok().says("using the built-in catalog").says("goose 1.50.0");
    project.hatpin("install gose").fails(2, "did you mean `goose`?");
    project.hatpin("install goose --manifest absent.toml").fails(2, "absent.toml");
}

#[test]
#[ignore = "needs root"]
fn a_strangers_manifest_above_the_working_directory_is_refused() {
    let project = Project::with_demo();
    std::os::unix::fs::chown(project.path("work/pins.toml"), Some(NOBODY), None).unwrap();
    project.hatpin("list").ok();
    fs::rename(project.path("work/pins.toml"), project.path("pins.toml")).unwrap();
    project.hatpin("list").fails(2, "belongs to another user");
    project.hatpin("list --manifest ../pins.toml").ok();
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the catalog has goose on npm only for Linux")]
fn the_catalog_can_be_asked_for_in_any_workspace() {
    let project = Project::new();
    project.write_manifest("not a manifest");
    project.write("work/.npmrc", format!("registry={}", project.server.url("/planted/")));
    project.hatpin("list goose --catalog").env("HATPIN_MANIFEST", "pins.toml").ok().says("aaif-goose/goose");
    project.write("home/.npmrc", format!("registry={}", project.server.url("/own/")));
    project.hatpin("run --catalog goose").without("npm_config_registry").run().exits(5);
    assert!(project.server.paths().iter().all(|path| path.starts_with("/own/")) && !project.server.paths().is_empty());
    project.hatpin("list --manifest pins.toml").env("HATPIN_CATALOG", "1").fails(2, "pins.toml:1");
    project.hatpin("list --catalog --manifest pins.toml").fails(2, "both choose");
    project.hatpin("remove goose --catalog").fails(2, "cannot be edited");
}
