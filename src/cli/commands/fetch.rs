use super::{Tools, read_manifest};
use crate::{
    cli::output::{Output, named},
    model::Result,
    ops::{self, Context, Row, Status},
};

/// Fill the cache, and run nothing
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin fetch --unpack
  hatpin fetch goose --target all --cache-dir ./cache")]
pub struct Fetch {
    #[command(flatten)]
    tools: Tools,
    /// Also keep the unpacked trees, for `run` and for faster installs
    #[arg(long)]
    unpack: bool,
}

impl Fetch {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let manifest = read_manifest(context, output)?;
        let rows = ops::fetch::fetch(context, &self.tools.plan(context, &manifest)?, self.unpack)?;
        output.each_done(&rows, |tool| {
            (if tool.status == Status::Fetched { "fetched" } else { "cached" }, named_with_target(tool))
        });
        Ok(())
    }
}

pub fn named_with_target<Detail>(tool: &Row<Detail>) -> String {
    tool.target.iter().fold(named(tool), |name, target| format!("{name} for {target}"))
}
