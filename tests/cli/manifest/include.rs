//! The `include` key.

use std::{fs, os::unix::fs::symlink};

use crate::support::*;

fn pins(project: &Project, name: &str, version: &str) -> String {
    project.publish(name, version, &release(name, version), "", "")
}

fn including(paths: &str) -> String {
    format!("format = 2\ninclude = [{paths}]\n")
}

#[test]
fn a_manifest_takes_the_included_tools_that_it_does_not_define() {
    let project = Project::new();
    project.write("pins.toml", pins(&project, "demo", "1") + &pins(&project, "lint", "1"));
    project.write_manifest(including("'../pins.toml'") + &pins(&project, "demo", "2"));

    project.hatpin("install").ok();
    project.hatpin("verify").ok();
    assert_eq!([project.version_of("demo"), project.version_of("lint")], ["demo 2", "lint 1"]);
    assert_eq!(project.hatpin("run sh -c").arg("demo; lint").ok().stdout, "demo 2\nlint 1\n");

    let root = project.path("pins.toml").canonicalize().unwrap();
    assert_eq!(list_entry(&project, "lint")["manifest"].as_str(), root.to_str());
    project.hatpin("list").ok().says("FROM");
    for line in ["remove lint", "update lint"] {
        assert_refused(&project, project.hatpin(line), 2, &format!("it comes from {}", root.display()));
    }
}

#[test]
fn includes_that_disagree_are_an_error_unless_the_including_file_decides() {
    let project = Project::new();
    project.write("a.toml", pins(&project, "demo", "1"));
    project.write("same.toml", format!("# The same pin.\n{}", pins(&project, "demo", "1")));
    project.write("b.toml", pins(&project, "demo", "2"));

    project.write_manifest(including("'../a.toml', '../same.toml', '../a.toml'"));
    project.hatpin("run demo").ok().says("demo 1");
    project.write_manifest(including("'../a.toml', '../b.toml'"));
    project.hatpin("run demo").fails(2, "pin `demo` differently");
    project.write_manifest(project.manifest() + &pins(&project, "demo", "3"));
    project.hatpin("run demo").ok().says("demo 3");
}

#[test]
fn a_bad_include_is_shown_at_its_line() {
    let project = Project::new();
    project.write("loop.toml", including("'work/pins.toml'"));
    project.write("clash.toml", project.publish("other", "1", b"", "bin = { demo = 'demo' }", ""));
    for (paths, problem) in [
        ("'missing.toml'", "does not exist"),
        ("'..'", "does not exist"),
        ("'pins.toml'", "cycle"),
        ("'../loop.toml'", "cycle"),
        ("'../clash.toml'", "both have the command `demo`"),
    ] {
        project.write_manifest(including(paths) + &pins(&project, "demo", "1"));
        project.hatpin("install").fails(2, problem).says("include = [").says("help:");
    }
    project.write_manifest("include = ['../loop.toml']");
    project.hatpin("install").fails(2, "`include` is a key of format 2");
}

#[test]
#[ignore = "needs root"]
fn another_users_file_is_refused() {
    let project = Project::with_demo();
    write_as_nobody(&project, "theirs.toml", "");
    write_as_nobody(&project, "work/pins.local.toml", "");
    fs::create_dir(project.path("work/deep")).unwrap();
    project.hatpin("run demo").in_dir(project.path("work/deep")).fails(2, "belongs to another user");
    project.write_manifest(including("'../theirs.toml'"));
    project.hatpin("install").fails(2, "belongs to another user");
}

#[test]
fn a_lock_lies_beside_the_real_file_and_a_runtime_may_come_from_any_file() {
    let project = project_with_node_tool();
    project.write_manifest(format!("format = 2\nruntime = 'pinned'\n{}", project.manifest()));
    fs::create_dir(project.path("links")).unwrap();
    symlink("../work/pins.toml", project.path("links/tools.toml")).unwrap();
    let node = project.publish("node", "22.0.0", &script("node", "22.0.0"), "optional = true", "");
    project.write("service/pins.toml", including("'../links/tools.toml'") + &node);
    assert_eq!(project.hatpin("run demo").in_dir(project.path("service")).ok().stdout, "node 22.0.0\n");
}
