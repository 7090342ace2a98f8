//! Filesystems that ignore letter case, as those of macOS and Windows do.

use crate::support::*;

/// Runs a script with such a filesystem mounted on `$DISK`, which is also its temporary directory.
fn on_such_a_disk(project: &Project, script: &str) -> Call {
    let story = format!(
        r#"truncate --size 64M ../disk.img
           mkdir -p "$DISK"
           /usr/sbin/mkntfs --force --fast --quiet ../disk.img 2>/dev/null
           lowntfs-3g -o ignore_case,permissions ../disk.img "$DISK" 2>/dev/null
           trap 'umount "$DISK"' EXIT
           TMPDIR=$DISK {script}"#
    );
    project.call("unshare").args(["--mount", "sh", "-ec", &story, HATPIN]).env("DISK", project.path("disk"))
}

/// An archive like Python's for Linux, which has both `terminfo/A` and `terminfo/a`.
fn with_clashing_names(version: &str) -> Vec<u8> {
    tar_gz(&[("demo", 0o755, &script("demo", version)), ("terminfo/A/x", 0o644, b"1"), ("terminfo/a/x", 0o644, b"2")])
}

#[test]
#[ignore = "needs root and ntfs-3g"]
fn another_machines_build_is_pinned_with_the_same_digests_as_anywhere() {
    let project = Project::new();
    let (own_target, other_target) = (format!("linux-{HOST_ARCH}"), format!("linux-{OTHER_ARCH}"));
    let old_manifest = format!("format = 2\n{}", tool("demo", "1.0.0", ""))
        + &artifact("demo", &own_target, &project.server.url("/own-{version}"), b"1", "")
        + &artifact("demo", &other_target, &project.server.url("/other-{version}"), b"2", "");
    project.server.put("/own-2.0.0", release("demo", "2.0.0"));
    project.server.put("/other-2.0.0", with_clashing_names("2.0.0"));

    project.write_manifest(&old_manifest);
    project.hatpin("update demo@2.0.0").ok();
    let expected = project.manifest();
    assert_eq!(expected.matches("tree = ").count(), 2);

    project.write_manifest(&old_manifest);
    on_such_a_disk(&project, r#""$0" update demo@2.0.0"#).ok();
    assert_eq!(project.manifest(), expected);
}

#[test]
#[ignore = "needs root and ntfs-3g"]
fn a_build_that_would_lose_a_file_is_not_installed() {
    let project = Project::new();
    project.pin("1.0.0", &with_clashing_names("1.0.0"), "");
    on_such_a_disk(&project, r#""$0" install --bin-dir "$DISK/bin""#).fails(7, "which are one name here");
}
