//! The commands that use a project's tools without installing them.

use super::demo_project;
use crate::support::*;

#[test]
fn run() {
    // `run` has no JSON result, since stdout belongs to the command.
    let project = demo_project();
    let mut transcript = Transcript::default();
    transcript.run(&project, "run demo --version");
    transcript.run(&project, "run demo --version");
    transcript.run(&project, "run echo hello");
    transcript.assert_snapshot("running/run");
}

#[test]
fn env() {
    snapshot_text_and_json("running/env", |transcript| {
        let project = demo_project();
        transcript.run(&project, "env");
        transcript.run(&project, "env --shell fish");
        transcript.run(&project, "env --shell powershell");
    });
}

#[test]
fn which() {
    snapshot_text_and_json("running/which", |transcript| {
        let project = demo_project();
        transcript.run(&project, "which demo");
        project.hatpin("install").ok();
        transcript.run(&project, "which demo");
    });
}

#[test]
fn shims_and_trust() {
    snapshot_text_and_json("running/shims-and-trust", |transcript| {
        let project = demo_project();
        for line in ["shims", "trust", "trust --revoke"] {
            transcript.run(&project, line);
        }
    });
}
