//! The real harnesses, from the shipped `pins.toml`.

use crate::support::*;

const GOOSE_1_50: &str = "309705b7958981ce6f96d9b5d1ae8763eb4f9b22bac575a41123675a7823ec67";

const GOOSE_1_52: &str = "de6ccf9c2584c4510aa45dc5a62a9d74feb623d9edd4e3fe436b6f6d6313603c";

#[test]
#[ignore = "needs real packages"]
fn four_harnesses_install_and_run() {
    let project = real::project_with_goose(&["1.50.0"]);
    real::serve(&project.server, "@anthropic-ai/claude-code-linux-x64", "2.1.280");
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

#[test]
#[ignore = "needs real packages and root"]
fn the_readmes_first_command_puts_goose_on_path() {
    let readme = include_str!("../../README.md");
    let command = readme.split("```sh\n").nth(1).and_then(|block| block.lines().next()).unwrap();
    // An optimised build takes minutes, and scripts/test-distribution has Cargo build hatpin as a user does.
    let after_the_build = command.strip_prefix("cargo run --locked --release --").unwrap();
    let project = real::project_with_goose(&["1.50.0"]);

    // Root's bin directory is covered, so that this machine keeps its own.
    let story = format!("mount -t tmpfs none /usr/local/bin && \"$0\" {after_the_build}");
    let mut call = project.call("unshare").args(["--mount", "sh", "-c", &story, HATPIN]).without("HATPIN_BIN_DIR");
    call.0.current_dir(env!("CARGO_MANIFEST_DIR"));
    let run = call.env("PATH", "/usr/local/bin:/usr/bin:/bin").ok().says("trying the next source");
    assert_eq!(run.stdout, "installed goose 1.50.0 at /usr/local/bin/goose\n 1.50.0\n");
}
