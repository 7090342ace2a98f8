//! `verify` names what changed, and `install` repairs it.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt},
    time::SystemTime,
};

use crate::support::*;

#[track_caller]
fn is_named_and_repaired(change: &str, path: &str, damage: impl Fn(&Project)) {
    let project = project_with_demo_installed();
    damage(&project);
    let report = project.hatpin("verify --json").fails(1, change).says("`hatpin install demo`").json();
    let (tool, drift) = (&report["tools"][0], &report["tools"][0]["drift"][0]);
    assert_eq!((tool["status"].as_str(), drift["change"].as_str()), (Some("drifted"), Some(change)));
    assert!(drift["path"].as_str().unwrap().ends_with(path), "{drift}");

    project.hatpin("install").ok().says("repaired demo");
    project.hatpin("verify").ok();
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
    assert_eq!(project.server.paths().len(), 1);
    assert_eq!(project.names_in("bin/.hatpin/demo").len(), 2, "a repair is no previous version");
}

#[test]
fn each_kind_of_drift() {
    let file = |project: &Project, path| project.installed("demo", path);
    is_named_and_repaired("changed", "tree/demo", |p| fs::write(file(p, "demo"), script("demo", "9.9.9")).unwrap());
    is_named_and_repaired("changed", "tree/demo", |p| fs::write(file(p, "demo"), "").unwrap());
    is_named_and_repaired("missing", "share/data", |p| fs::remove_file(file(p, "share/data")).unwrap());
    is_named_and_repaired("added", "share/plugin", |p| fs::write(file(p, "share/plugin"), "").unwrap());
    is_named_and_repaired("mode", "tree/demo", |p| {
        fs::set_permissions(file(p, "demo"), fs::Permissions::from_mode(0o4755)).unwrap()
    });
    is_named_and_repaired("missing", "bin/demo", |p| fs::remove_file(p.path("bin/demo")).unwrap());
    is_named_and_repaired("missing", "bin/demo", |p| fs::remove_file(file(p, "../bin/demo")).unwrap());
    is_named_and_repaired("changed", "receipt.json", |p| fs::write(file(p, "../receipt.json"), "{").unwrap());
}

#[test]
fn a_self_updater_that_replaces_the_link_is_undone() {
    is_named_and_repaired("changed", "bin/demo", |project| {
        fs::remove_file(project.path("bin/demo")).unwrap();
        project.write("bin/demo", script("demo", "9.9.9"));
    });
}

#[test]
fn an_edit_that_keeps_size_and_time_is_found_by_verify() {
    let project = project_with_demo_installed();
    let path = project.installed("demo", "demo");
    let time = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, script("demo", "9.9.9")).unwrap();
    fs::File::open(&path).unwrap().set_modified(time).unwrap();

    project.hatpin("verify").fails(1, "tree/demo").says("`hatpin install --force demo`");
    project.hatpin("install --force").ok();
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}

#[test]
fn a_changed_time_alone_is_no_drift() {
    let project = project_with_demo_installed();
    fs::File::open(project.installed("demo", "demo")).unwrap().set_modified(SystemTime::now()).unwrap();
    project.hatpin("install").ok().says("current");
    project.hatpin("verify").ok();
}

#[test]
fn verify_compares_with_the_manifest_too() {
    let project = Project::with_demo();
    assert_eq!(project.hatpin("verify --json").run().exits(1).json()["tools"][0]["status"], "missing");
    project.hatpin("install").ok();
    assert_eq!(project.hatpin("verify --probe --json").ok().json()["tools"][0]["probed"], true);
    project.pin_release("2.0.0");
    assert_eq!(project.hatpin("verify --json").run().exits(1).json()["tools"][0]["status"], "outdated");
    assert_eq!(project.server.paths().len(), 1);
}

#[test]
fn an_optional_tool_is_verified_if_it_is_installed() {
    let project = Project::new();
    project.pin("1.0.0", &release("demo", "1.0.0"), "optional = true");
    project.hatpin("verify").ok();
    project.hatpin("install demo").ok();
    fs::write(project.installed("demo", "demo"), "").unwrap();
    project.hatpin("verify").run().exits(1);
}

#[test]
fn a_digest_edited_under_the_same_version_is_noticed() {
    let project = project_with_demo_installed();
    let rebuilt = script("rebuilt", "1.0.0");
    project.write_manifest(project.manifest().replace(&sha256(release("demo", "1.0.0")), &sha256(&rebuilt)));
    project.hatpin("verify").fails(1, "differs from this one");
    project.hatpin("list").ok().says("other digest");
    project.hatpin("install").run().exits(4);

    project.server.put("/demo-1.0.0", rebuilt);
    project.hatpin("install").ok();
    assert_eq!(project.version_of("demo"), "rebuilt 1.0.0");
}

#[test]
fn a_receipt_from_a_newer_hatpin_is_left_alone() {
    let project = project_with_demo_installed();
    fs::write(project.installed("demo", "../receipt.json"), r#"{"format":99}"#).unwrap();
    project.hatpin("install").fails(7, "upgrade hatpin");
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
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

#[test]
fn the_permissions_that_kubernetes_gives_to_a_volume_are_no_drift() {
    let project = project_with_demo_installed();
    project.hatpin("run demo").ok();
    let inode = || project.installed("demo", "demo").metadata().unwrap().ino();
    let before = inode();
    shell(&project, "chmod -R g+rwX ../bin ../cache; find ../bin ../cache -type d -exec chmod g+s {} +").ok();

    project.hatpin("install").ok().says("current");
    project.hatpin("verify").ok();
    assert_eq!(inode(), before);
    assert_eq!(project.hatpin("run demo").ok().all(), "demo 1.0.0\n");

    shell(&project, "chmod o+w ../bin/.hatpin/demo/current/tree/demo").ok();
    project.hatpin("verify").fails(1, "mode changed");
}

#[test]
fn drift_is_found_anywhere_in_a_tree_of_many_directories() {
    let project = Project::new();
    // `-` and `.` sort before `/`, so the entries of a directory do not all follow it directly.
    let paths: Vec<_> =
        (0..40).flat_map(|n| [format!("d{n}/a/file"), format!("d{n}/a.txt"), format!("d{n}/b")]).collect();
    let mut members: Vec<_> = paths.iter().map(|path| raw_member(tar::EntryType::Regular, path, b"text")).collect();
    members.push(raw_member(tar::EntryType::Directory, "empty", b""));
    project.pin("1.0.0", &demo_after(&members), "");
    project.hatpin("install").ok();
    project.hatpin("verify").ok();

    let damage = "cd ../bin/.hatpin/demo/current/tree; rm -r d7/a; printf next >d39/b; touch empty/new";
    shell(&project, damage).ok();
    let mut found = Vec::new();
    for drift in list_entry(&project, "demo")["drift"].as_array().unwrap() {
        let (_, path) = drift["path"].as_str().unwrap().split_once("/tree/").unwrap();
        found.push(format!("{} {path}", drift["change"].as_str().unwrap()));
    }
    assert_eq!(found, ["changed d39/b", "missing d7/a", "missing d7/a/file", "added empty/new"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_is_removed_after_a_probe_and_is_drift_later() {
    let project = Project::new();
    let program = b"#!/bin/sh\necho >\"$(dirname \"$(readlink -f \"$0\")\")/$(printf 'caf\\351')\"\n";
    project.pin("1.0.0", &tar(&[("demo", 0o755, program)]), "");
    project.hatpin("install").ok();
    project.hatpin("verify").ok();

    project.version_of("demo");
    project.hatpin("verify --json").fails(1, "caf\u{fffd}");
    project.hatpin("install").ok().says("repaired");
    project.hatpin("verify").ok();
}

#[test]
fn a_link_to_an_edited_copy_of_the_same_name_is_drift() {
    for link in ["$slot/current", "$slot/$name"] {
        let project = project_with_demo_installed();
        let story = format!(
            r#"slot=../bin/.hatpin/demo; name=$(readlink $slot/current)
               cp -Rp $slot/$name .; echo 'echo edited' >>$name/tree/demo
               rm -r {link}; ln -s "$PWD/$name" {link}"#
        );
        shell(&project, &story).ok();
        project.hatpin("verify").fails(1, "changed");
        assert_eq!(project.hatpin("run demo").ok().stdout, "demo 1.0.0\n");
        project.hatpin("install").ok().says("repaired demo");
        assert_eq!(project.version_of("demo"), "demo 1.0.0");
    }
}
