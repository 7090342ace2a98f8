//! Holds the reference pages to the program.

use std::{collections::BTreeSet, fs};

use serde_json::Value;

use crate::support::*;

const COMMANDS_INTRODUCTION: &str = "\
# Commands

<!-- Generated from `--help`. To refresh it, run: UPDATE_MANUAL=1 cargo test --test cli docs::reference -->

This page is the output of `hatpin --help` and of `hatpin COMMAND --help`. Other pages describe the
[variables](environment.md), the [JSON output](json.md) and the [exit codes](errors.md).
";

#[test]
fn the_command_reference_is_what_help_prints() {
    let project = Project::new();
    let mut commands = subcommands(&project, "");
    commands.sort();

    let help = |command: &str| format!("```text\n{}```\n", project.hatpin(&format!("{command} --help")).ok().stdout);
    let mut expected = format!("{COMMANDS_INTRODUCTION}\n{}", help(""));
    for command in commands {
        expected += &format!("\n## hatpin {command}\n\n{}", help(&command));
    }

    let path = page_path("reference/commands");
    if is_updating_manual() {
        fs::write(&path, &expected).unwrap();
    }
    let is_current = fs::read_to_string(&path).unwrap() == expected;
    assert!(is_current, "{} is stale: run this test with UPDATE_MANUAL=1", path.display());
}

#[test]
fn every_field_in_the_json_snapshots_is_documented() {
    let mut fields = BTreeSet::new();
    for snapshot in json_snapshots() {
        for after_heading in snapshot.split("--- stdout\n").skip(1) {
            let (stdout, _) = after_heading.split_once("--- stderr").unwrap();
            let keys = stdout.lines().filter_map(|line| line.trim().strip_prefix('"')?.split_once("\": "));
            fields.extend(keys.map(|(key, _)| key.to_owned()));
        }
    }
    // These are keys of a map, and not fields.
    fields.retain(|field| !field.starts_with("HR_"));
    assert_documented("reference/json", fields);
}

#[test]
fn every_error_code_is_documented() {
    let mut codes = BTreeSet::new();
    for snapshot in json_snapshots() {
        let values = snapshot.lines().filter_map(|line| line.trim().strip_prefix("\"code\": "));
        codes.extend(values.map(|value| value.trim_matches(['"', ',']).to_owned()));
    }
    assert_documented("reference/errors", codes);
}

#[test]
fn every_key_of_the_manifest_is_documented() {
    let schema = Project::new().hatpin("schema").ok().json();
    assert_documented("reference/manifest", keys_in(&schema));
}

#[test]
fn every_variable_in_the_help_is_documented() {
    let help = Project::new().hatpin("--help").ok().stdout;
    let words = help.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    assert_documented(
        "reference/environment",
        words.filter(|word| word.starts_with("HATPIN_")).map(Into::into).collect(),
    );
}

#[track_caller]
fn assert_documented(page: &str, mut names: BTreeSet<String>) {
    assert!(names.len() > 10, "too few names were found: {names:?}");
    let text = fs::read_to_string(page_path(page)).unwrap();
    names.retain(|name| !text.contains(&format!("`{name}`")));
    assert!(names.is_empty(), "{page} does not mention {names:?}");
}

/// The keys of every table that a JSON Schema describes, at any depth.
fn keys_in(schema: &Value) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    if let Some(properties) = schema["properties"].as_object() {
        keys.extend(properties.keys().cloned());
    }
    match schema {
        Value::Object(members) => keys.extend(members.values().flat_map(keys_in)),
        Value::Array(items) => keys.extend(items.iter().flat_map(keys_in)),
        _ => {}
    }
    keys
}

fn json_snapshots() -> Vec<String> {
    let mut snapshots = Vec::new();
    for group in fs::read_dir(snapshot_dir()).unwrap() {
        for entry in fs::read_dir(group.unwrap().path()).unwrap() {
            let path = entry.unwrap().path();
            if path.to_str().unwrap().ends_with("-json.snap") {
                snapshots.push(fs::read_to_string(path).unwrap());
            }
        }
    }
    snapshots
}

#[test]
#[ignore = "needs the real Goose"]
fn the_json_example_is_what_install_prints() {
    let project = Project::new();
    let mut terminal = super::terminal_with_goose(&project, "reference/json");
    terminal.script("hatpin add goose");
    terminal.replay("example");
}
