use crate::{
    cli::output::Output,
    maintain::MaintainContext,
    maintain::{self},
    model::Result,
};

/// Start an empty pins.toml in this directory
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin init && hatpin add goose")]
pub struct InitArgs;

impl InitArgs {
    pub fn run(&self, context: &MaintainContext, output: &mut Output) -> Result<()> {
        let path = maintain::new_manifest(context);
        maintain::init(&path, context.reporter)?;
        output.report.manifest = Some(path.display().to_string());
        output.done("created", &path.display().to_string());
        Ok(())
    }
}
