//! The commands that only print something.

use super::{demo_project, installed_project, pin_demo, three_tool_project};
use crate::support::*;

#[test]
fn list() {
    snapshot_text_and_json("reporting/list", |transcript| {
        let project = three_tool_project();
        project.hatpin("install alpha").ok();
        transcript.run(&project, "list");
    });
}

#[test]
fn list_one_tool() {
    snapshot_text_and_json("reporting/list-one-tool", |transcript| {
        let project = installed_project();
        transcript.run(&project, "list demo");
    });
}

#[test]
fn digest() {
    snapshot_text_and_json("reporting/digest", |transcript| {
        let project = Project::new();
        pin_demo(&project, "2.0.0");
        pin_demo(&project, "1.0.0");
        transcript.run(&project, "digest demo@2.0.0");
    });
}

#[test]
fn sbom() {
    let project = demo_project();
    let mut transcript = Transcript::default();
    transcript.run(&project, "sbom");
    transcript.assert_snapshot("reporting/sbom");
}

#[test]
fn schema() {
    let mut transcript = Transcript::default();
    transcript.run(&Project::new(), "schema");
    transcript.assert_snapshot("reporting/schema");
}

#[test]
fn completions() {
    let project = Project::new();
    let mut transcript = Transcript::default();
    // The rest of the script repeats every command's help.
    let call = project.call("sh").args(["-c", r#""$0" completions zsh | head -n 5"#, HATPIN]);
    transcript.record(&project, call);
    transcript.assert_snapshot("reporting/completions");
}
