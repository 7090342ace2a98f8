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

#[test]
fn add_says_what_a_newcomer_would_not_expect() {
    let project = Project::new();
    let unknown = project.hatpin("add ruff").fails(2, "hatpin add pypi:ruff");
    unknown.says("hatpin add npm:ruff").says("hatpin add github:OWNER/ruff");
    assert!(project.server.paths().is_empty());
    project.hatpin("add node").ok().says("private runtime").says("stays off PATH");
    project.hatpin("add goose").ok().says("hatpin outdated goose");
}

#[test]
fn the_catalogs_package_under_another_name_gets_its_settings() {
    let project = Project::new();
    let tarball = tar_gz(&[("package/claude", 0o755, &script("claude", "9.0.0"))]);
    let fields = json!({ "os": ["linux"], "cpu": ["x64"] });
    serve_npm_versions(
        &project,
        real::CLAUDE,
        "9.0.0",
        &[npm_version(&project, real::CLAUDE, "9.0.0", &tarball, fields)],
    );
    project.hatpin(&format!("add npm:{} --name mine", real::CLAUDE)).ok();
    let added = manifest_json(&project)["tools"]["mine"].take();
    assert_eq!(added["env"]["DISABLE_AUTOUPDATER"], "1");
    assert_eq!(added["purl"], "pkg:npm/@anthropic-ai/claude-code@{version}");

    let purl_line = project.manifest().lines().find(|line| line.starts_with("purl")).unwrap().to_owned();
    project.write_manifest(project.manifest().replace(&purl_line, ""));
    project.hatpin("update mine --refresh").ok();
    assert_eq!(manifest_json(&project)["tools"]["mine"]["purl"], added["purl"]);
}

#[test]
fn a_codex_with_a_self_updating_daemon_comes_with_the_remedy() {
    let project = Project::new();
    project.hatpin("add codex --source npm --target linux/arm64").ok().never_says("daemon");
    let program = "package/vendor/aarch64-unknown-linux-musl/bin/codex";
    for (version, has_daemon) in [("0.156.2", false), ("0.157.0", true)] {
        let tarball = tar_gz(&[(program, 0o755, &script("codex", version))]);
        project.server.put_package("@openai/codex", &format!("{version}-linux-arm64"), tarball);
        let run = project.hatpin(&format!("update codex@{version}")).ok();
        assert_eq!(run.stderr.contains("codex --no-daemon"), has_daemon, "{}", run.stderr);
    }
}

#[test]
fn the_advice_for_a_machine_that_the_catalog_has_no_build_for_works() {
    let project = Project::new();
    let bytes = tar_gz(&[("goose", 0o755, &elf("x86_64"))]);
    let release = github_release(&project, "v1.50.0", &[("goose-x86_64-unknown-linux-musl.tar.gz", &bytes)]);
    project.server.put("/repos/aaif-goose/goose/releases/tags/v1.50.0", release.to_string());
    project.server.put("/repos/aaif-goose/goose/releases", json!([release]).to_string());

    let fetch = || project.hatpin("fetch goose --target linux-x86_64-musl");
    let error = fetch().fails(2, "has no artifact").stderr;
    let advice = error.split('`').find_map(|quoted| quoted.strip_prefix("hatpin ")).unwrap();
    // The stand-in is only a header, so it cannot be run.
    on_github(&project, advice).arg("--no-probe").ok();
    fetch().ok();
}
