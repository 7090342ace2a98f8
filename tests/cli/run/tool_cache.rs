//! The rules of the tool cache: what an entry is, when it is replaced, and when it may be removed.

use std::fs;

use crate::support::*;

/// With the argument `wait`, prints a line, waits for its input to end, and then reads a file of its own.
const WAITS: &str = r#"#!/bin/sh
here=$(dirname "$(readlink -f "$0")")
case $1 in
  log) echo entry >>"$here/log" ;;
  bytecode) mkdir -p "$here/__pycache__"; echo >"$here/__pycache__/a.pyc" ;;
esac
[ "$1" = wait ] || [ "$2" = wait ] || exec echo demo
echo started; cat >/dev/null; cat "$here/data"
"#;

fn waiting_project() -> Project {
    let project = Project::new();
    project.pin("1.0.0", &tar(&[("demo", 0o755, WAITS.as_bytes()), ("data", 0o644, b"intact")]), "");
    project
}

#[test]
fn an_entry_in_use_survives_a_repair_an_install_and_a_prune() {
    let project = waiting_project();
    let running = project.hatpin("run --cache-dir ../cache demo log wait").spawn_until_first_line();
    let first = project.cached("demo", "");

    for line in ["run demo", "run demo", "install", "uninstall demo"] {
        project.hatpin(line).ok();
    }
    assert_eq!(project.cache_entries("demo").len(), 2);
    project.hatpin("cache prune --max-size 0").ok().says("uses it");
    assert_eq!(project.cached("demo", ""), first);
    assert!(first.join("tree/log").exists());
    assert_eq!(Run::of(running).exits(0).stdout, "intact");

    project.hatpin("cache prune --max-size 0").ok().says("kept 0 B");
}

#[test]
fn a_tool_that_writes_among_its_files_is_not_copied_at_each_start() {
    for (writes, copies) in [("bytecode", 1), ("log", 2)] {
        let project = waiting_project();
        let running = project.hatpin(&format!("run demo {writes} wait")).spawn_until_first_line();
        fs::remove_dir_all(project.path("cache/sha256")).unwrap();
        for _ in 0..5 {
            project.hatpin(&format!("run --offline demo {writes}")).ok();
        }
        assert_eq!(project.cache_entries("demo").len(), copies, "{writes}");
        Run::of(running).exits(0);
    }
}

#[test]
fn install_and_uninstall_leave_an_entry_as_it_is() {
    let project = Project::with_demo();
    project.hatpin("run demo").ok();
    let entry = project.cached("demo", "");
    let before = directory_state(&entry);
    for line in ["install", "install --force", "uninstall demo", "fetch --unpack", "verify --cached --probe"] {
        project.hatpin(line).ok();
    }
    assert_eq!(directory_state(&entry), before);
}

#[test]
fn an_entry_is_probed_until_its_probes_pass_and_again_when_they_change() {
    let project = Project::new();
    let demo = b"#!/bin/sh\n[ \"$1\" != bad ]\n";
    project.pin("1.0.0", demo, "probes = [{ args = ['bad'] }]");
    for line in ["run demo", "run demo"] {
        project.hatpin(line).fails(6, "the probe");
        project.hatpin("fetch --unpack").ok();
    }
    project.pin("1.0.0", demo, "");
    project.hatpin("run demo").ok();
    project.pin("1.0.0", demo, "probes = [{ args = ['bad'] }]");
    project.hatpin("run demo").fails(6, "the probe");
    assert_eq!(project.cache_entries("demo").len(), 1);
}

#[test]
fn a_planted_program_never_comes_onto_path() {
    let project = Project::with_demo();
    let path = project.hatpin("run printenv PATH").ok().stdout;
    let shims = path.split(':').next().unwrap();
    for dir in [project.cached("demo", ""), project.cached("demo", "bin"), project.cached("demo", "tree"), shims.into()]
    {
        project.program(dir.join("uname").to_str().unwrap(), "echo planted");
    }
    project.hatpin("run uname").ok().never_says("planted\n");
    assert_eq!(project.hatpin("run sh -c uname").ok().stdout, project.call("uname").ok().stdout);
}

#[test]
fn the_same_pin_in_the_bin_directory_needs_no_second_copy() {
    let project = Project::with_demo();
    project.hatpin("install --no-cache").ok();
    assert_eq!(project.hatpin("run --offline sh -c demo").ok().stdout, "demo 1.0.0\n");
    assert_eq!(project.hatpin("run --no-cache demo").ok().stdout, "demo 1.0.0\n");
    project.hatpin("verify --cached").ok();
    assert!(project.cache_entries("demo").is_empty());

    fs::write(project.installed("demo", "demo"), script("demo", "edited")).unwrap();
    assert_eq!(project.hatpin("run demo").ok().stdout, "demo 1.0.0\n");
}

#[test]
fn list_and_verify_know_what_run_has_ready() {
    let project = Project::with_demo();
    assert_eq!(list_entry(&project, "demo")["cached"], false);
    project.hatpin("verify --cached").fails(1, "not in the tool cache");

    project.hatpin("run demo").ok();
    assert_eq!(list_entry(&project, "demo")["cached"], true);
    project.hatpin("list").ok().says("cached").never_says("missing");
    project.hatpin("verify").fails(1, "`hatpin run` has it ready");
    project.hatpin("verify --cached").ok().says("verified demo 1.0.0");

    edit_keeping_size_and_time(&project.cached("demo", "tree/share/data"));
    project.hatpin("verify --cached").fails(1, "share/data");
    project.hatpin("run demo").ok().says("repaired");
    project.hatpin("verify --cached").ok();
}

#[test]
fn two_projects_that_pin_different_runtimes_get_an_entry_each() {
    let project = project_with_node_tool();
    let tool_tables = project.manifest();
    for _round in 0..2 {
        for version in ["20.0.0", "22.0.0"] {
            let node = project.publish("node", version, &script("node", version), "optional = true", "");
            project.write_manifest(format!("format = 2\nruntime = 'pinned'\n{tool_tables}{node}"));
            assert_eq!(project.hatpin("run demo").ok().stdout, format!("node {version}\n"));
        }
    }
    assert_eq!(project.cache_entries("demo").len(), 2);
}

#[test]
#[ignore = "needs root"]
fn a_cache_that_is_mounted_noexec_is_named_as_the_cause() {
    let project = Project::with_demo();
    let script = r#"mkdir ../cache; mount -t tmpfs -o noexec none ../cache; "$0" run demo"#;
    project.call("unshare").args(["--mount", "sh", "-ec", script, HATPIN]).fails(126, "mounted noexec");
}

#[test]
#[ignore = "needs root"]
fn run_works_where_nothing_is_writable() {
    let project = project_with_three_tools();
    project.hatpin("fetch --unpack").ok();
    let script = r#"mount --bind -o ro .. ..; cd "$PWD"; "$0" run sh -c 'alpha; beta'; "$0" run alpha"#;
    let run = project.call("unshare").args(["--mount", "sh", "-ec", script, HATPIN]).ok().never_says("warning");
    assert_eq!(run.stdout, "alpha 1.0.0\nbeta 1.0.0\nalpha 1.0.0\n");
}
