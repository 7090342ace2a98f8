//! Manifests and locks under git.

use crate::support::*;

const GIT_SETUP: &str = "git init --quiet; git config user.name test; git config user.email test@example.invalid";

#[test]
fn two_branches_that_add_different_tools_merge_cleanly() {
    let project = Project::new();
    let script = format!(
        "{GIT_SETUP}
         hatpin add goose; git add .; git commit --quiet --message goose; git branch other
         hatpin add codex; git commit --quiet --all --message codex; git tag codex
         git checkout --quiet other
         hatpin add opencode hermes; git add .; git commit --quiet --message opencode
         git merge --quiet --no-edit codex"
    );
    shell(&project, &script).ok();
    let merged = manifest_json(&project);
    assert_eq!(merged["tools"].as_object().unwrap().len(), 4);
    project.hatpin("check").ok();
}

#[test]
fn conflict_markers_are_called_a_merge_conflict() {
    let conflict = "<<<<<<< HEAD\r\na = 1\r\n=======\r\na = 2\r\n>>>>>>> other\r\n";
    let project = Project::new();
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0")]);

    project.write("work/locks/demo.toml", project.lock() + conflict);
    project.hatpin("install").fails(2, "merge conflict").says("demo.toml:").says("hatpin update --refresh");

    project.write_manifest(project.manifest() + conflict);
    for line in ["install", "run demo", "add goose", "check"] {
        assert_refused(&project, project.hatpin(line), 2, "merge conflict").says("pins.toml:5");
    }
}
