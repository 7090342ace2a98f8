use super::{ToolArgs, find_bin_dir, read_personal_pins, read_pins};
use crate::{
    cli::output::{Output, named},
    model::Result,
    ops::{self, Context},
};

/// Check that every installed file is still what the pins say
///
/// It hashes each file again, needs no network, and exits 1 on drift.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin verify
  hatpin verify goose --probe
  hatpin verify --cached")]
pub struct VerifyArgs {
    #[command(flatten)]
    tools: ToolArgs,
    /// Run the probes too
    #[arg(long)]
    probe: bool,
    /// Check the files that `run` and shims would use, in place of the bin directory
    #[arg(long)]
    cached: bool,
}

impl VerifyArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let selection = self.tools.selection();
        let pins = if self.cached { read_personal_pins(context, output)? } else { read_pins(context, output)? };
        context.target_filter.machine()?;
        let reports = if self.cached {
            ops::verify::verify_cached(context, &pins, &selection, self.probe)?
        } else {
            ops::verify::verify(context, &pins, &selection, &find_bin_dir(context, output)?, self.probe)?
        };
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
