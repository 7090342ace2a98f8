//! Adding real agents from npm, served from loopback.

use std::io::read_to_string;

use serde_json::Value;

use crate::support::*;

/// Serves a real tarball. Its metadata is its own `package.json`, as on a registry.
fn publish(project: &Project, name: &str, version: &str) -> Value {
    let bytes = real::tarball(name, version);
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(&bytes[..]));
    let mut entries = archive.entries().unwrap().map(Result::unwrap);
    let entry = entries.find(|entry| *entry.path_bytes() == *b"package/package.json").unwrap();
    npm_version(project, name, version, &bytes, serde_json::from_str(&read_to_string(entry).unwrap()).unwrap())
}

/// The digest that the catalog has for a package.
fn in_catalog(tool: &str, npm: &str) -> String {
    let catalog: Value = toml::from_str(&std::fs::read_to_string(real::CATALOG).unwrap()).unwrap();
    let artifacts = catalog["tools"][tool]["artifacts"].as_array().unwrap();
    artifacts.iter().find(|artifact| artifact["npm"] == npm).unwrap()["sha256"].as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs real packages"]
fn adds_codex_through_its_aliases_and_installs_it() {
    let project = Project::new();
    let versions = ["0.154.0", "0.154.0-linux-x64"].map(|version| publish(&project, "@openai/codex", version));
    serve_npm_versions(&project, "@openai/codex", "0.154.0", &versions);

    project.hatpin("add npm:@openai/codex --target linux/amd64").ok().says("matches npm-integrity");
    assert_eq!(artifact_values(&project, "codex", "target"), ["linux-x86_64"]);
    assert_eq!(
        artifact_values(&project, "codex", "sha256"),
        [in_catalog("codex", "@openai/codex@{version}-linux-x64")]
    );
    project.hatpin("check --strict").ok();
    project.hatpin("install --no-cache").verbose().ok().says("probing `codex --version`");
    assert_eq!(project.version_of("codex"), "codex-cli 0.154.0");
    assert!(project.path("bin/codex").canonicalize().unwrap().with_file_name("codex-code-mode-host").is_file());
}

#[test]
#[ignore = "needs real packages"]
fn adds_opencode_for_two_cpus_and_installs_it() {
    let project = Project::new();
    for name in ["opencode-ai", "opencode-linux-x64", "opencode-linux-arm64"] {
        serve_npm_versions(&project, name, "1.18.33", &[publish(&project, name, "1.18.33")]);
    }
    project.hatpin("add npm:opencode-ai --target linux/amd64,linux/arm64").ok().says("added opencode 1.18.33");
    assert_eq!(artifact_values(&project, "opencode", "target"), ["linux-x86_64-gnu", "linux-aarch64-gnu"]);
    assert_eq!(
        artifact_values(&project, "opencode", "sha256")[0],
        in_catalog("opencode", "opencode-linux-x64@{version}")
    );
    project.hatpin("check --strict").ok();
    project.hatpin("install --no-cache").ok();
    assert_eq!(project.version_of("opencode"), "1.18.33");
}
