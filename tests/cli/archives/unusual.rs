//! Archives that are hostile, huge or merely unusual.

use std::fs;

use proptest::{prelude::*, sample::select};
use tar::EntryType::{self, *};

use crate::support::*;

fn link(kind: EntryType, name: &str, target: &str) -> Vec<u8> {
    raw_header(kind, name, target, 0)
}

fn file(name: &str) -> Vec<u8> {
    raw_member(Regular, name, b"content")
}

#[track_caller]
fn refused(archive: &[u8], code: &str, cause: &str) {
    let project = Project::new();
    project.pin("1.0.0", archive, "");
    let run = project.hatpin("install --json --no-cache").fails(4, cause);
    assert_eq!(run.json()["tools"][0]["error"]["code"], code);
    assert_eq!(project.names_in("bin"), [""; 0]);
    assert_eq!(project.names_in(""), ["bin", "home", "work"]);
}

fn installed(archive: &[u8]) -> Project {
    let project = Project::new();
    project.pin("1.0.0", archive, "");
    project.hatpin("install").ok();
    project.hatpin("verify").ok();
    project
}

#[test]
fn nothing_leaves_the_tree_by_path_or_by_link() {
    let outside = tempfile::Builder::new().tempdir_in("/tmp").unwrap();
    let there = outside.path().to_str().unwrap();
    for (members, cause) in [
        (vec![file("../../../../../../escaped")], "does not stay inside"),
        (vec![file("a/../../escaped")], "does not stay inside"),
        (vec![file(&format!("{there}/escaped"))], "does not stay inside"),
        (vec![link(Symlink, "out", there), file("out/escaped")], "leads out"),
        (vec![link(Symlink, "a/up", "../..")], "leads out"),
        (vec![link(Symlink, "here", "."), link(Symlink, "up", "here/..")], "leads out"),
        (vec![link(Symlink, "here", "."), link(Symlink, "up", "here/../absent")], "leads out"),
        (vec![link(Symlink, "here", "."), file("here/through")], "writes through the link"),
        (vec![link(Link, "passwords", "/etc/passwd")], "does not stay inside"),
        (vec![link(Link, "copy", "absent")], "hard link"),
        (vec![link(Char, "null", "")], "device"),
        (vec![link(Block, "disk", "")], "device"),
        (vec![link(Fifo, "pipe", "")], "FIFO"),
    ] {
        refused(&demo_after(&members), "unsafe-archive", cause);
    }
    for name in ["../escaped", "..\\escaped", "C:\\escaped", &format!("{there}/escaped")] {
        refused(&zip(&[(name, 0o644, b"")]), "unsafe-archive", "does not stay inside");
    }
    let mut zipped = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zipped.add_symlink("out", "../..", zip::write::SimpleFileOptions::default()).unwrap();
    refused(&zipped.finish().unwrap().into_inner(), "unsafe-archive", "leads out");
    assert_eq!(fs::read_dir(there).unwrap().count(), 0);
}

#[test]
fn sizes_past_the_limits_are_refused_on_sight() {
    refused(&raw_header(Regular, "huge", "", 9 << 30), "too-large", "8 GiB unpacked");
    refused(&raw_header(GNULongName, "name", "", 1 << 40), "too-large", "for one tar header");
    refused(&raw_header(XHeader, "pax", "", 1 << 40), "too-large", "for one tar header");
    let pax = raw_member(XHeader, "pax", b"37 GNU.sparse.realsize=9000000000000\n");
    refused(&demo_after(&[pax, file("holes")]), "too-large", "8 GiB unpacked");
    refused(
        &demo_after(&[raw_member(GNULongName, "name", &[b'a'; 5000]), file("long")]),
        "unsafe-archive",
        "2048 bytes",
    );
}

#[test]
fn too_many_entries_are_refused() {
    // One small gzip stream, repeated.
    let thousand = gzip(&link(Directory, "dir", "").repeat(1000));
    refused(&thousand.repeat(251), "too-large", "250000 entries");
}

#[test]
fn a_download_past_the_limit_or_the_pinned_size_is_stopped() {
    let project = Project::with_demo();
    project
        .server
        .script("/demo-1.0.0", [Reply::With(200, vec![("content-length", (5_u64 << 30).to_string())], Vec::new())]);
    project.hatpin("install").fails(4, "limit of 4 GiB");

    // The rest never comes, so only the pinned size can end this.
    project.server.script("/demo-1.0.0", [Reply::StallAfter(5000)]);
    project.write_manifest(project.manifest() + "size = 1000\n");
    project.hatpin("install --stall-timeout 86400").fails(4, "longer than the pinned 1000 bytes");
}

#[test]
fn links_inside_the_tree_are_kept() {
    let program = raw_member(Regular, "libexec/real", &script("demo", "1.0.0"));
    let members = [
        link(Symlink, "bin/demo", "../libexec/real"),
        program,
        link(Link, "copy", "./libexec/real"),
        link(Symlink, "dangling", "absent"),
    ];
    let project = Project::new();
    project.pin("1.0.0", &members.concat(), "bin = { demo = \"bin/demo\" }");
    project.hatpin("install").ok();
    project.hatpin("verify").ok();
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
    assert_eq!(fs::read(project.installed("demo", "copy")).unwrap(), script("demo", "1.0.0"));
}

#[test]
fn a_pax_value_may_hold_newlines_and_any_bytes() {
    let records = b"40 SCHILY.xattr.com.apple.cs=\x00\xff\n9 a=b\n\n\n16 path=renamed\n";
    let project = installed(&demo_after(&[raw_member(XHeader, "pax", records), file("original")]));
    assert_eq!(project.names_in("bin/.hatpin/demo/current/tree"), ["demo", "renamed"]);
}

#[test]
fn a_later_member_replaces_an_earlier_one() {
    let project = installed(&demo_after(&[
        link(Symlink, "demo", "other"),
        file("other"),
        raw_member(Regular, "other", b"later"),
    ]));
    assert_eq!(fs::read(project.installed("demo", "other")).unwrap(), b"later");
    refused(&demo_after(&[file("a"), file("a/b")]), "bad-archive", "both a directory and something else");
}

#[test]
fn zips_from_finder_and_powershell() {
    let project = installed(&zip(&[
        ("app\\bin\\demo", 0o644, &script("demo", "1.0.0")),
        ("__MACOSX/app/bin/demo", 0o644, b"fork"),
    ]));
    assert!(project.installed("demo", "app/bin/demo").is_file());
    assert_eq!(project.names_in("bin/.hatpin/demo/current/tree"), ["app"]);
}

fn path() -> impl Strategy<Value = String> {
    let part = select(vec!["a", "a", "a", "b", "b", "b", "c", ".", ".", "..", "", "é \\"]);
    prop::collection::vec(part, 1..4).prop_map(|parts| parts.join("/"))
}

fn member() -> impl Strategy<Value = Vec<u8>> {
    let kind =
        select(vec![EntryType::Regular, EntryType::Directory, EntryType::Symlink, EntryType::Symlink, EntryType::Link]);
    (kind, path(), path()).prop_map(|(kind, name, target)| raw_header(kind, &name, &target, 0))
}

proptest! {
    #![proptest_config(seeded_config(150))]

    #[test]
    fn members_are_refused_or_stay_inside(members in prop::collection::vec(member(), 1..4)) {
        let project = Project::new();
        project.pin("1.0.0", &demo_after(&members), "probes = []");
        let run = project.hatpin("install --no-cache").run();
        prop_assert_eq!(project.names_in(""), ["bin", "home", "work"]);
        if run.code != 0 {
            run.exits(4);
            prop_assert!(project.names_in("bin").is_empty());
            return Ok(());
        }
        prop_assert_eq!(project.names_in("bin/.hatpin/demo/current"), ["bin", "receipt.json", "sbom.cdx.json", "tree"]);
        let tree = project.installed("demo", "").canonicalize().unwrap();
        for path in directory_state(&tree).keys() {
            prop_assert!(tree.join(path).canonicalize().map_or(true, |real| real.starts_with(&tree)), "{path:?}");
        }
        project.hatpin("verify").ok();
    }
}
