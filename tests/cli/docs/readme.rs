//! Runs the commands of `README.md`.

use super::terminal_with_goose;
use crate::support::*;

#[test]
#[ignore = "needs real packages and root"]
fn the_readmes_first_command_puts_goose_on_path() {
    let command = snippet(README, "install-goose");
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

#[test]
#[ignore = "needs the real Goose"]
fn the_readmes_transcript_is_what_hatpin_prints() {
    terminal_with_goose(&Project::new(), README).replay("first-look");
}
