use super::Tools;
use crate::{
    cli::output::Output,
    model::Result,
    ops::{self, Context},
};

/// Print a reproducible CycloneDX bill of materials for the pins
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin sbom --target linux/arm64 > sbom.cdx.json")]
pub struct Sbom {
    #[command(flatten)]
    tools: Tools,
}

impl Sbom {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let sbom = ops::sbom::sbom(context, &self.tools.selection(), &mut output.report)?;
        output.document(format!("{sbom:#}\n"));
        Ok(())
    }
}
