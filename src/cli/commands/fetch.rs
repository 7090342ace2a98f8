use super::Tools;
use crate::{
    cli::output::{Output, named},
    model::Result,
    ops::{self, Context, Status, ToolReport},
};

/// Fill the cache, and run nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin fetch
  hatpin fetch goose --target all --cache-dir ./cache")]
pub struct Fetch {
    #[command(flatten)]
    tools: Tools,
}

impl Fetch {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        ops::fetch::fetch(context, &self.tools.selection(), &mut output.report)?;
        output.each_done(|tool| {
            (if tool.status == Status::Fetched { "fetched" } else { "cached" }, named_with_target(tool))
        });
        Ok(())
    }
}

pub fn named_with_target(tool: &ToolReport) -> String {
    tool.target.iter().fold(named(tool), |name, target| format!("{name} for {target}"))
}
