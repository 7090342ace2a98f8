use std::ffi::OsString;

use super::read_personal_pins;
use crate::{
    cli::output::Output,
    model::Result,
    ops::{self, Context},
};

/// Print the file that `run` would start for a command
///
/// It downloads nothing.
#[derive(clap::Args)]
#[command(after_help = "Example:
  hatpin which goose")]
pub struct WhichArgs {
    /// The command
    command: OsString,
}

impl WhichArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let pins = read_personal_pins(context, output)?;
        // `context.env` has had the shims of every project taken off its PATH.
        let shell_path: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        let resolution = ops::which::which(context, &pins, &self.command, &shell_path)?;

        if let (Some(tool), Some(version), Some(manifest)) =
            (&resolution.tool, &resolution.version, &resolution.manifest)
        {
            let state = if resolution.ready { "" } else { "; it is downloaded when it is first started" };
            let origin = match &resolution.overridden_by {
                Some(variable) => format!("from {variable}, which overrides the pin in {manifest}"),
                None => format!("pinned in {manifest}"),
            };
            context.reporter.note(format!("{tool} {version}, {origin}{state}"));
        } else {
            context.reporter.note(format!("`{}` is not pinned in {}", self.command.display(), pins.origin()));
        }
        // The field names the file that pins the command, which need not be the project's main manifest.
        output.report.manifest = None;
        output.fields(&resolution);
        output.path(&resolution.path);
        Ok(())
    }
}
