use super::find_bin_dir;
use crate::{
    cli::output::{Output, named},
    model::{Result, ToolName},
    ops::{self, Context},
};

/// Return to the previous version, offline
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin rollback goose")]
pub struct RollbackArgs {
    /// The tool
    tool: ToolName,
    /// Replace other files that have taken its commands' names
    #[arg(long)]
    force: bool,
}

impl RollbackArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let reports = ops::undo::rollback(context, &find_bin_dir(context, output)?, &self.tool, self.force);
        output
            .each_done(&reports, |tool| ("rolled back", format!("to {} at {}", named(tool), tool.commands.join(", "))));
        Ok(())
    }
}
