//! The real agents that the built-in catalog pins.

use crate::support::*;

const GOOSE_1_50: &str = "309705b7958981ce6f96d9b5d1ae8763eb4f9b22bac575a41123675a7823ec67";

const GOOSE_1_52: &str = "de6ccf9c2584c4510aa45dc5a62a9d74feb623d9edd4e3fe436b6f6d6313603c";

#[test]
#[ignore = "needs real packages"]
fn four_harnesses_install_and_run() {
    let project = real::project_with_goose(&["1.50.0"]);
    real::serve(&project.server, real::CLAUDE, "2.1.280");
    real::serve(&project.server, "@openai/codex", "0.154.0-linux-x64");
    real::serve(&project.server, "opencode-linux-x64", "1.18.33");

    project.hatpin("install goose claude codex opencode --probe-timeout 120").ok().never_says("not probed");
    let versions = ["goose", "claude", "codex", "opencode"].map(|command| project.version_of(command));
    assert_eq!(versions, ["1.50.0", "2.1.280 (Claude Code)", "codex-cli 0.154.0", "1.18.33"]);
    assert!(project.installed("codex", "codex-path/rg").is_file());
    assert_eq!(project.server.paths().len(), 4);
    project.hatpin("verify").ok().says("verified opencode");
}

#[test]
#[ignore = "needs real packages"]
fn goose_moves_by_override_only_with_its_own_digest() {
    let project = real::project_with_goose(&["1.50.0", "1.52.0"]);
    project.hatpin("install").ok();
    let to_1_52 = |line: &str, digest: &str| {
        project.hatpin(line).env("HR_GOOSE_VERSION", "1.52.0").env("HR_GOOSE_SHA256", digest)
    };

    to_1_52("install", "").fails(3, "hatpin digest goose@1.52.0");
    to_1_52("install --source npm", GOOSE_1_50).fails(4, GOOSE_1_52);
    // GitHub, which is out of reach, might have had those bytes.
    to_1_52("install", GOOSE_1_50).fails(5, GOOSE_1_52);
    assert_eq!(project.version_of("goose"), "1.50.0");

    let printed = project.hatpin("digest goose@1.52.0").ok().stdout;
    assert_eq!(printed, format!("HR_GOOSE_VERSION=1.52.0\nHR_GOOSE_SHA256={GOOSE_1_52}\n"));
    to_1_52("install", GOOSE_1_52).ok().says("goose 1.52.0 (override)");
    assert_eq!(project.version_of("goose"), "1.52.0");
    project.hatpin("rollback goose").ok();
    assert_eq!(project.version_of("goose"), "1.50.0");
}

#[test]
#[ignore = "needs real packages and GNU time"]
fn installing_goose_takes_under_64_mb() {
    let project = real::project_with_goose(&["1.50.0"]);
    // `time` would report the probe's memory if that were larger.
    let mut manifest: toml_edit::DocumentMut = project.manifest().parse().unwrap();
    manifest["tools"]["goose"]["probes"] = toml_edit::value(toml_edit::Array::new());
    project.write_manifest(manifest.to_string());

    let run = project.call("time").args(["-f", "%M", HATPIN, "install"]).ok();
    let kilobytes: u64 = run.stderr.lines().last().unwrap().parse().unwrap();
    assert!(kilobytes * 1024 < 64_000_000, "{kilobytes} KiB");
}

/// Installs, does it again offline, and then meets one altered file. Returns what `--version` prints after that.
fn exercise(project: &Project, tool: &str, (path, mut bytes): (String, Vec<u8>)) -> String {
    let install = |options: &str| project.with_uv(&format!("install {tool} --probe-timeout 180 {options}"));
    install("").ok().never_says("not probed");
    let requests = project.server.paths().len();

    install("--offline --bin-dir").arg(project.path("again")).ok().never_says("not probed");
    assert_eq!(project.server.paths().len(), requests);
    assert!(directory_state(&project.path("again")) == directory_state(&project.path("bin")));

    *bytes.last_mut().unwrap() ^= 1;
    project.server.put(&path, bytes);
    install("--force --no-cache").fails(4, "expected SHA-256");
    let version = project.version_of(tool);
    project.hatpin("verify").arg(tool).ok();
    version
}

#[test]
#[ignore = "needs real packages, Python and uv"]
fn hermes_installs_again_offline_and_outlasts_an_altered_wheel() {
    let project = Project::new();
    let mcp = real::serve_hermes(&project).into_iter().find(|wheel| wheel.file.starts_with("mcp-")).unwrap();
    assert!(exercise(&project, "hermes", (mcp.path(), mcp.bytes)).starts_with("Hermes Agent v0.19.0"));
}

#[test]
#[ignore = "needs real packages, Python and uv"]
fn hermes_needs_no_uv_and_gets_the_files_that_uv_would_install() {
    let project = Project::new();
    real::serve_hermes(&project);
    project.with_index("install hermes --probe-timeout 180").ok();

    let compare = r#"
        "$0/uv/bin/uv" pip install -q --offline --no-index --no-deps --python /usr/bin/python3 --prefix ref "$0"/wheels/hermes/*
        rm -f ref/.lock ref/lib/*/site-packages/*.dist-info/{INSTALLER,REQUESTED,direct_url.json,uv_cache.json}
        diff -r -x bin -x RECORD -x start.py -x pyvenv.cfg ref "$1"
        diff <(ls ref/bin) <(ls "$1/bin" | grep -vx python)
    "#;
    project.call("bash").args(["-ec", compare]).arg(real::packages_dir()).arg(project.installed("hermes", "")).ok();
}

#[test]
#[ignore = "needs real packages and Node"]
fn gemini_installs_again_offline_and_outlasts_an_altered_tarball() {
    let project = Project::new();
    real::serve_node_tool(&project, "gemini");
    let pty = ("/@lydell/node-pty/-/node-pty-1.1.0.tgz".to_owned(), real::tarball("@lydell/node-pty", "1.1.0"));
    assert_eq!(exercise(&project, "gemini", pty), "0.58.0");
}
