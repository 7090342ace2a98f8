//! Each way of adding a tool ends in a pin that installs.

use serde_json::json;

use crate::support::*;

/// A project whose repository has one release, with one archive for this machine.
fn releasing(files: &[(&str, u32, &[u8])]) -> Project {
    let project = Project::new();
    serve_releases(&project, vec![github_release(&project, "v1.2.0", &[(&for_host("demo-HOST.zip"), &zip(files))])]);
    project
}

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
fn picks_each_targets_asset_from_github_and_can_then_update() {
    let project = Project::new();
    let publish = |version: &str| {
        let (own, other) =
            (format!("demo-{version}-HOST.tar.gz"), format!("demo-{version}-{OTHER_ARCH}-linux-musl.gz"));
        let (own, bytes, foreign) = (for_host(&own), release("demo", version), gzip(&elf(OTHER_ARCH)));
        let sums = format!("{}  {own}\n{}  {other}\n", sha256(&bytes), sha256(&foreign));
        let decoys =
            ["demo-HOST.tar.gz.sig", "demo-HOST.deb", "demo-server-HOST.zip", "demo-installer.sh"].map(for_host);
        let mut files = vec![(own.as_str(), &bytes[..]), (&other, &foreign), ("SHA256SUMS", sums.as_bytes())];
        files.extend(decoys.iter().map(|name| (name.as_str(), &b"decoy"[..])));
        github_release(&project, &format!("cli/v{version}"), &files)
    };
    serve_releases(&project, vec![publish("1.3.0"), publish("1.2.0")]);

    on_github(&project, "add github:acme/demo@1.2.0").ok().says("matches github-digest, checksum-file");
    assert!(artifact_values(&project, "demo", "target").contains(&format!("linux-{OTHER_ARCH}")));
    let probes = json!([{ "args": ["--help"] }, { "args": ["--version"], "expect": "{version}" }]);
    assert_eq!(manifest_json(&project)["tools"]["demo"]["probes"], probes);
    assert_eq!(project.manifest().matches("1.2.0").count(), 1);

    on_github(&project, "update").ok().says("matches github-digest, checksum-file");
    project.hatpin("install").ok();
    assert_eq!(project.version_of("demo"), "demo 1.3.0");
}

#[test]
fn lists_the_assets_when_it_cannot_tell() {
    let project = Project::new();
    let (client, server, bytes) = (for_host("client-HOST"), for_host("server-HOST"), script("demo", "1.2.0"));
    serve_releases(&project, vec![github_release(&project, "v1.2.0", &[(&client, &bytes), (&server, &bytes)])]);
    on_github(&project, "add github:acme/demo").fails(2, &format!("{client}, {server}")).says("--asset");

    on_github(&project, "add github:acme/demo --asset server --range ^1 --min-age 3d").ok();
    assert!(artifact_values(&project, "demo", "url")[0].ends_with(&server));
    assert_eq!(manifest_json(&project)["tools"]["demo"]["range"], "^1");
}

#[test]
fn finds_an_executable_with_another_name() {
    let program = script("dm", "1.2.0");
    let project = releasing(&[("demo-1.2.0/dm", 0o755, &program), ("demo-1.2.0/README", 0o755, b"Read me")]);
    on_github(&project, "add github:acme/demo").ok();
    assert_eq!(manifest_json(&project)["tools"]["demo"]["bin"], json!({ "dm": "demo-{version}/dm" }));
    project.hatpin("install").ok();
    assert_eq!(project.version_of("dm"), "dm 1.2.0");
}

#[test]
fn an_executable_named_for_its_machine_takes_the_tools_name() {
    let project = releasing(&[(&format!("demo_{HOST_ARCH}"), 0o755, &script("demo", "1.2.0"))]);
    on_github(&project, "add github:acme/demo").ok();
    assert_eq!(manifest_json(&project)["tools"]["demo"]["bin"], json!({ "demo": format!("demo_{HOST_ARCH}") }));
}

#[test]
fn a_catalog_tool_at_another_version_is_measured() {
    let project = Project::new();
    project.hatpin("add goose@9.0.0").fails(5, "--source npm");

    let (package, tarball) =
        ("opencode-linux-arm64", tar_gz(&[("package/bin/opencode", 0o755, &script("opencode", "9.0.0"))]));
    project.server.put_package(package, "9.0.0", tarball.clone());
    project.hatpin("add opencode@9.0.0 --source npm --target linux/arm64").ok().says("added opencode 9.0.0");
    assert_eq!(artifact_values(&project, "opencode", "sha256"), [sha256(tarball)]);
}

#[test]
fn lists_the_executables_when_it_cannot_tell() {
    let program = script("demo", "1.2.0");
    let project = releasing(&[("bin/one", 0o755, &program), ("bin/two", 0o755, &program)]);
    on_github(&project, "add github:acme/demo").fails(2, "candidates: bin/one, bin/two");
    on_github(&project, "add github:acme/demo --bin one --bin other=bin/two").ok();
    assert_eq!(manifest_json(&project)["tools"]["demo"]["bin"], json!({ "one": "bin/one", "other": "bin/two" }));
}

#[test]
fn writes_only_probes_that_pass() {
    let project = releasing(&[("demo", 0o755, b"#!/bin/sh\necho usage\n")]);
    on_github(&project, "add github:acme/demo").ok().says("add the probe");
    assert_eq!(manifest_json(&project)["tools"]["demo"]["probes"], json!([{ "args": ["--help"] }]));

    let project = releasing(&[("demo", 0o755, b"#!/bin/sh\necho no display >&2; exit 1\n")]);
    on_github(&project, "add github:acme/demo").fails(6, "no display").says("--no-probe");
    on_github(&project, "add github:acme/demo --no-probe").ok().says("not probed");
    assert_eq!(manifest_json(&project)["tools"]["demo"]["probes"], json!([]));
}

#[test]
fn follows_a_wrappers_packages_and_aliases() {
    let project = Project::new();
    let (own, other) = (for_host("1.2.0-HOST"), format!("@acme/demo-linux-{OTHER_ARCH}"));
    let wrapper = json!({
        "description": "Says \"hi\"\n[tools.injected]",
        "bin": { "demo": "cli.js" },
        "optionalDependencies": {
            for_host("@acme/demo-HOST"): format!("npm:@acme/demo-cli@{own}"),
            &other: "1.2.0",
            "@img/sharp-win32-x64": "^0.33.5",
        },
    });
    let versions = [("1.2.0", wrapper), (&own, json!({}))]
        .map(|(version, fields)| npm_version(&project, "@acme/demo-cli", version, &npm_tarball("1.2.0"), fields));
    serve_npm_versions(&project, "@acme/demo-cli", "1.2.0", &versions);
    project.hatpin("add npm:@acme/demo-cli").fails(5, &format!("linux-{OTHER_ARCH}")).says("--target");

    project.server.put_package(&other, "1.2.0", tar_gz(&[("package/demo", 0o644, &elf(OTHER_ARCH))]));
    project.hatpin("add npm:@acme/demo-cli").ok().says("matches npm-integrity");
    let mut packages = artifact_values(&project, "demo", "npm");
    packages.sort();
    assert_eq!(packages, [for_host("@acme/demo-cli@{version}-HOST"), format!("{other}@{{version}}")]);
    assert_eq!(manifest_json(&project)["tools"]["demo"]["description"], versions[0]["description"]);
    project.hatpin("install").ok();
    assert_eq!(project.version_of("demo"), "demo 1.2.0");
}

#[test]
fn a_url_template_finds_the_servers_spellings() {
    let project = Project::new();
    let go_name = |arch| if arch == "x86_64" { "amd64" } else { "arm64" };
    project.server.put(&format!("/1.2.0/demo_{HOST_OS}_{}", go_name(HOST_ARCH)), script("demo", "1.2.0"));
    project.server.put(&format!("/1.2.0/demo_linux_{}", go_name(OTHER_ARCH)), elf(OTHER_ARCH));
    project.server.put("/stable", "1.2.0\n");
    let (url, upstream) = (project.server.url("/{version}/demo_{os}_{arch}"), project.server.url("/stable"));
    project.hatpin(&format!("add demo --url {url}")).fails(2, "NAME@VERSION");
    project.hatpin(&format!("add demo@9 --url {url}")).fails(2, "/9/demo_linux_amd64");

    project.hatpin(&format!("add demo --url {url} --upstream {upstream}")).ok();
    assert_eq!(artifact_values(&project, "demo", "target").len(), 2);
    project.hatpin("install").ok();
    project.hatpin("outdated").ok().says("1.2.0   1.2.0");
}

#[test]
fn a_plain_url_needs_a_target() {
    let project = Project::new();
    project.server.put("/demo-1.2.0", script("demo", "1.2.0"));
    let url = project.server.url("/demo-1.2.0");
    project.hatpin(&format!("add demo@1.2.0 --url {url}")).fails(2, "--url TARGET=TEMPLATE");
    project.hatpin(&format!("add demo@1.2.0 --url any={url}")).ok();
    assert_eq!(artifact_values(&project, "demo", "url"), [project.server.url("/demo-{version}")]);
    assert_refused(
        &project,
        project.hatpin(&format!("add again@1.2.0 --bin demo --url any={url}")),
        2,
        "both have the command",
    );
}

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
