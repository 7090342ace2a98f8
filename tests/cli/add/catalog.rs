//! Adding a tool from the built-in catalog.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn copies_from_the_catalog_without_a_request() {
    let project = Project::new();
    project.hatpin("add goose codex --offline").ok().says("added goose").says("added codex");
    let mut catalog: serde_json::Value = toml::from_str(&std::fs::read_to_string(real::CATALOG).unwrap()).unwrap();
    catalog["tools"]["codex"].as_object_mut().unwrap().remove("optional").unwrap();
    assert_eq!(
        manifest_json(&project)["tools"],
        json!({ "goose": catalog["tools"]["goose"], "codex": catalog["tools"]["codex"] })
    );
    assert_refused(&project, project.hatpin("add goose"), 2, "hatpin update goose");

    project.hatpin("add opencode --source npm --target linux/arm64").ok();
    assert_eq!(artifact_values(&project, "opencode", "npm"), ["opencode-linux-arm64@{version}"]);
}

#[test]
fn a_catalog_tool_at_another_version_is_measured() {
    let project = Project::new();
    project.hatpin("add goose@9.0.0").fails(5, "other source does not have 9.0.0");

    let (package, tarball) =
        ("opencode-linux-arm64", tar_gz(&[("package/bin/opencode", 0o755, &script("opencode", "9.0.0"))]));
    project.server.put_package(package, "9.0.0", tarball.clone());
    project.hatpin("add opencode@9.0.0 --source npm --target linux/arm64").ok().says("added opencode 9.0.0");
    assert_eq!(artifact_values(&project, "opencode", "sha256"), [sha256(tarball)]);
}

#[test]
fn the_advice_for_a_catalog_tool_with_missing_artifacts_works() {
    let project = Project::new();
    let tarball = tar_gz(&[("package/bin/opencode", 0o755, &script("opencode", "9.0.0"))]);
    project.server.put_package("opencode-linux-arm64", "9.0.0", tarball);
    let mirror = format!("https://github.com/={}", project.server.url("/"));
    let error = project.hatpin("add opencode@9.0.0").env("HATPIN_MIRROR", &mirror).fails(2, "are missing").stderr;
    for step in error.split('`').filter_map(|quoted| quoted.strip_prefix("hatpin ")) {
        project.hatpin(step).env("HATPIN_MIRROR", &mirror).ok();
    }
    assert_eq!(manifest_json(&project)["tools"]["opencode"]["version"], "9.0.0");
}

#[test]
fn a_catalog_tool_comes_and_goes_with_its_lock_and_needs_no_network() {
    let project = Project::new();
    project.hatpin("add hermes --dry-run").ok().says("+name = \"boto3\"");
    assert!(project.names_in("work").is_empty());

    project.hatpin("add hermes gemini node --offline").ok();
    let copied = fs::read_to_string(project.path("work/locks/hermes.toml")).unwrap();
    assert_eq!(copied, include_str!("../../../locks/hermes.toml"));
    project.hatpin("check").ok();
    let manifest = project.manifest();
    let (tools, node) = manifest.split_once("[tools.node]").unwrap();
    assert!(!tools.contains("optional = true") && node.contains("optional = true"));

    project.write_manifest(project.manifest().replace("0.58.0", "0.59.0"));
    let run = project.hatpin("check --json").fails(2, "it is for 0.58.0, not 0.59.0");
    assert_eq!(run.json()["tools"][0]["error"]["code"], "bad-lock");
    project.hatpin("remove gemini").ok();
    assert_eq!(project.names_in("work/locks"), ["hermes.toml"]);
}
