//! The `tree` key pins the unpacked files, so that verification does not depend on the receipt.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const DATA: &[u8] = b"data";

fn files(script: &[u8]) -> [(&'static str, u32, &[u8]); 3] {
    [("demo", 0o644, script), ("share/data", 0o600, DATA), ("share-helper", 0o700, DATA)]
}

/// The digest of `files`, by the manual's definition.
fn digest() -> String {
    let script = script("demo", "1.0.0");
    let records: [(_, &[u8], _); 4] =
        [("x", &script, "demo"), ("d", b"", "share"), ("x", DATA, "share-helper"), ("f", DATA, "share/data")];
    let text = records.map(|(kind, content, path)| format!("{kind} {} {path}\0", blake3::hash(content))).concat();
    format!("blake3:{}", blake3::hash(text.as_bytes()))
}

fn pinned(archive: &[u8], tool_keys: &str, tree: &str) -> Project {
    let project = Project::new();
    let tables = project.publish("demo", "1.0.0", archive, tool_keys, &format!("tree = \"{tree}\""));
    project.write_manifest(format!("format = 2\n{tables}"));
    project
}

fn demo() -> Vec<u8> {
    tar_gz(&files(&script("demo", "1.0.0")))
}

/// Does all that someone could who may write to the bin directory: the receipt's digest is in the directory's name.
fn forge(project: &Project, edit: impl Fn(&mut Value)) {
    let (slot, current) = (project.path("bin/.hatpin/demo"), project.path("bin/.hatpin/demo/current"));
    let mut receipt: Value = serde_json::from_slice(&fs::read(current.join("receipt.json")).unwrap()).unwrap();
    edit(&mut receipt);
    fs::write(current.join("receipt.json"), receipt.to_string()).unwrap();
    let name = format!("1.0.0-{}", &sha256(receipt.to_string())[..16]);
    fs::rename(current.canonicalize().unwrap(), slot.join(&name)).unwrap();
    fs::remove_file(&current).unwrap();
    std::os::unix::fs::symlink(name, current).unwrap();
}

/// Replaces a file of the current version, and returns its entry for the receipt.
fn plant(project: &Project, path: &str) -> Value {
    let planted = script("demo", "6.6.6");
    fs::write(project.installed("demo", path), &planted).unwrap();
    json!({ "file": { "size": planted.len(), "executable": true, "blake3": blake3::hash(&planted).to_string() } })
}

#[test]
fn the_same_files_have_the_same_tree_in_any_archive() {
    for archive in [demo(), zip(&files(&script("demo", "1.0.0")))] {
        let project = pinned(&archive, "", &digest().to_uppercase());
        project.hatpin("install").ok();
        project.hatpin("verify").ok();
    }
}

#[test]
fn another_tree_is_refused_and_an_override_has_none() {
    let project = pinned(&demo(), "", &format!("blake3:{}", blake3::hash(b"other")));
    project.hatpin("install").fails(4, &format!("unpacks to {}", digest())).says("hatpin update demo@1.0.0");
    assert!(!project.path("bin/demo").exists());

    let next = release("demo", "2.0.0");
    project.server.put("/demo-2.0.0", next.clone());
    project.hatpin("install").env("HR_DEMO_VERSION", "2.0.0").env("HR_DEMO_SHA256", sha256(next)).ok();
}

#[test]
fn a_malformed_tree_or_one_in_format_1_is_an_error() {
    pinned(&demo(), "", &sha256("x")).hatpin("install").fails(2, "`blake3:` and 64 hex digits");
    let project = pinned(&demo(), "", &digest());
    project.write_manifest(project.manifest().replace("format = 2", ""));
    project.hatpin("install").fails(2, "`tree` is a key of format 2");
}

#[test]
fn a_file_that_is_rewritten_along_with_the_receipt_is_found() {
    let file: fn(&Project, &mut Value) = |project, receipt| receipt["files"]["demo"] = plant(project, "demo");
    let launcher: fn(&Project, &mut Value) =
        |project, receipt| receipt["launchers"]["bin/demo"] = plant(project, "../bin/demo");
    for tamper in [file, launcher] {
        let project = pinned(&demo(), "env = { A = \"1\" }", &digest());
        project.hatpin("install").ok();
        forge(&project, |receipt| tamper(&project, receipt));
        assert_eq!(project.version_of("demo"), "demo 6.6.6");

        let with_tree = project.manifest();
        project.write_manifest(with_tree.replace("tree =", "# tree ="));
        project.hatpin("verify").ok();
        project.write_manifest(with_tree);
        project.hatpin("verify").fails(1, "is not the pinned `tree`");
        project.hatpin("install").ok().says("repaired demo");
        assert_eq!(project.version_of("demo"), "demo 1.0.0");
        project.hatpin("verify").ok();
    }
}

#[test]
fn a_windows_program_that_is_one_file_gets_its_extension_and_keeps_the_tree_that_was_pinned_without_it() {
    let program = b"MZ, and so on";
    for name_in_tree in ["demo.exe", "demo"] {
        let record = format!("x {} {name_in_tree}\0", blake3::hash(program));
        let project = pinned(program, "probes = []", &format!("blake3:{}", blake3::hash(record.as_bytes())));
        project.hatpin("install").ok();
        project.hatpin("verify").ok();
        assert_eq!(project.names_in("bin/.hatpin/demo/current/tree"), ["demo.exe"]);
    }
}
