use crate::{
    cli::output::{Output, named},
    model::{Result, ToolName},
    ops::{self, Context},
};

/// Return to the previous version, offline
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin rollback goose")]
pub struct Rollback {
    /// The tool
    tool: ToolName,
    /// Replace other files that have taken its commands' names
    #[arg(long)]
    force: bool,
}

impl Rollback {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        ops::undo::rollback(context, &self.tool, self.force, &mut output.report)?;
        output.each_done(|tool| ("rolled back", format!("to {} at {}", named(tool), tool.commands.join(", "))));
        Ok(())
    }
}
