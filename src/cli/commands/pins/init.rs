use crate::{
    cli::output::Output,
    model::Result,
    ops::{self, Context},
};

/// Start an empty pins.toml in this directory
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin init && hatpin add goose")]
pub struct Init;

impl Init {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        ops::pins::init(context, &mut output.report)?;
        output.done("created", &output.report.manifest.clone().unwrap_or_default());
        Ok(())
    }
}
