use super::editing;
use crate::{
    cli::{commands::commas::Commas, output::Output},
    maintain::{MaintainContext, remove::remove},
    model::{Result, ToolName},
};

/// Take tools out of the manifest
///
/// What is installed stays until `uninstall` or `install --prune`.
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
        let path = editing::existing_manifest(context)?;
        editing::edit(context, output, path, self.dry_run, |editor| remove(editor, &self.names.concat()))
    }
}
