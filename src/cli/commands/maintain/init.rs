use crate::{
    cli::output::Output,
    maintain::{MaintainContext, edit::Editor},
    model::Result,
};

/// Start an empty pins.toml in this directory
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin init && hatpin add goose")]
pub struct InitArgs;

impl InitArgs {
    pub fn run(&self, context: &MaintainContext, output: &mut Output) -> Result<()> {
        let path = context.new_manifest();
        Editor::create(&path, context.reporter)?;
        output.report.manifest = Some(path.display().to_string());
        output.done("created", &path.display().to_string());
        Ok(())
    }
}
