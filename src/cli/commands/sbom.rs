use super::{ToolArgs, read_pins};
use crate::{
    cli::output::{Output, json_text},
    model::Result,
    ops::{self, Context},
};

/// Print a reproducible CycloneDX bill of materials for the pins
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin sbom --target linux/arm64 > sbom.cdx.json")]
pub struct SbomArgs {
    #[command(flatten)]
    tools: ToolArgs,
}

impl SbomArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let sbom = ops::sbom::sbom(self.tools.plan(context, &read_pins(context, output)?)?)?;
        output.document(json_text(&sbom));
        Ok(())
    }
}
