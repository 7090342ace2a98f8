use super::{ToolArgs, find_bin_dir, read_pins};
use crate::{
    cli::{output::Output, terminal::json_text},
    model::Result,
    ops::{self, Context},
};

/// Print a reproducible CycloneDX bill of materials
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin sbom --target linux/arm64 > sbom.cdx.json
  hatpin sbom --installed --bin-dir /usr/local/bin")]
pub struct SbomArgs {
    #[command(flatten)]
    tools: ToolArgs,
    /// Describe what the bin directory holds, in place of the pins
    #[arg(long)]
    installed: bool,
}

impl SbomArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let sbom = if self.installed {
            ops::installed::sbom(&find_bin_dir(context, output)?, &self.tools.selection().names)?
        } else {
            let pins = read_pins(context, output)?;
            context.warn_of_stray_overrides(&pins);
            // A denied version is described too, since a scanner may be how its users are found.
            ops::sbom::sbom(context.target_filter.plan(&pins.select(&self.tools.selection())?, context.env)?)?
        };
        output.document(json_text(&sbom));
        Ok(())
    }
}
