use crate::{
    cli::{
        commands::{commas::Commas, read_manifest},
        output::Output,
    },
    maintain::{
        MaintainContext, PolicyFlags,
        outdated::{OutdatedDetails, outdated},
    },
    model::{Code, Result, ToolName, Version, comma_list},
    ops::{Status, ToolReport},
};

/// Show which pins have a newer release, or have been withdrawn
///
/// It exits 1 if there is any such pin.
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
            let mut rows = vec![["TOOL", "PINNED", "NEWEST", "AGE", "STATUS"].map(str::to_owned).to_vec()];
            rows.extend(reports.iter().map(row));
            output.table(&rows);
        }
        for report in &reports {
            if let Some(notice) = report.detail.as_ref().and_then(|details| details.withdrawal_notice(&report.name)) {
                context.reporter.about(report.name.as_str()).warn(notice);
            }
        }

        // A script that accepts exit 1 must still hear of a tool that could not be checked.
        if reports.iter().any(|report| report.error.is_some()) {
            return Ok(());
        }
        require_current(&reports)
    }
}

fn require_current(reports: &[ToolReport<OutdatedDetails>]) -> Result<()> {
    let (mut behind, mut withdrawn) = (Vec::new(), Vec::new());
    for report in reports.iter().filter(|report| report.status == Status::Outdated) {
        if report.detail.as_ref().is_some_and(|details| details.withdrawn.is_some()) {
            withdrawn.push(&report.name);
        } else {
            behind.push(&report.name);
        }
    }

    let mut findings = Vec::new();
    if !withdrawn.is_empty() {
        findings.push(format!("withdrawn: {}", comma_list(&withdrawn)));
    }
    if !behind.is_empty() {
        findings.push(format!("behind the newest release: {}", comma_list(&behind)));
    }
    if findings.is_empty() {
        return Ok(());
    }
    let outdated = Code::Outdated.because(findings.join("; "));
    Err(if behind.is_empty() { outdated } else { outdated.hint("`hatpin update` moves the pins") })
}

fn row(tool: &ToolReport<OutdatedDetails>) -> Vec<String> {
    let unknown = OutdatedDetails::default();
    let details = tool.detail.as_ref().unwrap_or(&unknown);
    let version = |version: &Option<Version>| version.as_ref().map_or("-".to_owned(), ToString::to_string);
    let age = match details.age_seconds.map(|seconds| seconds / 3600) {
        Some(hours @ ..48) => format!("{hours}h"),
        Some(hours) => format!("{}d", hours / 24),
        None => "-".to_owned(),
    };
    vec![tool.name.to_string(), version(&tool.version), version(&details.newest), age, status(tool.status, details)]
}

fn status(status: Status, details: &OutdatedDetails) -> String {
    let mut text = match (status, &details.withdrawn) {
        (_, Some(withdrawal)) => withdrawal.kind.to_string(),
        (Status::Outdated, None) => "behind".to_owned(),
        (Status::Current, None) if details.upstream.is_none() => "no upstream".to_owned(),
        (Status::Current, None) => "current".to_owned(),
        (_, None) => "failed".to_owned(),
    };
    if let Some(held_back) = &details.held_back {
        text += &format!("; {held_back}");
    }
    text
}
