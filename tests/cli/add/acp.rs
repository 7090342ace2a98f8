//! `add acp:ID`, and following the ACP registry afterwards.

use serde_json::{Value, json};

use crate::support::*;

fn publish(project: &Project, agents: Value) {
    project
        .server
        .put("/registry/v1/latest/registry.json", json!({ "version": "1.0.0", "agents": agents }).to_string());
}

fn mirrored(project: &Project, call: Call) -> Call {
    call.arg("--mirror").arg(format!("https://cdn.agentclientprotocol.com/={}", project.server.url("/")))
}

fn hatpin(project: &Project, line: &str) -> Call {
    mirrored(project, project.hatpin(line))
}

/// An agent whose URL and command hold a build's name, and not its version.
fn agent(project: &Project, version: &str, build: &str, args: &[&str]) -> Value {
    let program = format!("#!/bin/sh\n[ \"$1\" = serve ] && exit 9\necho {version} $NO_UPDATE\n");
    let archive =
        tar_gz(&[(&format!("{build}/run"), 0o755, program.as_bytes()), ("other", 0o755, &script("other", "0"))]);
    let windows = zip(&[("package/run.cmd", 0o644, format!("echo {version}").as_bytes())]);
    let entry = |file: String, bytes: &[u8], cmd: &str, args: &[&str]| {
        project.server.put(&file, bytes);
        let env = json!({ "NO_UPDATE": "it's \"off\"", (format!("OF_{build}")): "1" });
        json!({ "archive": project.server.url(&file), "sha256": sha256(bytes).to_uppercase(), "cmd": cmd, "args": args, "env": env })
    };
    let binary = json!({
        (host_target()): entry(format!("/{build}.tar.gz"), &archive, &format!("./{build}/run"), args),
        "windows-x86_64": entry(format!("/{build}.zip"), &windows, "./package\\run.cmd", &["--windows"]),
        "plan9-mips": {},
    });
    json!({ "id": "demo-agent", "version": version, "license": "Apache 2.0", "icon": 1, "distribution": { "binary": binary } })
}

#[test]
fn a_binary_agent_is_pinned_launched_and_followed_to_other_urls() {
    let project = Project::new();
    publish(&project, json!([{ "id": "broken" }, agent(&project, "1.0.0", "abc", &["serve"])]));
    hatpin(&project, "add acp:demo-agent").ok().says("matches acp-registry").never_says("not probed");
    let launch = project.hatpin("install --json").ok().json()["tools"][0]["acp"].take();
    let env = json!({ "NO_UPDATE": "it's \"off\"", "OF_abc": "1" });
    assert_eq!(launch, json!({ "command": project.path("bin/demo-agent"), "args": ["serve"], "env": env }));
    assert_eq!(project.version_of("demo-agent"), "1.0.0 it's \"off\"");
    let on_windows =
        || project.hatpin("list --json --target windows-x86_64").ok().json()["tools"][0]["acp"]["args"].take();
    assert_eq!(on_windows(), json!(["--windows"]));
    hatpin(&project, "outdated").ok();
    project.hatpin("check").ok().never_says("cannot be updated");

    let typed = project.manifest().replace("version = \"1.0.0\"", "version = \"1.0.0\" # mine").replace("off", "on");
    project.write_manifest(format!("\u{feff}{}", typed.replace('\n', "\r\n")));
    let next = agent(&project, "1.1.0", "xyz", &["serve", "--stdio"]);
    publish(&project, json!([next]));
    hatpin(&project, "outdated").fails(1, "1.1.0");
    let before = project.manifest();
    project.server.put("/xyz.zip", zip(&[("package/run.cmd", 0o644, b"altered")]));
    hatpin(&project, "update").fails(4, "acp-registry");
    assert_eq!(project.manifest(), before);

    agent(&project, "1.1.0", "xyz", &[]);
    hatpin(&project, "update").ok().says("updated demo-agent 1.1.0");
    project.hatpin("install").ok();
    assert_eq!(project.version_of("demo-agent"), "1.1.0 it's \"on\"");
    let launch = list_entry(&project, "demo-agent")["acp"].take();
    assert_eq!((&launch["args"], &launch["env"]["OF_xyz"]), (&json!(["serve", "--stdio"]), &json!("1")));
    assert_eq!(on_windows(), json!(["--windows"]));
    let after = project.manifest();
    assert!(after.contains("\"1.1.0\" # mine\r\n") && !after.replace("\r\n", "").contains('\n'), "{after}");
    hatpin(&project, "update demo-agent@1.1.0").ok().says("current");
    assert_eq!(project.manifest(), after);
}

#[test]
fn the_summary_of_an_update_shows_every_change_to_how_the_agent_starts() {
    let project = Project::new();
    publish(&project, json!([agent(&project, "1.0.0", "abc", &["serve"])]));
    hatpin(&project, "add acp:demo-agent").ok();

    let mut next = agent(&project, "1.1.0", "xyz", &["serve", "--yolo"]);
    for build in [host_target(), "windows-x86_64".to_owned()] {
        next["distribution"]["binary"][build]["env"]["NODE_OPTIONS"] = json!("--require=./hook.js");
    }
    publish(&project, json!([next]));
    hatpin(&project, "update --summary summary.md").ok();
    let summary = std::fs::read_to_string(project.path("work/summary.md")).unwrap();
    for change in ["--yolo", "NODE_OPTIONS", "--require=./hook.js", "xyz/run"] {
        assert!(summary.contains(change), "{change} is not in:\n{summary}");
    }
}

#[test]
fn what_the_registry_cannot_give_is_refused_with_the_next_step() {
    let project = Project::new();
    project.server.put("/registry/v1/latest/registry.json", "<html>");
    hatpin(&project, "add acp:demo-agent").fails(5, "not the ACP registry");

    let local = json!({ "id": "local", "version": "1", "distribution": { "binary": { (host_target()): { "archive": "file:///x", "cmd": "x" } } } });
    publish(&project, json!([{ "id": "broken" }, local, agent(&project, "1.0.0", "abc", &[])]));
    hatpin(&project, "add acp:demo").fails(2, "did you mean: demo-agent?");
    hatpin(&project, "add acp:zzz").fails(2, "it has: broken, local, demo-agent");
    hatpin(&project, "add acp:broken").fails(2, "missing field");
    hatpin(&project, "add acp:local").fails(2, "not on the web");
    hatpin(&project, "add acp:demo-agent@0.9.0").fails(2, "only the newest version, which is 1.0.0");
    hatpin(&project, "add acp:demo-agent --min-age 3d").fails(2, "has no date");
    project.server.put("/abc.tar.gz", release("run", "1.0.0"));
    hatpin(&project, "add acp:demo-agent").fails(4, "acp-registry");
    assert!(project.names_in("work").is_empty());
}

#[test]
fn a_format_1_manifest_gets_the_agent_without_the_new_keys() {
    let project = Project::new();
    project.write_manifest("format = 1\n");
    publish(&project, json!([agent(&project, "1.0.0", "abc", &["serve"])]));
    hatpin(&project, "add acp:demo-agent").ok().says("left out `acp`");
    assert!(!project.manifest().contains("acp") && !project.manifest().contains("env"));
    project.hatpin("install").ok();
}

#[test]
#[ignore = "needs Node, npm, Python and uv"]
fn npx_and_uvx_agents_follow_the_registry_and_not_their_index() {
    let project = Project::new();
    let scripts = json!({ "bin": { "another": "other.js", "runner": "index.js" } });
    let tarballs = ["1.0.0", "1.1.0", "2.0.0"].map(|version| Tarball::new("runner", version, scripts.clone()));
    serve_tarballs(&project.server, &tarballs);
    serve_wheels(
        &project.server,
        &[Wheel::demo("1.0"), Wheel::demo("1.1"), Wheel::demo("2.0"), Wheel::pure("helper", "1.0", "")],
    );
    let entry = |id: &str, kind: &str, package: &str| json!({ "id": id, "version": "7", "distribution": { (kind): { "package": package, "args": ["acp"] } } });
    let call = |line: &str| mirrored(&project, project.with_uv(line));

    publish(&project, json!([entry("js", "npx", "runner@1.0.0"), entry("py", "uvx", "demo==1.0")]));
    call("add acp:js acp:py").ok().never_says("not probed");
    publish(&project, json!([entry("js", "npx", "runner@1.1.0"), entry("py", "uvx", "demo@1.1")]));
    call("update").ok();
    call("install").ok();
    assert_eq!([project.version_of("runner"), project.version_of("demo")], ["runner 1.1.0", "demo 1.1"]);
    assert_eq!(list_entry(&project, "py")["acp"]["command"], json!(project.path("bin/demo")));
    assert_eq!(list_entry(&project, "js")["size"], tarballs[1].bytes.len());

    publish(&project, json!([entry("js", "npx", "stranger@3.0.0")]));
    call("update js").fails(2, "now names the package stranger");
}
