use super::text;
use crate::{
    cli::output::Output,
    model::{Result, ToolName},
    ops::{self, Context, Status, ToolReport, pins::PolicyFlags},
};

/// Show each pin beside the newest release that `update` would take. Exits 1 if one is behind
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin outdated
  hatpin outdated goose --min-age 3d --json")]
pub struct Outdated {
    /// The tools, separated by spaces or commas. By default all
    #[arg(value_name = "TOOL", value_delimiter = ',')]
    names: Vec<ToolName>,
    #[command(flatten)]
    policy: PolicyFlags,
}

impl Outdated {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let outcome = ops::pins::outdated::outdated(context, &self.names, &self.policy, &mut output.report);
        if !output.report.tools.is_empty() {
            let mut rows = vec![["TOOL", "PINNED", "NEWEST", "AGE", "STATUS"].map(str::to_owned).to_vec()];
            rows.extend(output.report.tools.iter().map(row));
            output.table(&rows);
        }
        outcome
    }
}

fn row(tool: &ToolReport) -> Vec<String> {
    let field = |key: &str| tool.extra.get(key).filter(|value| !value.is_null());
    let age = match field("age_seconds").and_then(|seconds| seconds.as_u64()).map(|seconds| seconds / 3600) {
        Some(hours @ ..48) => format!("{hours}h"),
        Some(hours) => format!("{}d", hours / 24),
        None => "-".to_owned(),
    };
    let mut status = match tool.status {
        Status::Outdated => "behind",
        Status::Current if field("upstream").is_none() => "no upstream",
        Status::Current => "current",
        _ => "failed",
    }
    .to_owned();
    if let Some(held) = field("held_back") {
        status += &format!("; {} {}", text(&held["version"]), text(&held["reason"]));
    }
    let pinned = tool.version.as_ref().map(ToString::to_string).unwrap_or_default();
    vec![tool.name.to_string(), pinned, field("newest").map_or("-", text).to_owned(), age, status]
}
