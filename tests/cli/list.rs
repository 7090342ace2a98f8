//! `list` shows each pin beside what is installed.

use crate::support::*;

#[test]
fn list_shows_each_pin_beside_what_is_installed() {
    let project = Project::with_demo();
    let row =
        || project.hatpin("list").ok().stdout.lines().nth(1).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(row(), "demo 1.0.0 - missing");
    project.hatpin("install").ok();
    assert_eq!(row(), "demo 1.0.0 1.0.0 current");
    std::fs::remove_file(project.installed("demo", "share/data")).unwrap();
    assert_eq!(row(), "demo 1.0.0 1.0.0 drifted");
    project.pin_release("2.0.0");
    assert_eq!(row(), "demo 2.0.0 1.0.0 other version");
    project.write_manifest("");
    project.hatpin("list").ok().says("not in this manifest: demo");
}

#[test]
fn a_tool_without_a_build_for_the_target_is_told_from_a_missing_one() {
    let project = project_with_two_tools();
    for (target, available) in [("linux/arm64", true), ("windows-x86_64", false)] {
        let report = project.hatpin("list --json --target").arg(target).ok().json();
        assert_eq!(report["tools"][0]["available"], available);
    }
}
