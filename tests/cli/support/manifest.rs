//! Writes manifests and locks, and reads back what hatpin made of them.

use std::fs;

use serde_json::Value;

use super::{Call, Project, Run, sha256};

/// The manifest's table for a tool, with more `keys` in it.
pub fn tool(name: &str, version: &str, keys: &str) -> String {
    format!("[tools.{name}]\nversion = \"{version}\"\n{keys}\n")
}

/// An artifact's table. `source` is a URL, or else an npm package.
pub fn artifact(name: &str, target: &str, source: &str, bytes: &[u8], keys: &str) -> String {
    let kind = if source.contains("://") { "url" } else { "npm" };
    format!(
        "[[tools.{name}.artifacts]]\ntarget = \"{target}\"\n{kind} = \"{source}\"\nsha256 = \"{}\"\n{keys}\n",
        sha256(bytes)
    )
}

/// Starts the manifest with `format = 2` and these keys.
pub fn set_format_2(project: &Project, keys: &str) {
    project.write_manifest(format!("format = 2\n{keys}\n{}", project.manifest()));
}

/// The manifest as data.
pub fn manifest_json(project: &Project) -> Value {
    toml::from_str(&project.manifest()).unwrap()
}

pub fn pinned_version(project: &Project) -> String {
    manifest_json(project)["tools"]["demo"]["version"].as_str().unwrap().to_owned()
}

/// One key of each artifact of a tool.
pub fn artifact_values(project: &Project, tool: &str, key: &str) -> Vec<String> {
    let artifacts = manifest_json(project)["tools"][tool]["artifacts"].as_array().unwrap().clone();
    artifacts.iter().map(|artifact| artifact[key].as_str().unwrap_or_default().to_owned()).collect()
}

/// Checks that a command fails in this way and leaves the manifest alone.
#[track_caller]
pub fn assert_refused(project: &Project, call: Call, code: i32, text: &str) -> Run {
    let before = project.manifest();
    let run = call.fails(code, text);
    assert_eq!(project.manifest(), before);
    run
}

const LOCK_TARGETS: &str = r#"["linux-x86_64-gnu", "linux-x86_64-musl", "linux-aarch64-gnu", "linux-aarch64-musl", "macos-x86_64", "macos-aarch64"]"#;

impl Project {
    pub(super) fn pin_locked(&self, version: &str, keys: &str, entries: &str) {
        self.write_manifest(tool("demo", version, keys));
        let head = format!("format = 1\ntargets = {LOCK_TARGETS}\n[made_from]\nversion = '{version}'\n{keys}\n");
        self.write("work/locks/demo.toml", head + entries);
    }

    pub fn lock(&self) -> String {
        fs::read_to_string(self.path("work/locks/demo.toml")).unwrap()
    }
}
