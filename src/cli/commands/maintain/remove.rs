use crate::{
    cli::{commands::commas::Commas, output::Output},
    maintain::MaintainContext,
    maintain::{self},
    model::{Result, ToolName},
};

/// Take tools out of the manifest. What is installed stays until `uninstall`
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin remove codex && hatpin uninstall codex")]
pub struct RemoveArgs {
    /// The tools, separated by spaces or commas
    #[arg(value_name = "TOOL", required = true)]
    names: Vec<Commas<ToolName>>,
    /// Show the diff, and leave the manifest as it is
    #[arg(long)]
    dry_run: bool,
}

impl RemoveArgs {
    pub fn run(&self, context: &MaintainContext, output: &mut Output) -> Result<()> {
        super::edit(context, output, super::existing_manifest(context)?, self.dry_run, |editor| {
            maintain::remove(editor, &self.names.concat())
        })
    }
}
