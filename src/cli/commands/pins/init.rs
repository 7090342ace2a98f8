use crate::{
    cli::output::Output,
    model::Result,
    ops::{self, Context},
};

/// Start an empty pins.toml in this directory
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin init && hatpin add goose")]
pub struct InitArgs;

impl InitArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let path = ops::pins::new_manifest(context);
        ops::pins::init(&path, context.reporter)?;
        output.report.manifest = Some(path.display().to_string());
        output.done("created", &path.display().to_string());
        Ok(())
    }
}
