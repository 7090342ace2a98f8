use crate::{
    cli::{
        commands::{commas::Commas, read_manifest},
        output::Output,
    },
    maintain::{
        MaintainContext, PolicyFlags,
        outdated::{Newest, outdated},
    },
    model::{Code, Result, ToolName, comma_list},
    ops::{Status, ToolReport},
};

/// Show each pin beside the newest release that `update` would take. Exits 1 if one is behind
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin outdated
  hatpin outdated goose --min-age 3d --json")]
pub struct OutdatedArgs {
    /// The tools, separated by spaces or commas. By default all
    #[arg(value_name = "TOOL")]
    names: Vec<Commas<ToolName>>,
    #[command(flatten)]
    policy: PolicyFlags,
}

impl OutdatedArgs {
    pub fn run(&self, context: &MaintainContext, output: &mut Output) -> Result<()> {
        let reports = outdated(context, &read_manifest(context, output)?, &self.names.concat(), &self.policy)?;
        output.tools(&reports);
        if !reports.is_empty() {
            let head = ["TOOL", "PINNED", "NEWEST", "AGE", "STATUS"].map(str::to_owned).to_vec();
            output.table(&Vec::from_iter([head].into_iter().chain(reports.iter().map(cells))));
        }
        let behind: Vec<_> =
            reports.iter().filter(|report| report.status == Status::Outdated).map(|report| &report.name).collect();
        // A script that accepts exit 1 must still hear of a tool that could not be checked.
        if behind.is_empty() || reports.iter().any(|report| report.error.is_some()) {
            return Ok(());
        }
        Err(Code::Outdated
            .because(format!("behind the newest release: {}", comma_list(behind)))
            .hint("`hatpin update` moves the pins"))
    }
}

fn cells(tool: &ToolReport<Newest>) -> Vec<String> {
    let unknown = Newest::default();
    let found = tool.detail.as_ref().unwrap_or(&unknown);
    let age = match found.age_seconds.map(|seconds| seconds / 3600) {
        Some(hours @ ..48) => format!("{hours}h"),
        Some(hours) => format!("{}d", hours / 24),
        None => "-".to_owned(),
    };
    let status = match tool.status {
        Status::Outdated => "behind",
        Status::Current if found.upstream.is_none() => "no upstream",
        Status::Current => "current",
        _ => "failed",
    };
    let held = found.held_back.as_ref().map(|held| format!("; {} {}", held.version, held.reason)).unwrap_or_default();
    let [pinned, newest] =
        [&tool.version, &found.newest].map(|it| it.as_ref().map_or("-".to_owned(), ToString::to_string));
    vec![tool.name.to_string(), pinned, newest, age, format!("{status}{held}")]
}
