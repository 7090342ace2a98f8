//! A command's result for one tool. Serialised, it is part of `--json`, so fields are only ever added.

use serde::Serialize;

use crate::{
    bindir::BinDir,
    manifest::Pin,
    model::{Digest, Env, Error, Result, Runtime, Target, ToolName, Variables, Version},
    plan::{Plan, PlannedTool},
    store::{Drift, Receipt},
};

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
pub struct ToolReport<Detail = ()> {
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
    /// The directory that holds its files. It stays the same from one version to the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acp: Option<LaunchCommand>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shadowed_by: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<Drift>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Runtime>,
    /// What only this command reports.
    #[serde(flatten)]
    pub detail: Option<Detail>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

/// How an editor starts an agent.
#[derive(Serialize)]
pub struct LaunchCommand {
    command: String,
    args: Vec<String>,
    env: Variables,
}

impl<Detail> ToolReport<Detail> {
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
            path: None,
            acp: None,
            shadowed_by: Vec::new(),
            drift: Vec::new(),
            runtime: None,
            detail: None,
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
            ..Self::new(&plan.tool, Some(&plan.version), status)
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
    pub fn attempt(planned: &PlannedTool, work: impl FnOnce(&Plan) -> Result<Self>) -> Self {
        match &planned.plan {
            Ok(plan) => {
                work(plan).unwrap_or_else(|error| Self::of_plan(plan, Status::Failed).with_error(plan.advise(error)))
            }
            Err(error) => Self::failed(planned.pin, error.clone()),
        }
    }

    pub fn failed(pin: Pin, error: Error) -> Self {
        Self::of_pin(pin, Status::Failed).with_error(error)
    }

    pub fn with_error(self, error: Error) -> Self {
        Self { error: Some(error), ..self }
    }

    pub fn with(self, detail: Detail) -> Self {
        Self { detail: Some(detail), ..self }
    }

    /// Adds how its ACP server starts once it is installed in `bin`, or else on PATH.
    pub fn launched_from(self, bin: Option<&BinDir>, pin: Pin, plan: &Plan) -> Self {
        let command = plan.commands().into_iter().min_by_key(|command| command.as_str() != pin.name.as_str());
        let acp =
            pin.acp(plan.target).zip(command).filter(|_| self.error.is_none()).map(|(args, command)| LaunchCommand {
                command: bin.map_or_else(|| command.to_string(), |bin| bin.command(&command).display().to_string()),
                args: args.to_vec(),
                env: plan.env.clone(),
            });
        Self { acp, ..self }
    }

    /// Adds the runtime, where the commands are, and which other copies a shell would run in their place.
    pub fn installed_in(self, bin: &BinDir, receipt: &Receipt, env: &Env) -> Self {
        let shown = |path: std::path::PathBuf| path.display().to_string();
        let commands = receipt.commands.keys().map(|command| shown(bin.command(command))).collect();
        let shadowed_by: Vec<_> = receipt.commands.keys().filter_map(|it| bin.shadow_of(it, env)).map(shown).collect();
        let path = Some(shown(bin.slot(&receipt.tool).current_tree()));
        Self {
            commands,
            path,
            shadowed: !shadowed_by.is_empty(),
            shadowed_by,
            runtime: receipt.runtime.clone(),
            ..self
        }
    }
}
