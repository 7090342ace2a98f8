use super::find_bin_dir;
use crate::{
    cli::commands::commas::Commas,
    cli::output::{Output, named},
    model::{Result, ToolName},
    ops::{self, Context},
};

/// Remove what hatpin installed, and put back what it replaced
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin uninstall goose codex")]
pub struct UninstallArgs {
    /// The tools, separated by spaces or commas
    #[arg(value_name = "TOOL", required = true)]
    tools: Vec<Commas<ToolName>>,
}

impl UninstallArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let distinct: indexmap::IndexSet<_> = self.tools.concat().into_iter().collect();
        let tools: Vec<_> = distinct.into_iter().collect();
        let reports = ops::undo::uninstall(context, &find_bin_dir(context, output)?, &tools);
        output.each_done(&reports, |tool| ("removed", named(tool)));
        Ok(())
    }
}
