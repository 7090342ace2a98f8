use std::path::PathBuf;

use super::editing;
use crate::{
    cli::output::Output,
    maintain::{MaintainContext, import::import},
    model::Result,
};

/// Pin the tools of a mise.lock, at its versions and with its digests
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin import mise.lock
  hatpin import mise.lock --target linux/amd64 --dry-run")]
pub struct ImportArgs {
    /// The lock that mise wrote
    file: PathBuf,
    /// Run nothing, and write `probes = []`
    #[arg(long)]
    no_probe: bool,
    /// Show the diff, and leave the manifest as it is
    #[arg(long)]
    dry_run: bool,
}

impl ImportArgs {
    pub fn run(&self, context: &MaintainContext, output: &mut Output) -> Result<()> {
        let path = editing::existing_or_new_manifest(context)?;
        editing::edit(context, output, path, self.dry_run, |editor| import(context, editor, &self.file, self.no_probe))
    }
}
