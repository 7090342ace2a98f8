//! `fetch --unpack`, and the installs and runs that need no archive after it.

use std::{
    fs,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::Path,
};

use crate::support::*;

/// Pins `demo` with its `tree`. Each probe of it leaves a line in the file `probed`.
fn pinned(tool_keys: &str) -> Project {
    let project = Project::new();
    let demo = format!("#!/bin/sh\n[ \"$1\" != --help ] || echo >>'{}'\necho demo\n", project.path("probed").display());
    let mut link = raw_header(tar::EntryType::Symlink, "alias", "demo", 0);
    link.extend(tar(&[("demo", 0o755, demo.as_bytes()), ("data", 0o644, b"good")]));
    let records: [(_, &[u8], _); 3] = [("l", b"demo", "alias"), ("f", b"good", "data"), ("x", demo.as_bytes(), "demo")];
    let text = records.map(|(kind, content, path)| format!("{kind} {} {path}\0", blake3::hash(content))).concat();
    let tree = format!("tree = 'blake3:{}'", blake3::hash(text.as_bytes()));
    project.write_manifest(format!("format = 2\n{}", project.publish("demo", "1.0.0", &gzip(&link), tool_keys, &tree)));
    project
}

fn probes(project: &Project) -> usize {
    fs::read(project.path("probed")).unwrap_or_default().len()
}

#[test]
fn an_install_needs_only_the_tree_and_equals_a_cold_one() {
    for keys in ["", "env = { A = '1' }"] {
        let project = pinned(keys);
        project.hatpin("fetch --unpack").ok().says("fetched demo");
        project.hatpin("fetch --unpack").ok().says("cached demo");
        assert_eq!(probes(&project), 0);
        fs::remove_dir_all(project.path("cache/sha256")).unwrap();

        project.hatpin("install --offline").ok();
        assert_eq!(probes(&project), 1);
        assert_eq!(project.installed("demo", "data").metadata().unwrap().nlink(), 1);
        project.hatpin("install --no-cache --bin-dir ../cold").ok();
        assert_eq!(directory_state(&project.path("bin")), directory_state(&project.path("cold")));
    }
}

#[test]
fn a_tree_that_was_altered_in_any_way_is_passed_over_and_the_archive_is_used() {
    let alterations: [(_, fn(&Path)); 6] = [
        ("tree/data", edit_keeping_size_and_time),
        ("tree/data", |path| fs::write(path, "good and more").unwrap()),
        ("tree/data", |path| fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap()),
        ("tree/data", |path| fs::remove_file(path).unwrap()),
        ("tree/alias", |path| fs::remove_file(path).unwrap()),
        ("receipt.json", |path| fs::write(path, "{}").unwrap()),
    ];
    for (path, alter) in alterations {
        let project = pinned("");
        project.hatpin("fetch --unpack").ok();
        alter(&project.cached("demo", path));
        project.hatpin("install --offline").ok().says("was altered");
        project.hatpin("install --no-cache --bin-dir ../cold").ok();
        assert_eq!(directory_state(&project.path("bin")), directory_state(&project.path("cold")), "{path}");
    }
}

#[test]
fn a_file_that_was_added_to_the_entry_is_not_installed() {
    let project = pinned("");
    project.hatpin("fetch --unpack").ok();
    fs::remove_dir_all(project.path("cache/sha256")).unwrap();
    fs::write(project.cached("demo", "tree/planted"), "").unwrap();
    project.hatpin("install --offline").ok();
    assert!(project.installed("demo", "data").exists() && !project.installed("demo", "planted").exists());
}

#[test]
fn an_install_from_the_entry_counts_as_its_use() {
    let project = pinned("");
    project.hatpin("fetch --unpack").ok();
    project.call("sh").args(["-ec", "touch -t 200001010000 ../cache/tools/demo/*"]).ok();
    project.hatpin("cache prune --older-than 30d --dry-run").ok().says("would remove tools/demo");
    project.hatpin("install --offline").ok();
    project.hatpin("cache prune --older-than 30d").ok().never_says("tools/demo");
}

#[test]
fn without_a_pinned_tree_only_the_archive_is_believed() {
    let project = Project::with_demo();
    project.hatpin("fetch --unpack").ok();
    fs::remove_dir_all(project.path("cache/sha256")).unwrap();
    project.hatpin("install --offline").run().exits(5);
    project.hatpin("run --offline demo").ok().says("demo 1.0.0");
}

#[test]
fn the_first_run_probes_what_fetch_did_not() {
    let project = pinned("");
    project.hatpin("fetch --unpack").ok();
    let file = project.cached("demo", "tree/demo").metadata().unwrap().ino();
    for _ in 0..2 {
        project.hatpin("run --offline demo").ok().says("demo\n");
        assert_eq!((probes(&project), project.cached("demo", "tree/demo").metadata().unwrap().ino()), (1, file));
    }

    let project = Project::new();
    project.pin("1.0.0", b"#!/bin/sh\nexit 3\n", "");
    project.hatpin("fetch --unpack").ok();
    for _ in 0..2 {
        project.hatpin("run demo").fails(6, "the probe `demo --help`");
    }
}

#[test]
fn every_target_is_kept_and_pruned() {
    let project = project_with_two_tools();
    project.hatpin("fetch --unpack --target all").ok();
    assert_eq!(project.cache_entries("alpha").len() + project.cache_entries("beta").len(), 6);
    project.hatpin("cache prune --unpinned").ok();
    assert_eq!(project.cache_entries("alpha").len() + project.cache_entries("beta").len(), 6);
    project.hatpin("cache prune --max-size 0").ok();
    assert_eq!(project.names_in("cache/tools"), [""; 0]);
}

#[test]
fn a_tree_is_staged_for_another_target() {
    let project = pinned("");
    project.write_manifest(project.manifest().replace("\"any\"", "\"macos-aarch64\""));
    project.hatpin("fetch --unpack --target macos-aarch64").ok();
    fs::remove_dir_all(project.path("cache/sha256")).unwrap();
    project.hatpin("install --offline --target macos-aarch64 --bin-dir ../staged").ok();
    assert_eq!(fs::read(project.path("staged/.hatpin/demo/current/tree/data")).unwrap(), b"good");
}

#[test]
#[ignore = "needs xfsprogs and root"]
fn a_clone_is_verified_too_and_shares_no_edit() {
    let project = pinned("");
    let script = r#"
        truncate -s 320M ../disk; mkfs.xfs -q ../disk; mkdir ../xfs; mount -o loop ../disk ../xfs
        export HATPIN_CACHE_DIR=../xfs/cache
        "$0" fetch --unpack
        "$0" install --bin-dir ../xfs/one
        installed=../xfs/one/.hatpin/demo/current/tree/data
        xfs_io -r -c 'fiemap -v' $installed | grep -q '0x2001$'
        kept=$(echo ../xfs/cache/tools/demo/*/tree/data)
        printf evil 1<>$kept; touch -r $installed $kept
        "$0" install --bin-dir ../xfs/two
        cat $installed ../xfs/two/.hatpin/demo/current/tree/data"#;
    let call = project.call("unshare").args(["--mount", "sh", "-ec", script, HATPIN]);
    call.env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin").ok().says("was altered").says("goodgood");
}
