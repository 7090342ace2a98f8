//! The commands that keep the manifest, and how they show an edit.

pub mod add;
pub mod check;
pub mod init;
pub mod outdated;
pub mod remove;
pub mod schema;
pub mod update;

use serde_json::Value;

use crate::{
    cli::output::{Output, named},
    model::listed,
    ops::{Status, ToolReport},
};

/// What happened to each tool, and after a dry run the diff.
fn show_edit(output: &mut Output) {
    let dry_run = output.report.dry_run;
    output.each_done(|tool| {
        let verb = match (tool.status, dry_run) {
            (Status::Added, false) => "added",
            (Status::Added, true) => "would add",
            (Status::Updated, false) => "updated",
            (Status::Updated, true) => "would update",
            (Status::Removed, false) => "removed",
            (Status::Removed, true) => "would remove",
            _ => "current",
        };
        (verb, describe(tool))
    });
    let diff = output.report.extra.get("diff").and_then(Value::as_str).filter(|_| dry_run);
    for line in diff.unwrap_or_default().to_owned().lines() {
        output.line(line);
    }
}

fn describe(tool: &ToolReport) -> String {
    let mut lines = named(tool);
    let previous = tool.extra.get("previous_version").and_then(Value::as_str);
    if let Some(previous) =
        previous.filter(|previous| tool.version.as_ref().is_some_and(|now| now.as_str() != *previous))
    {
        lines += &format!(" (was {previous})");
    }
    if ["artifacts", "lock"].iter().any(|key| tool.extra.contains_key(*key)) && !tool.probed {
        lines += " (not probed)";
    }
    if let Some(lock) = tool.extra.get("lock") {
        let targets = lock["targets"].as_array().into_iter().flatten().map(text);
        let (count, plural) = (&lock["packages"], if lock["packages"] == 1 { "" } else { "s" });
        lines += &format!("\n  locks/{}.toml: {count} package{plural} for {}", tool.name, listed(targets));
    }
    let width =
        list(tool, "artifacts").chain(list(tool, "dropped")).map(|it| text(&it["target"]).len()).max().unwrap_or(0);
    for artifact in list(tool, "artifacts") {
        let witnesses = match artifact["checked_against"].as_array().filter(|witnesses| !witnesses.is_empty()) {
            Some(witnesses) => format!("matches {}", listed(witnesses.iter().map(text))),
            None => "no published digest to compare with".to_owned(),
        };
        let file = text(&artifact["source"]);
        let file = file.rsplit('/').next().filter(|_| !file.starts_with("npm:")).unwrap_or(file);
        lines += &format!(
            "\n  {:width$}  {:.12}  {file}: {witnesses}",
            text(&artifact["target"]),
            text(&artifact["sha256"])
        );
    }
    for artifact in list(tool, "dropped") {
        lines += &format!("\n  {:width$}  {:12}  {}", text(&artifact["target"]), "dropped", text(&artifact["source"]));
    }
    lines
}

fn list<'t>(tool: &'t ToolReport, key: &str) -> impl Iterator<Item = &'t Value> + use<'t> {
    tool.extra.get(key).and_then(Value::as_array).into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
