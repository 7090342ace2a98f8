//! What holds for `add`, whatever the source.

use serde_json::json;

use crate::support::*;

#[test]
fn refuses_what_makes_no_sense_before_any_request() {
    let project = Project::new();
    for (line, text) in [
        ("add acme/demo", "github:OWNER/REPO"),
        ("add github:acme/..", "is not a repository"),
        ("add goose --bin x", "copied as it is"),
        ("add npm:a npm:b --name c", "one tool"),
        ("add demo@../1 --url any=http://127.0.0.1:1/{version}", "not an exact version"),
        ("add demo@1 --url any=http://127.0.0.1:1/{platform}", "{os} and {arch}"),
    ] {
        on_github(&project, line).fails(2, text);
    }
    assert!(project.server.paths().is_empty() && project.names_in("work").is_empty());
}

#[test]
fn the_manifests_targets_are_all_that_is_added_asked_for_and_missed() {
    let project = Project::new();
    project.write_manifest("format = 2\ntargets = ['linux/arm64/v9', 'macos-aarch64']\n");
    project.hatpin("add goose").ok();
    assert_eq!(artifact_values(&project, "goose", "target"), ["linux-aarch64-gnu", "macos-aarch64"]);
    project.hatpin("check --strict").ok();
    project.write_manifest(project.manifest().replace("'macos-aarch64'", "'macos-x86_64'"));
    project.hatpin("check").fails(2, "no artifact for macos-x86_64");

    let tables = project.publish("demo", "1.0.0", b"", "", "");
    let gone = artifact("demo", "windows-x86_64", &project.server.url("/gone-{version}"), b"gone", "");
    project.write_manifest(format!("format = 2\ntargets = ['linux/amd64']\n{tables}{gone}"));
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    project.hatpin("update demo@2.0.0").ok().says("dropped");
}

#[test]
fn the_version_probe_names_the_one_command_that_prints_it() {
    let project = Project::new();
    project
        .server
        .put("/t-1.2.0", tar_gz(&[("server", 0o755, &script("server", "")), ("tsc", 0o755, &script("tsc", "1.2.0"))]));
    project.hatpin(&format!("add t@1.2.0 --bin server --bin tsc --url any={}", project.server.url("/t-1.2.0"))).ok();
    let probes = json!([{ "args": ["--help"] }, { "bin": "tsc", "args": ["--version"], "expect": "{version}" }]);
    assert_eq!(manifest_json(&project)["tools"]["t"]["probes"], probes);
}
