//! The same pins give the same bin directory, down to its modification times.

use std::fs;

use crate::support::*;

/// Tools in three formats, with untidy modes and directories of their own.
fn varied_tools() -> Project {
    let project = Project::new();
    let (one, two) = (script("one", "1.0.0"), script("two", "1.0.0"));
    let tarball = tar_gz(&[("a/b/one", 0o700, &one), ("a/secret", 0o600, b"s"), ("a/c/helper", 0o4777, b"h")]);
    let zipped = zip(&[("two", 0o644, &two), ("doc/readme", 0o666, b"r")]);
    let tools = [("one", tarball), ("two", zipped), ("three", gzip(&script("three", "1.0.0")))];
    project.write_manifest(tools.map(|(name, bytes)| project.publish(name, "1.0.0", &bytes, "", "")).concat());
    project
}

#[test]
fn time_path_umask_order_and_cache_leave_no_trace() {
    let project = varied_tools();
    project.hatpin("install").ok();
    let first = directory_state(&project.path("bin"));
    // Even a time that is rounded to seconds would now differ.
    std::thread::sleep(std::time::Duration::from_millis(1100));

    for (dir, script) in [
        ("cached", "hatpin install --offline"),
        ("a/longer path/é", "umask 077; hatpin install --no-cache"),
        ("open", "umask 000; TZ=Asia/Tokyo LANG=C.UTF-8 hatpin install --cache-dir cold"),
        ("in turn", "hatpin install three; hatpin install two; hatpin install --jobs 1"),
        ("again", "hatpin install; hatpin uninstall two; hatpin install"),
    ] {
        shell(&project, script).env("HATPIN_BIN_DIR", project.path(dir)).ok();
        assert_eq!(directory_state(&project.path(dir)), first, "{script}");
    }
}

#[test]
fn another_machine_and_a_mirror_give_the_same_bytes() {
    let project = Project::with_demo();
    let peer = peer_of(&project);
    peer.server.put("/demo-1.0.0", release("demo", "1.0.0"));
    project.hatpin("install").ok();
    peer.hatpin(&format!("install --mirror {}={}", project.server.url("/"), peer.server.url("/"))).ok();
    assert_eq!(peer.server.paths(), ["/demo-1.0.0"]);
    assert_eq!(directory_state(&peer.path("bin")), directory_state(&project.path("bin")));
}

#[test]
fn a_bin_directory_restored_by_tar_needs_no_download_and_no_rewrite() {
    use std::os::unix::fs::MetadataExt;

    let project = varied_tools();
    project.hatpin("install").ok();
    let peer = peer_of(&project);
    shell(&peer, r#"tar -C "$FROM" -cf - bin | tar -C .. -xpf -"#).env("FROM", project.path("")).ok();
    // A rewrite would give the same snapshot, but not the same inodes and change times.
    let identities = || {
        let found =
            directory_state(&peer.path("bin")).into_keys().map(|path| peer.path("bin").join(path).symlink_metadata());
        Vec::from_iter(found.flatten().map(|meta| (meta.ino(), meta.ctime(), meta.ctime_nsec())))
    };
    let restored = identities();

    peer.hatpin("install").ok().says("current one").says("current two").says("current three");
    assert_eq!(identities(), restored);
    assert_eq!(directory_state(&peer.path("bin")), directory_state(&project.path("bin")));
    assert_eq!(project.server.paths().len(), 3);
    peer.hatpin("verify --probe").ok();
}

#[test]
fn a_copy_that_lost_its_times_needs_no_download() {
    let project = varied_tools();
    project.hatpin("install").ok();
    let peer = peer_of(&project);
    shell(&peer, r#"tar -C "$FROM" -cf - bin | tar -C .. -xpmf -"#).env("FROM", project.path("")).ok();
    peer.hatpin("install --offline").ok().says("current one");
    assert_eq!(peer.version_of("one"), "one 1.0.0");
}

#[test]
fn the_bin_directory_stands_alone() {
    let project = varied_tools();
    project.hatpin("install --bin-dir first").ok();
    fs::remove_dir_all(project.path("cache")).unwrap();
    fs::rename(project.path("work/first"), project.path("bin")).unwrap();
    assert_eq!(project.version_of("two"), "two 1.0.0");
}
