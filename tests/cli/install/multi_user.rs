//! Bin directories and caches that several users share.

use std::{
    fs,
    os::unix::fs::{MetadataExt, chown},
};

use crate::support::*;

/// Opens the project to others, and runs a shell line as `user`, with hatpin as `$0`.
fn as_member(project: &Project, user: u32, line: &str) -> Call {
    project.call("sh").args(["-ec", r#"[ -e ../hatpin ] || cp "$0" ../hatpin; chmod 755 .."#, HATPIN]).ok();
    let identity = [&format!("--reuid={user}"), "--regid=4000", "--clear-groups", "sh", "-ec", line];
    project
        .call("setpriv")
        .args(identity)
        .arg(project.path("hatpin"))
        .env("PIP_INDEX_URL", project.server.url("/simple"))
}

fn give(project: &Project, dir: &str, user: u32) {
    fs::create_dir(project.path(dir)).unwrap();
    chown(project.path(dir), Some(user), Some(4000)).unwrap();
}

#[test]
#[ignore = "needs root"]
fn a_user_goes_on_after_root_has_installed() {
    let project = Project::new();
    give(&project, "bin", 4001);
    let install = || as_member(&project, 4001, r#""$0" install --no-cache"#);
    for version in ["1", "2", "3"] {
        project.pin_release(version);
        if version == "2" { project.hatpin("install") } else { install() }.ok().never_says("warning");
    }
    as_member(&project, 4001, r#""$0" rollback demo"#).fails(7, "belongs to root");
    assert_eq!(project.version_of("demo"), "demo 3");
    project.pin_release("4");
    install().ok().says("belongs to root");
    install().ok().says("current demo 4");
}

#[test]
#[ignore = "needs root"]
fn what_roots_killed_install_left_does_not_fail_a_user_who_has_nothing_to_do() {
    let project = Project::with_demo();
    give(&project, "bin", 4001);
    as_member(&project, 4001, r#""$0" install --no-cache"#).ok();

    let pinned = project.manifest();
    let stalling_probe = format!("#!/bin/sh\ntouch {}\nexec sleep 5\n", project.path("probing").display());
    project.pin("2.0.0", stalling_probe.as_bytes(), "");
    let mut install = project.hatpin("install").spawn();
    wait_until(|| project.path("probing").exists());
    install.kill().unwrap();
    install.wait().unwrap();

    project.write_manifest(pinned);
    as_member(&project, 4001, r#""$0" install --no-cache"#).ok().says("current demo 1.0.0");
}

#[test]
#[ignore = "needs root and Python"]
fn roots_bytecode_closes_no_directory() {
    let project = Project::new();
    give(&project, "bin", 4001);
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")]);
    as_member(&project, 4001, r#""$0" install --no-cache"#).ok();
    project.version_of("demo");
    as_member(&project, 4001, r#""$0" uninstall demo; "$0" install --no-cache"#)
        .ok()
        .says("__pycache__ belongs to root");
    as_member(&project, 4002, "demo --version").ok().says("demo 1.0");
    assert_eq!(project.path("bin/.hatpin/demo").metadata().unwrap().mode() & 0o777, 0o755);
}

#[test]
#[ignore = "needs root"]
fn members_of_a_group_share_a_cache_but_not_each_others_trees() {
    let project = Project::new();
    give(&project, "cache", 4001);
    project.call("chmod").args(["2775", "../cache"]).ok();
    for (user, version) in [(4001, "1"), (4002, "2"), (4001, "2")] {
        project.pin_release(version);
        as_member(&project, user, r#"umask 002; "$0" fetch; "$0" run demo"#).ok().never_says("warning");
    }
    assert_eq!((project.server.paths().len(), project.cache_entries("demo").len()), (2, 3));
}

#[test]
#[ignore = "needs root"]
fn a_user_goes_on_after_root_has_run_with_that_users_home() {
    let project = Project::with_demo();
    chown(project.path("home"), Some(4001), Some(4000)).unwrap();
    let as_user = |line| as_member(&project, 4001, line).without("HATPIN_CACHE_DIR");

    for version in ["1", "2"] {
        project.pin_release(version);
        project.hatpin("run sh -c demo").without("HATPIN_CACHE_DIR").ok();
        assert_eq!(as_user(r#""$0" run sh -c demo"#).ok().never_says("warning").stdout, format!("demo {version}\n"));
    }
    as_user(r#""$0" cache prune --max-size 0"#).ok().says("kept 0 B");
    as_user(r#""$0" run demo; "$0" trust; "$0" shims"#).ok().says("demo 2");
}

#[test]
#[ignore = "needs root"]
fn pruning_removes_what_it_may_and_reports_the_rest() {
    let project = Project::new();
    give(&project, "cache", 4001);
    project.call("chmod").args(["2775", "../cache"]).ok();
    for (user, version) in [(4001, "1"), (4002, "2")] {
        project.pin_release(version);
        as_member(&project, user, r#"umask 002; "$0" run demo"#).ok();
    }
    let report = as_member(&project, 4002, r#""$0" cache prune --max-size 0 --json"#).ok().json();
    assert_eq!(report["skipped"][0]["reason"], "because it belongs to another user");
    assert!(project.cached("demo", "").to_str().unwrap().contains("/1-"));
}
