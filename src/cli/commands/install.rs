use super::{ToolArgs, read_manifest};
use crate::{
    bindir,
    cli::output::{Output, named},
    model::Result,
    ops::{
        self, Context, Status, ToolReport,
        install::{InstallOptions, Intended},
    },
};

/// Make the bin directory match the pins, and repair what drifted
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin install
  hatpin install goose,codex
  hatpin install --target linux/arm64 --bin-dir /out")]
pub struct InstallArgs {
    #[command(flatten)]
    tools: ToolArgs,
    /// Reinstall even what is current, and replace other files of the same name
    #[arg(long)]
    force: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl InstallArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let options = InstallOptions { force: self.force, dry_run: self.dry_run };
        let manifest = read_manifest(context, output)?;
        let planned = self.tools.plan(context, &manifest)?;
        let bin = bindir::for_writing(context.bin_dir.as_deref(), context.env)?;
        (output.report.bin_dir, output.report.dry_run) = (Some(bin.path().display().to_string()), self.dry_run);
        let reports = ops::install::install(context, &manifest, &planned, &bin, options)?;
        output.each_done(&reports, |tool| self.describe(tool));
        Ok(())
    }

    fn describe(&self, tool: &ToolReport<Intended>) -> (&'static str, String) {
        let at = if tool.commands.is_empty() { tool.path.clone() } else { Some(tool.commands.join(", ")) };
        let place = named(tool) + &at.map(|at| format!(" at {at}")).unwrap_or_default();
        let caveat = if tool.probed || tool.commands.is_empty() { "" } else { " (not probed)" };
        match (tool.status, &tool.installed_version) {
            (Status::Installed, _) => ("installed", place + caveat),
            (Status::Repaired, _) => ("repaired", place),
            (Status::Current, _) if !self.force => ("current", place),
            (Status::Current, _) => ("would reinstall", place),
            (Status::Drifted, _) => ("would repair", place),
            (_, Some(installed)) => ("would install", format!("{place}, replacing {installed}")),
            (_, None) => ("would install", place),
        }
    }
}
