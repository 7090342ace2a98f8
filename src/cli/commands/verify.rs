use super::{ToolArgs, find_bin_dir, read_manifest};
use crate::{
    cli::output::{Output, named},
    model::Result,
    ops::{self, Context},
};

/// Hash every installed file again and compare with the pins, offline. Exits 1 on drift
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin verify
  hatpin verify goose --probe")]
pub struct VerifyArgs {
    #[command(flatten)]
    tools: ToolArgs,
    /// Run the probes too
    #[arg(long)]
    probe: bool,
}

impl VerifyArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let manifest = read_manifest(context, output)?;
        context.target_filter.machine()?;
        let bin = find_bin_dir(context, output)?;
        let reports = ops::verify::verify(context, &manifest, &self.tools.selection(), &bin, self.probe)?;
        output.each_done(&reports, |tool| {
            let caveat = match (self.probe, tool.probed) {
                (false, _) => "",
                (true, true) => " (probed)",
                (true, false) => " (not probed)",
            };
            ("verified", named(tool) + caveat)
        });
        Ok(())
    }
}
