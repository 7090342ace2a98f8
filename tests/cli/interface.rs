//! What all commands have in common: arguments, variables and output.

use serde_json::json;

use crate::support::*;

#[test]
fn json_is_printed_for_failures_outside_any_tool() {
    let project = Project::with_demo();
    for (line, code) in [("install nope --json", "unknown-tool"), ("install --nope --json", "usage")] {
        let report = project.hatpin(line).run().exits(2).json();
        assert_eq!((&report["tools"], &report["error"]["code"]), (&json!([]), &json!(code)));
    }
}

#[test]
fn every_spelling_of_the_json_variable_applies_to_a_usage_error() {
    for value in ["1", "true", "yes", "on"] {
        let run = Project::new().hatpin("install --nope").env("HATPIN_JSON", value).run();
        assert_eq!(run.exits(2).json()["error"]["code"], "usage");
    }
}

#[test]
fn variables_stand_in_for_flags_and_empty_ones_are_unset() {
    let project = Project::with_demo();
    project.hatpin("install").env("HATPIN_OFFLINE", "1").fails(5, "offline");
    let empty = ["OFFLINE", "MANIFEST", "JOBS", "TARGET", "SOURCE", "SHARED_CACHE", "PROBE_TIMEOUT"];
    let call = empty.iter().fold(project.hatpin("install"), |call, name| call.env(&format!("HATPIN_{name}"), ""));
    assert_eq!(call.env("HATPIN_QUIET", "true").ok().all(), "");
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}

#[test]
fn a_stray_comma_is_no_error_and_a_version_gets_the_next_step() {
    let project = Project::with_demo();
    project.hatpin("install demo@2.0.0").fails(2, "`hatpin digest demo@2.0.0`");
    project.hatpin("install ,").fails(2, "names no tool");
    for command in ["install", "list", "verify", "check", "update --refresh", "uninstall", "remove"] {
        project.hatpin(command).arg("demo, ").ok();
    }
    project.hatpin("add goose,,codex,").ok();
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_stored_is_an_error() {
    Project::with_demo().call("sh").args(["-c", "exec \"$0\" sbom > /dev/full", HATPIN]).fails(7, "No space left");
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let project = Project::new();
    project.pin("1.0.0", "#!/bin/sh\necho '\u{9b}2J\u{202e}'; exit 1\n".as_bytes(), "");
    let probed = project.hatpin("install --json").run().exits(6);
    assert!(probed.json()["tools"][0]["error"]["message"].as_str().unwrap().contains("\u{9b}2J"));
    let wrong = ["--\u{1b}[2J\u{9b}", "\u{1b}]0;x\u{7}"]
        .map(|argument| project.hatpin("install").arg(argument).env("CLICOLOR_FORCE", "1").run().exits(2));
    project.write_manifest("x\u{9b}2J = 1");
    for run in wrong.iter().chain([&probed, &project.hatpin("list").run().exits(2)]) {
        assert!(
            ["\u{9b}", "\u{202e}", "\u{1b}[2J", "\u{1b}]"].iter().all(|code| !run.all().contains(code)),
            "{:?}",
            run.all()
        );
    }
}
