//! `rollback` returns to the previous version.

use std::fs;

use crate::support::*;

#[test]
fn rollback_and_the_way_forward_need_no_network() {
    let project = project_after_installing(&["1.0.0", "2.0.0", "3.0.0"]);
    assert_eq!(project.names_in("bin/.hatpin/demo").len(), 3, "current and two versions");

    project.hatpin("rollback demo").ok().says("to demo 2.0.0");
    assert_eq!(project.version_of("demo"), "demo 2.0.0");
    project.hatpin("list").ok().says("other version");
    project.hatpin("install --offline").ok();
    assert_eq!(project.version_of("demo"), "demo 3.0.0");
    assert_eq!(project.server.paths().len(), 3);
}

#[test]
fn a_reinstall_keeps_the_previous_version() {
    let project = project_after_installing(&["1.0.0", "2.0.0"]);
    project.hatpin("install --force").ok();
    project.hatpin("rollback demo").ok();
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}

#[test]
fn rollback_refuses_what_is_absent_or_altered() {
    project_after_installing(&[]).hatpin("rollback demo").fails(7, "not installed");
    project_after_installing(&["1.0.0"]).hatpin("rollback demo").fails(7, "no previous version");
    let project = project_after_installing(&["1.0.0", "2.0.0"]);
    fs::write(project.installed("demo", "../previous/tree/demo"), script("demo", "6.6.6")).unwrap();
    project.hatpin("rollback demo").fails(7, "was altered");
    assert_eq!(project.version_of("demo"), "demo 2.0.0");
}
