//! Reading a lock, and noticing that it no longer matches the manifest.

use crate::support::*;

#[test]
fn a_hand_edit_that_leaves_the_lock_behind_names_update() {
    let project = project_with_compiled_wheels();
    let (manifest, lock) = (project.manifest(), project.lock());
    for (from, to, cause) in
        [("1.0", "1.1", "it is for 1.0, not 1.1"), (">=3.11", ">=3.12", "other packages, targets or runtimes")]
    {
        project.write_manifest(manifest.replace(from, to));
        for command in ["install", "fetch", "verify", "sbom", "list", "cache key"] {
            project.with_index(command).fails(2, cause).says("hatpin update --refresh demo");
        }
    }
    project.write_manifest(manifest.replace("1.0", "1.1"));
    project.write("work/locks/demo.toml", lock.replace("version = '1.0'", "version = '1.1'"));
    let run = project.with_index("fetch --target linux/arm64 --json").fails(2, "not version 1.1");
    assert_eq!(run.json()["tools"][0]["error"]["code"], "bad-lock");
    assert!(project.server.paths().is_empty());
}

#[test]
fn a_lock_is_read_as_editors_save_it_and_refused_when_damaged() {
    let project = project_with_compiled_wheels();
    let (lock, key) = (project.lock(), || project.hatpin("cache key --target linux/arm64"));
    let clean = key().ok().stdout;
    project.write("work/locks/demo.toml", format!("\u{feff}{}", lock.replace('\n', "\r\n")));
    assert_eq!(key().ok().stdout, clean);

    project.write("work/locks/demo.toml", lock.replace(&sha256(&compiled_wheels()[1].bytes), &sha256("other")));
    assert_ne!(key().ok().stdout, clean);
    for (text, cause) in [
        (format!("<<<<<<< HEAD\n{lock}"), "locks/demo.toml:1"),
        (lock.replace("format = 1", "format = 3\nnew = 1"), "upgrade hatpin"),
        (lock.replace("'demo-1.0", "'../demo-1.0"), "not the name of a wheel"),
    ] {
        project.write("work/locks/demo.toml", text);
        key().fails(2, cause);
    }
    std::fs::remove_dir_all(project.path("work/locks")).unwrap();
    key().fails(2, "copy `locks` along with the manifest");
}
