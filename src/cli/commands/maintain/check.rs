use crate::{
    cli::{
        commands::{commas::Commas, read_manifest},
        output::{Output, named},
    },
    maintain::{
        MaintainContext,
        check::{CheckOptions, check},
    },
    model::{Result, ToolName},
};

/// Look for mistakes in the manifest, offline. Each --target must have an artifact
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin check --strict --target linux/amd64,linux/arm64
  hatpin check --remote")]
pub struct CheckArgs {
    /// The tools, separated by spaces or commas. By default all
    #[arg(value_name = "TOOL")]
    names: Vec<Commas<ToolName>>,
    /// Also download from every source, and compare with the pins and their signers
    #[arg(long)]
    remote: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

impl CheckArgs {
    pub fn run(&self, context: &MaintainContext, output: &mut Output) -> Result<()> {
        let options = CheckOptions { remote: self.remote, strict: self.strict };
        let reports = check(context, &read_manifest(context, output)?, &self.names.concat(), options)?;
        output.each_done(&reports, |tool| {
            match tool.detail.as_ref().and_then(|found| Some((found.artifacts.as_ref()?, &found.signers))) {
                Some((sources, signers)) => {
                    let line = format!("{} (sources that serve the pinned bytes: {})", named(tool), sources.len());
                    (
                        "checked",
                        signers
                            .iter()
                            .fold(line, |lines, it| format!("{lines}\n  {}", super::signed(it, str::to_owned))),
                    )
                }
                None => ("checked", named(tool)),
            }
        });
        Ok(())
    }
}
