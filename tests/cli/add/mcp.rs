//! MCP servers, which often have neither `--help` nor `--version`, and the probe key `stdin`.

use serde_json::json;

use crate::support::*;

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}"#;

/// Refuses every argument. It answers one request, and then runs until it is killed.
const SERVER: &[u8] = br#"#!/bin/sh
[ $# = 0 ] || exit 1
read -r request
case $request in *'"initialize"'*) echo '{"result":{"serverInfo":{}}}' ;; esac
exec sleep 600
"#;

#[test]
fn add_falls_back_to_initialize_and_records_that_probe() {
    let project = Project::new();
    project.server.put("/demo-1.0.0", tar_gz(&[("demo", 0o755, SERVER)]));
    project.hatpin("add demo@1.0.0 --url").arg(format!("any={}", project.server.url("/demo-{version}"))).ok();

    let probes = manifest_json(&project)["tools"]["demo"]["probes"].take();
    assert_eq!((probes.as_array().unwrap().len(), &probes[0]["expect"]), (1, &json!("serverInfo")));
    assert_eq!(project.hatpin("install --json").ok().json()["tools"][0]["probed"], true);
    project.hatpin("check").ok().never_says("no probe expects");
}

#[test]
fn a_probe_with_input_fails_if_the_answer_never_comes() {
    let project = Project::new();
    let probe = r#"probes = [{ args = [], stdin = "hello\n", expect = "serverInfo" }]"#;
    project.pin("1.0.0", &tar_gz(&[("demo", 0o755, SERVER)]), probe);
    project.hatpin("install").fails(2, "format = 2");
    set_format_2(&project, "");
    project.hatpin("install --probe-timeout 1").fails(6, "serverInfo");
}

#[test]
fn a_command_that_never_reads_a_large_input_cannot_hold_the_probe_up() {
    let project = Project::new();
    let probe = format!("probes = [{{ args = [], stdin = '{}', expect = 'ready' }}]", "x".repeat(300_000));
    project.pin("1.0.0", b"#!/bin/sh\necho ready\nexec sleep 600\n", &probe);
    set_format_2(&project, "");
    project.hatpin("install --probe-timeout 300").ok();
}

/// Starts the server as an agent's configuration would, from another directory.
fn assert_answers(project: &Project, command: &str, server_name: &str) {
    let script = format!(
        r#"cd /; mkfifo "$HOME/done"
           {{ echo '{INITIALIZE}'; cat "$HOME/done"; }} |
             hatpin run --manifest "$HOME/../work/pins.toml" {command} | {{ head -n 1; : >"$HOME/done"; }}"#
    );
    assert_eq!(shell(project, &script).ok().json()["result"]["serverInfo"]["name"], server_name);
}

#[test]
#[ignore = "needs real packages, Node and npm"]
fn the_real_filesystem_server() {
    let project = Project::new();
    real::serve_tarballs_in(&project, "mcp/npm", "");
    project.hatpin("add npm:@modelcontextprotocol/server-filesystem --probe-timeout 120").ok();
    assert!(project.manifest().contains("stdin = "), "{}", project.manifest());
    assert_answers(&project, "mcp-server-filesystem /usr", "secure-filesystem-server");
}

#[test]
#[ignore = "needs real packages, Python and uv"]
fn the_real_git_server() {
    let project = Project::new();
    real::serve_wheels_in(&project, "mcp/pypi", "");
    project.with_uv("add pypi:mcp-server-git --python ==3.11.* --target linux-x86_64-gnu --probe-timeout 120").ok();
    project.with_index("fetch").ok();
    assert_answers(&project, "mcp-server-git", "mcp-git");
}
