//! Choosing the bin directory, and living beside other files in it and on PATH.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use crate::support::*;

fn foreign(project: &Project, path: &str) -> PathBuf {
    let path = project.write(path, script("foreign", "0.1"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

fn with_path(project: &Project, line: &str, dirs: &[&str]) -> Call {
    let path = std::env::join_paths(dirs.iter().map(|dir| project.path(dir))).unwrap();
    project.hatpin(line).without("HATPIN_BIN_DIR").env("PATH", path)
}

#[test]
fn takes_the_first_directory_on_path_that_is_meant_for_programs() {
    let project = Project::with_demo();
    let dirs = ["absent", "open", "sbin", "shims", "node_modules/.bin", "venv/bin", "tools", "later"];
    dirs[1..].iter().for_each(|dir| fs::create_dir_all(project.path(dir)).unwrap());
    fs::set_permissions(project.path("open"), fs::Permissions::from_mode(0o777)).unwrap();
    project.write("venv/pyvenv.cfg", "");

    with_path(&project, "install", &dirs[..6]).fails(7, r#"export PATH="$HOME/.local/bin:$PATH""#);
    with_path(&project, "install", &dirs).ok();
    assert_eq!(project.names_in("tools"), [".hatpin", "demo"]);
    // From now on that directory wins, wherever it is on PATH.
    with_path(&project, "install", &["later", "tools"]).ok().says("current");
}

#[test]
fn names_an_older_copy_that_shadows_the_install() {
    let project = Project::with_demo();
    let older = foreign(&project, "old/demo");
    let install = |dirs| with_path(&project, "install --json --bin-dir ../bin", dirs).ok();

    let run = install(&["old", "bin"]);
    assert_eq!(run.json()["tools"][0]["shadowed"], true);
    assert!(run.stderr.contains(&format!("a shell finds {} first", older.display())), "{}", run.stderr);
    assert_eq!(install(&["bin", "old"]).json()["tools"][0]["shadowed"], false);
}

#[test]
fn a_foreign_file_needs_force_and_comes_back_on_uninstall() {
    let project = Project::with_demo();
    foreign(&project, "bin/demo");
    project.hatpin("install").fails(7, "--force");
    assert_eq!(project.version_of("demo"), "foreign 0.1");
    assert!(project.server.paths().is_empty());

    project.hatpin("install --force").ok();
    for version in ["2.0.0", "3.0.0"] {
        project.pin_release(version);
        project.hatpin("install").ok();
    }
    assert_eq!(project.version_of("demo"), "demo 3.0.0");
    project.hatpin("uninstall demo").ok();
    assert_eq!(project.version_of("demo"), "foreign 0.1");
    assert_eq!(project.names_in("bin"), ["demo"]);
}

#[test]
fn a_failed_forced_install_leaves_the_foreign_file() {
    let project = Project::new();
    project.pin("1.0.0", b"#!/bin/sh\nexit 1\n", "");
    foreign(&project, "bin/demo");
    project.hatpin("install --force").run().exits(6);
    assert_eq!(project.version_of("demo"), "foreign 0.1");
    assert_eq!(project.names_in("bin"), ["demo"]);
}

#[test]
fn an_install_needs_neither_its_place_nor_the_cache() {
    let project = Project::with_demo();
    project.hatpin("install").ok();
    fs::remove_dir_all(project.path("cache")).unwrap();
    fs::rename(project.path("bin"), project.path("moved")).unwrap();
    project.call(project.path("moved/demo")).ok().says("demo 1.0.0");
    project.hatpin("verify --bin-dir ../moved").ok();
}

#[test]
fn commands_come_and_go_with_the_version() {
    let project = Project::new();
    let archive = |version| {
        tar_gz(
            &["a", "b", "c"]
                .map(|name| (name, script(name, version)))
                .each_ref()
                .map(|(name, text)| (*name, 0o644, &text[..])),
        )
    };
    project.pin("1", &archive("1"), r#"bin = { a = "a", b = "b" }"#);
    project.hatpin("install").ok();
    project.pin("2", &archive("2"), r#"bin = { a = "a", c = "c" }"#);
    project.hatpin("install").ok();
    assert_eq!(project.names_in("bin"), [".hatpin", "a", "c"]);
    assert_eq!(project.version_of("c"), "c 2");
    project.hatpin("rollback demo").ok();
    assert_eq!(project.names_in("bin"), [".hatpin", "a", "b"]);
    assert_eq!(project.version_of("b"), "b 1");
}

fn with_commands(project: &Project, name: &str, version: &str, commands: &[&str]) -> String {
    let bin = Vec::from_iter(commands.iter().map(|command| format!("{command} = '{name}'"))).join(", ");
    project.publish(name, version, &release(name, version), &format!("bin = {{ {bin} }}"), "")
}

#[test]
fn one_install_moves_a_command_to_another_tool() {
    for jobs in ["1", "2"] {
        let project = Project::new();
        for (version, of_aa, of_bb, owner) in [
            ("1", &["aa", "x"][..], &["bb"][..], "aa"),
            ("2", &["aa"], &["bb", "x"], "bb"),
            ("3", &["aa", "x"], &["bb"], "aa"),
        ] {
            project.write_manifest(
                with_commands(&project, "aa", version, of_aa) + &with_commands(&project, "bb", version, of_bb),
            );
            project.hatpin("install --jobs").arg(jobs).ok();
            assert_eq!(project.version_of("x"), format!("{owner} {version}"));
            project.hatpin("verify").ok();
        }
    }
}

#[test]
fn of_two_manifests_that_want_one_command_at_once_one_is_in_the_way() {
    for _ in 0..10 {
        let project = Project::new();
        let start = |name| {
            let manifest = project.write(&format!("work/{name}.toml"), with_commands(&project, name, "1", &["x"]));
            project.hatpin("install --json --manifest").arg(manifest).spawn()
        };
        let mut runs = [start("aa"), start("bb")].map(Run::of);
        runs.sort_by_key(|run| run.code);
        assert_eq!((runs[0].code, &runs[1].json()["tools"][0]["error"]["code"]), (0, &"in-the-way".into()));
        assert!(project.version_of("x").starts_with(runs[0].json()["tools"][0]["name"].as_str().unwrap()));
    }
}
