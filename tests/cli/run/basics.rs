//! `run` downloads what a command needs into the tool cache, and then becomes the command.

use std::{fs, os::unix::process::ExitStatusExt};

use crate::support::*;

#[test]
fn a_pinned_command_gets_its_own_tool_and_any_other_gets_all() {
    let project = project_with_three_tools();
    assert_eq!(project.hatpin("run extra").ok().stdout, "extra 1.0.0\n");
    assert_eq!(project.server.paths(), ["/extra-1.0.0"]);
    let run = project.hatpin("run sh -c").arg("alpha; beta; command -v extra || true").ok();
    assert_eq!(run.stdout, "alpha 1.0.0\nbeta 1.0.0\n");
    assert_eq!(project.hatpin("run alpha").ok().stderr, "");
    assert!(project.names_in("bin").is_empty());
    project.hatpin("run nowhere").fails(127, "cannot run `nowhere`");
    project.hatpin("run --no-cache alpha").fails(2, "needs a cache");
}

#[test]
fn it_becomes_the_command() {
    let project = Project::new();
    project.pin(
        "1.0.0",
        b"#!/bin/sh\n[ $1 = kill ] && kill -TERM $$\nprintf '[%s]' $$ \"$@\" \"$(cat)\"; exit 42\n",
        "probes = []",
    );
    let mut call = project.hatpin("run demo --json -- -h --offline").args(["", "a b"]).env("HATPIN_JSON", "1");
    call.0.stdin(fs::File::open(project.write("input", "typed")).unwrap());
    let child = call.spawn();
    let expected = format!("[{}][--json][--][-h][--offline][][a b][typed]", child.id());
    assert_eq!(Run::of(child).exits(42).stdout, expected);
    assert_eq!(project.hatpin("run -- demo kill").spawn().wait().unwrap().signal(), Some(15));
}

#[test]
fn a_failure_runs_nothing_and_leaves_stdout_alone() {
    let project = Project::new();
    project.pin("1.0.0", b"#!/bin/sh\nexit 1\n", "");
    assert_eq!(project.hatpin("run --json echo ran").fails(6, "the probe").stdout, "");
    assert_eq!(project.hatpin("env").fails(6, "the probe").stdout.lines().last(), Some("false"));
    assert!(project.names_in("cache/tools").is_empty());
}

#[test]
fn another_version_is_an_override() {
    let project = Project::with_demo();
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    project.hatpin("run demo@2.0.0").fails(3, "HR_DEMO_SHA256 is not set");
    project.hatpin("run demo@").fails(3, "not an exact version");
    assert!(project.server.paths().is_empty());
    let with_digest = |line| project.hatpin(line).env("HR_DEMO_SHA256", sha256(release("demo", "2.0.0")));
    assert_eq!(with_digest("run demo@2.0.0").ok().stdout, "demo 2.0.0\n");
    assert_eq!(with_digest("run sh -c demo").env("HR_DEMO_VERSION", "2.0.0").ok().stdout, "demo 2.0.0\n");
    assert_eq!(project.hatpin("run demo@1.0.0").ok().stdout, "demo 1.0.0\n");
}

#[test]
fn projects_share_one_tree_whose_drift_is_repaired() {
    let project = Project::with_demo();
    project.server.script("/demo-1.0.0", [Reply::Trickle(10, std::time::Duration::from_millis(30))]);
    for child in Vec::from_iter((0..16).map(|_| project.hatpin("run demo").spawn())) {
        assert_eq!(Run::of(child).exits(0).stdout, "demo 1.0.0\n");
    }
    project.write("other/pins.toml", format!("# Another project.\n{}", project.manifest()));
    assert_eq!(shell_in(&project, "sh", "other", "hatpin run demo").ok().stderr, "");
    project.hatpin("install").ok();
    assert_eq!((project.server.paths().len(), project.cache_entries("demo").len()), (1, 1));

    project.hatpin("uninstall demo").ok();
    fs::write(project.cached("demo", "tree/demo"), script("demo", "tampered")).unwrap();
    assert_eq!(project.hatpin("run demo").ok().says("repaired").stdout, "demo 1.0.0\n");
}
