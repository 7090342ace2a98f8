//! A manifest and its locks change as one.

use std::fs;

use serde_json::json;

use crate::support::{fault_injection::FaultInjector, *};

#[test]
#[ignore = "needs strace and root"]
fn after_a_kill_the_next_command_sees_both_changed_or_neither() {
    for line in ["remove demo", "update demo@2.0.0"] {
        let project = project_with_node_tool();
        project.write_manifest(project.manifest() + "probes = []");
        // npm is slow under strace, so a script gives its one answer.
        let newer = Tarball::demo("2.0.0", json!({}));
        let answer = json!({ "packages": { "": { "dependencies": { "demo": "2.0.0" } }, "node_modules/demo": newer.description } });
        serve_tarballs(&project.server, &[newer]);
        let path =
            format!("{}:/bin", project.program("npm/npm", &format!("echo '{answer}' >package-lock.json")).display());
        let files = || {
            project.hatpin("check").ok();
            let names = directory_state(&project.path("work"))
                .into_keys()
                .filter(|name| project.path("work").join(name).is_file());
            Vec::from_iter(names.map(|name| (fs::read(project.path("work").join(&name)).unwrap(), name)))
        };
        let (old, new) = (files(), std::cell::OnceCell::new());
        let kills = FaultInjector { project: &project, line, path }.tamper(
            "openat write rename unlink",
            || "signal=KILL",
            |_, what| {
                let now = files();
                assert!(
                    now == *new.get_or_init(|| now.clone()) || now == old,
                    "after {what}: {:?}",
                    project.names_in("work")
                );
            },
        );
        assert!(kills > 8 && new.get() != Some(&old), "{kills} kills");
    }
}

#[test]
fn a_lock_that_the_manifest_next_door_needs_stays() {
    let project = project_with_node_tool();
    project.write("work/other.toml", project.manifest());
    project.write("work/Cargo.toml", "[package]");
    project.hatpin("remove demo").ok();
    project.hatpin("check --manifest other.toml").ok().says("checked demo");
    project.hatpin("remove demo --manifest other.toml").ok();
    assert_eq!(project.names_in("work"), ["Cargo.toml", "other.toml", "pins.toml"]);
}

#[test]
fn many_quick_updates_are_all_saved() {
    let project = Project::new();
    let names = Vec::from_iter((0..40).map(|number| format!("t{number}")));
    let publish = |version| {
        names
            .iter()
            .map(|name| project.publish(name, version, &script(name, version), "probes = []", ""))
            .collect::<String>()
    };
    let new = publish("2");
    project.write_manifest(publish("1"));
    project.hatpin("update").args(names.iter().map(|name| format!("{name}@2"))).ok();
    assert_eq!(project.manifest(), new);
}
