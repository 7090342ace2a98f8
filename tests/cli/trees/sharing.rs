//! Bin directories and caches that are copied, or shared by tools and users.

use std::{
    fs,
    os::unix::fs::{MetadataExt, chown},
};

use crate::support::*;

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

#[test]
fn a_copy_that_lost_its_links_and_modes_is_repaired() {
    let followed = "cp -RL bin copy";
    let as_text = r#"cp -R bin copy; for link in $(find copy -type l); do to=$(readlink "$link"); rm "$link"; echo "$to" >"$link"; done"#;
    for copy in [followed, as_text] {
        let project = Project::with_demo();
        project.hatpin("install").ok();
        let story = format!("cd ..; {copy}; find copy -type f -exec chmod 644 {{}} +; rm -r bin; mv copy bin");
        project.call("sh").args(["-ec", &story]).ok();
        project.hatpin("verify").fails(1, "hatpin install");
        project.hatpin("install").ok().says("repaired");
        project.hatpin("verify").ok();
        assert_eq!((project.version_of("demo"), installed_versions(&project, "demo").len()), ("demo 1.0.0".into(), 1));
    }
}

#[test]
fn verifying_with_a_probe_that_writes_changes_nothing() {
    let project = Project::new();
    let program = b"#!/bin/sh\necho 1 >\"$(dirname \"$(readlink -f \"$0\")\")/state\"\n";
    project.pin("1.0.0", &tar(&[("demo", 0o755, program)]), "");
    project.hatpin("install").ok();
    let before = directory_state(&project.path("bin"));
    project.hatpin("verify --probe").ok().says("(probed)");
    assert_eq!(directory_state(&project.path("bin")), before);
}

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
    assert_eq!((project.server.paths().len(), project.names_in("cache/trees").len()), (2, 3));
}
