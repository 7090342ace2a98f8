//! A command's result for one tool. Serialised, it is part of `--json`, so fields are only ever added.

use serde::Serialize;

use crate::{
    bindir::BinDir,
    manifest::Pin,
    model::{Digest, Env, Error, Reporter, Result, Runtime, Target, ToolName, Variables, Version},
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

    /// hatpin never prompts, so a note at the first download is how a user learns that a tool has terms of its own.
    pub(super) fn note_license_terms(&self, pin: Pin, reporter: Reporter) {
        let license = pin.tool.license.as_deref().unwrap_or_default();
        if self.status == Status::Installed && license.to_lowercase().contains("proprietary") {
            let homepage = pin.tool.homepage.as_ref().map(|homepage| format!("; see {homepage}")).unwrap_or_default();
            reporter.note(format!("it is proprietary, and its makers' terms apply{homepage}"));
        }
    }

    /// Adds the command line that starts the tool's ACP server, from `bin` or else from PATH.
    pub fn launched_from(mut self, bin: Option<&BinDir>, pin: Pin, plan: &Plan) -> Self {
        let commands = plan.commands();
        let named_as_tool = commands.iter().find(|command| command.as_str() == pin.name.as_str());
        if self.error.is_none()
            && let Some(command) = named_as_tool.or(commands.first())
            && let Some(args) = pin.acp(plan.target)
        {
            let command = match bin {
                Some(bin) => bin.command(command).display().to_string(),
                None => command.to_string(),
            };
            self.acp = Some(LaunchCommand { command, args: args.to_vec(), env: plan.env.clone() });
        }
        self
    }

    /// Adds the runtime, where the commands are, and which other copies a shell would run in their place.
    pub fn installed_in(self, bin: &BinDir, receipt: &Receipt, env: &Env) -> Self {
        let shown = |path: std::path::PathBuf| path.display().to_string();
        let commands = receipt.commands.keys().map(|command| shown(bin.command(command))).collect();
        let shadowed_by: Vec<_> =
            receipt.commands.keys().filter_map(|command| bin.shadow_of(command, env)).map(shown).collect();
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
