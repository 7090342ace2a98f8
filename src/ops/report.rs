//! The result of a command. Serialised, it is the `--json` document, so fields are only ever added.

use std::path::PathBuf;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::context::{Planned, advise};
use crate::{
    bindir::{BinDir, Drift, Receipt},
    manifest::{Pin, Plan},
    model::{Digest, Env, Error, Result, Target, ToolName, Version},
};

#[derive(Default, Serialize)]
pub struct Report {
    pub tools: Vec<ToolReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bin_dir: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
    /// What only one command reports.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Installed,
    Current,
    Repaired,
    Fetched,
    Removed,
    Missing,
    Drifted,
    Outdated,
    Failed,
    Added,
    Updated,
}

#[derive(Serialize)]
pub struct ToolReport {
    pub name: ToolName,
    pub version: Option<Version>,
    pub status: Status,
    #[serde(rename = "override")]
    pub overridden: bool,
    pub shadowed: bool,
    pub probed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    /// What is in the bin directory, where that is not `version`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub installed_version: Option<Version>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shadowed_by: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "drift_as_json")]
    pub drift: Vec<Drift>,
    #[serde(flatten)]
    pub extra: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

impl Report {
    /// The failure that decides the exit status.
    pub fn first_error(&self) -> Option<&Error> {
        self.error.as_ref().or_else(|| self.tools.iter().find_map(|tool| tool.error.as_ref()))
    }

    pub fn note_bin_dir(&mut self, bin: &BinDir) {
        self.bin_dir = Some(bin.path().display().to_string());
    }
}

impl ToolReport {
    pub fn new(name: &ToolName, version: Option<&Version>, status: Status) -> Self {
        Self {
            name: name.clone(),
            version: version.cloned(),
            status,
            overridden: false,
            shadowed: false,
            probed: false,
            target: None,
            sha256: None,
            installed_version: None,
            commands: Vec::new(),
            shadowed_by: Vec::new(),
            drift: Vec::new(),
            extra: Map::new(),
            error: None,
        }
    }

    pub fn of_pin(pin: Pin, status: Status) -> Self {
        Self::new(pin.name, Some(&pin.tool.version), status)
    }

    pub fn of_plan(plan: &Plan, status: Status) -> Self {
        Self {
            overridden: plan.overridden,
            target: Some(plan.target),
            ..Self::new(plan.pin.name, Some(&plan.version), status)
        }
    }

    pub fn of_receipt(receipt: &Receipt, status: Status) -> Self {
        Self {
            overridden: receipt.overridden,
            target: Some(receipt.target),
            sha256: Some(receipt.sha256),
            ..Self::new(&receipt.tool, Some(&receipt.version), status)
        }
    }

    /// Does `work` if there is a plan, and reports any failure as this tool's alone.
    pub fn attempt(planned: &Planned, work: impl FnOnce(&Plan) -> Result<Self>) -> Self {
        match &planned.plan {
            Ok(plan) => {
                work(plan).unwrap_or_else(|error| Self::of_plan(plan, Status::Failed).with_error(advise(plan, error)))
            }
            Err(error) => Self::of_pin(planned.pin, Status::Failed).with_error(error.clone()),
        }
    }

    pub fn with_error(self, error: Error) -> Self {
        Self { error: Some(error), ..self }
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.extra.insert(key.to_owned(), json!(value));
        self
    }

    /// Adds where the commands are, and which other copies a shell would run in their place.
    pub fn with_commands(mut self, receipt: &Receipt, bin: &BinDir, env: &Env) -> Self {
        let shown = |path: PathBuf| path.display().to_string();
        let commands = || receipt.commands.keys();
        self.commands = commands().map(|command| shown(bin.command(command))).collect();
        self.shadowed_by = commands().filter_map(|command| bin.shadow_of(command, env)).map(shown).collect();
        self.shadowed = !self.shadowed_by.is_empty();
        self
    }
}

/// A path that is not UTF-8 must not cost the whole document.
fn drift_as_json<S: Serializer>(drift: &[Drift], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(drift.iter().map(|drift| json!({ "path": drift.path.to_string_lossy(), "change": drift.change })))
}

impl Serialize for Error {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let message = self.hint.iter().fold(self.to_string(), |cause, hint| format!("{cause}\nhelp: {hint}"));
        json!({ "code": self.code, "message": message }).serialize(to)
    }
}
