//! Replays the transcripts of the guides with real packages.

use super::terminal_with_goose;
use crate::support::*;

const CODEX: &str = "@openai/codex";

fn serve_prettier(project: &Project) {
    serve_tarballs(&project.server, &[Tarball::of(real::tarball("prettier", "3.6.2"))]);
}

#[test]
#[ignore = "needs real packages and npm"]
fn getting_started() {
    let project = Project::new();
    real::serve(&project.server, CODEX, "0.154.0-linux-x64");
    serve_prettier(&project);
    let mut terminal = terminal_with_goose(&project, "guides/getting-started");
    for name in ["add", "run", "add-other", "install", "drift"] {
        terminal.replay(name);
    }
}

#[test]
#[ignore = "needs the real Goose and git"]
fn shims() {
    let project = Project::new();
    let mut terminal = terminal_with_goose(&project, "guides/shims");
    terminal.script(
        "git init; hatpin add goose; git add .; git commit -m 'Pin Goose'
         git switch -c try-new-goose; hatpin update goose@1.52.0; git commit -am 'Update Goose'; git switch main",
    );
    terminal.run("profile");
    terminal.script("hatpin trust --revoke");
    for name in ["trust", "branches", "run"] {
        terminal.replay(name);
    }
}

#[test]
#[ignore = "needs real packages and npm"]
fn monorepos() {
    const PAGE: &str = "guides/monorepos";

    let project = Project::new();
    real::serve(&project.server, CODEX, "0.154.0-linux-x64");
    serve_prettier(&project);
    let mut terminal = terminal_with_goose(&project, PAGE);
    terminal.script(r#"hatpin add goose codex; PATH="$(hatpin shims):$PATH""#);
    project.write("home/shop/services/billing/pins.toml", snippet(PAGE, "include"));
    terminal.replay("service");
    terminal.script("cd ~/shop");
    terminal.replay("local");
    terminal.replay("global");
}

#[test]
#[ignore = "needs real packages and npm"]
fn mcp_servers() {
    const PAGE: &str = "guides/mcp-servers";

    let project = Project::new();
    real::serve_tarballs_in(&project, "mcp/npm", "");
    let mut terminal = Terminal::open(&project, PAGE);
    terminal.replay("add");
    terminal.run("add-global");

    for (name, dir) in [("project-config", "~/shop"), ("user-config", "/")] {
        let config: serde_json::Value = serde_json::from_str(&snippet(PAGE, name)).unwrap();
        let server = &config["mcpServers"]["files"];
        let args: Vec<_> = server["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()).collect();
        let request = serde_json::json!({
            "jsonrpc": "2.0",
            "id": 1,
            "method": "initialize",
            "params": { "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } },
        });
        let start = format!("{} {}", server["command"], args.join(" "));
        let answer = terminal.script(&format!("mkdir -p ~/notes; cd {dir}; echo '{request}' | {start}"));
        assert!(answer.contains("serverInfo"), "{answer}");
    }
}

#[test]
#[ignore = "needs real packages and npm"]
fn beside_mise() {
    let project = Project::new();
    serve_prettier(&project);
    let lock = "[[tools.\"npm:prettier\"]]\nversion = \"3.6.2\"\nbackend = \"npm:prettier\"\n";
    project.write("home/shop/mise.lock", lock);
    Terminal::open(&project, "guides/mise").replay("import");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs real packages and docker-registry"]
fn images() {
    let (project, base_server) = (Project::new(), Server::start());
    for version in ["0.154.0-linux-x64", "0.154.0-linux-arm64"] {
        real::serve(&project.server, CODEX, version);
    }
    // Nothing is run in this base, so it needs only what hatpin looks for.
    let files = image::base_layer(&[("bin/sh", image::BaseEntry::File)]);
    let base = image::serve_base(&base_server, &["amd64", "arm64"], &[files], serde_json::json!({}));
    let registry = daemons::Registry::start(daemons::Login::None);

    let mut terminal = terminal_with_goose(&project, "guides/images");
    terminal.alias("bases.example", base_server.host());
    terminal.alias("images.example", registry.host());
    terminal.script(&format!("hatpin add goose codex; BASE={base}"));
    for name in ["base", "archive", "push", "architectures"] {
        terminal.replay(name);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_image_without_a_base_works_under_any_mount_point() {
    let project = Project::with_demo();
    project.write("home/shop/pins.toml", project.manifest());
    let mut terminal = Terminal::open(&project, "guides/images");
    terminal.alias("oci://images.example/agent-tools:1", "layout");
    terminal.run("volume");

    let layout = image::Layout(project.path("home/shop/layout"));
    layout.unpack(&layout.top(), &project.path("opt/agents"));
    project.call(project.path("opt/agents/bin/demo")).ok().says("demo 1.0.0");
}

#[test]
#[ignore = "needs the real Goose"]
fn company_networks() {
    let project = Project::new();
    let mut terminal = terminal_with_goose(&project, "guides/networks");
    terminal.script("hatpin add goose");
    terminal.replay("registry");
}

#[test]
#[ignore = "needs the real Goose"]
fn updating() {
    let project = Project::new();
    let mut terminal = terminal_with_goose(&project, "guides/updating");
    terminal.script("hatpin add goose");
    for name in ["outdated", "try", "update", "summary"] {
        terminal.replay(name);
    }
}

#[test]
#[ignore = "needs the real Goose and git"]
fn troubleshooting() {
    let project = Project::new();
    let mut terminal = terminal_with_goose(&project, "guides/troubleshooting");
    let other_copy = project.program("home/.cargo/bin/goose", "echo 1.2.0");
    terminal.script(&format!("hatpin add goose; hatpin run goose --version; PATH={}:$PATH", other_copy.display()));
    terminal.replay("which");

    terminal.script(
        "git init; git add .; git commit -m 'Pin Goose'
         git switch -c other; sed -i 's/1.50.0/1.51.0/' pins.toml; git commit -am 'Edit the version'
         git switch main; hatpin update goose@1.52.0; git commit -am 'Update Goose'; git merge other || true",
    );
    terminal.replay("conflict");
    terminal.run("resolve");
    terminal.replay("disk");
}

#[test]
#[cfg(target_os = "linux")]
fn removing_hatpin_leaves_no_file_behind() {
    let project = Project::new();
    let mut terminal = Terminal::open(&project, "guides/removing");
    project.write("home/shop/pins.toml", project.publish("goose", "1.0.0", &release("goose", "1.0.0"), "", ""));
    terminal.script("hatpin trust; hatpin shims; hatpin run goose; hatpin install; hatpin init --global");
    terminal.run("uninstall");
    terminal.run("delete");

    let mut left: Vec<_> = directory_state(&project.path("home")).into_keys().collect();
    left.retain(|path| path.to_str().unwrap().contains("hatpin") || path.ends_with("goose"));
    assert!(left.is_empty(), "{left:?}");
}

#[test]
#[ignore = "needs the real Goose"]
fn ci() {
    let project = Project::new();
    let mut terminal = terminal_with_goose(&project, "guides/ci");
    terminal.script("hatpin add goose; export HATPIN_BIN_DIR=$PWD/.tools PATH=$PWD/.tools:$PATH");
    terminal.replay("two-jobs");
}
