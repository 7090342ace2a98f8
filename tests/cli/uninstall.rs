//! `uninstall` removes what hatpin installed, and nothing else.

use std::fs;

use crate::support::*;

#[test]
fn uninstall_removes_only_what_hatpin_put_there() {
    let project = project_after_installing(&["1.0.0", "2.0.0"]);
    project.write("bin/neighbour", "");
    fs::remove_file(project.path("work/pins.toml")).unwrap();
    assert_eq!(project.hatpin("uninstall demo --json").ok().json()["tools"][0]["status"], "removed");
    assert_eq!(project.names_in("bin"), ["neighbour"]);
    project.hatpin("uninstall neighbour").fails(7, "not installed");
}

#[test]
fn uninstall_loses_neither_a_replacement_nor_a_displaced_file() {
    let project = Project::with_demo();
    project.write("bin/demo", "original");
    project.hatpin("install --force").ok();
    fs::remove_file(project.path("bin/demo")).unwrap();
    project.write("bin/demo", "replacement");

    project.hatpin("uninstall demo").ok().says("leaving");
    let read = |path| fs::read_to_string(project.path(path)).unwrap();
    assert_eq!((read("bin/demo"), read("bin/demo.before-hatpin")), ("replacement".into(), "original".into()));
}

#[test]
fn a_tool_that_was_renamed_and_kept_its_command_leaves_nothing() {
    for order in [["demo", "renamed"], ["renamed", "demo"]] {
        let project = project_with_demo_installed();
        project.write_manifest(project.publish("renamed", "1", &release("demo", "1"), "bin = { demo = 'demo' }", ""));
        project.hatpin("install --force").ok();
        for tool in order {
            project.hatpin("uninstall").arg(tool).ok();
        }
        assert_eq!(project.names_in("bin"), [""; 0]);
    }
}
