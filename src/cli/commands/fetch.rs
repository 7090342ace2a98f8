use super::{ToolArgs, read_pins};
use crate::{
    cli::output::{Output, named},
    model::Result,
    ops::{self, Context, Status, ToolReport},
};

/// Download tools into the cache, without installing or running them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin fetch --unpack
  hatpin fetch goose --target all --cache-dir ./cache")]
pub struct FetchArgs {
    #[command(flatten)]
    tools: ToolArgs,
    /// Also unpack them into the tool cache, for `run` and for faster installs
    #[arg(long)]
    unpack: bool,
}

impl FetchArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let pins = read_pins(context, output)?;
        let reports = ops::fetch::fetch(context, &self.tools.plan(context, &pins)?, self.unpack)?;
        ops::prune::record_cache_use(context, &pins, &reports);
        output.each_done(&reports, |tool| {
            (if tool.status == Status::Fetched { "fetched" } else { "cached" }, named_with_target(tool))
        });
        Ok(())
    }
}

pub fn named_with_target<Detail>(tool: &ToolReport<Detail>) -> String {
    match tool.target {
        Some(target) => format!("{} for {target}", named(tool)),
        None => named(tool),
    }
}
