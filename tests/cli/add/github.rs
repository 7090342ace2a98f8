//! Adding a tool from a repository's GitHub releases.

use serde_json::json;

use crate::support::*;

/// A project whose repository has one release, with one archive for this machine.
fn releasing(files: &[(&str, u32, &[u8])]) -> Project {
    let project = Project::new();
    serve_releases(&project, vec![github_release(&project, "v1.2.0", &[(&for_host("demo-HOST.zip"), &zip(files))])]);
    project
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
fn a_missing_repository_mentions_the_token() {
    let project = Project::new();
    on_github(&project, "add github:acme/nonesuch").fails(2, "a private repository needs a GITHUB_TOKEN");
}
