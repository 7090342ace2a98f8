use super::describe;
use crate::{
    cli::{
        commands::{commas::Commas, read_manifest},
        output::{Output, named},
    },
    maintain::{
        MaintainContext,
        check::{CheckDetails, CheckOptions, check},
    },
    model::{Result, ToolName},
    ops::ToolReport,
};

/// Look for mistakes in the manifest
///
/// It needs no network. Each tool must have a build for each --target.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin check --strict --target linux/amd64,linux/arm64
  hatpin check --remote")]
pub struct CheckArgs {
    /// The tools, separated by spaces or commas. By default all
    #[arg(value_name = "TOOL")]
    names: Vec<Commas<ToolName>>,
    /// Also download from every source, and compare with the pins and their signers
    #[arg(long)]
    remote: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

impl CheckArgs {
    pub fn run(&self, context: &MaintainContext, output: &mut Output) -> Result<()> {
        let options = CheckOptions { remote: self.remote, strict: self.strict };
        let reports = check(context, &read_manifest(context, output)?, &self.names.concat(), options)?;
        output.each_done(&reports, |tool| ("checked", describe_check(tool)));
        Ok(())
    }
}

fn describe_check(tool: &ToolReport<CheckDetails>) -> String {
    let Some(CheckDetails { artifacts: Some(sources), signers, .. }) = &tool.detail else {
        return named(tool);
    };
    let first_line = format!("{} (sources that serve the pinned bytes: {})", named(tool), sources.len());
    let signers: Vec<_> = signers.iter().map(|report| describe::signer(report, str::to_owned)).collect();
    describe::with_indented(first_line, &signers)
}
