use clap::builder::BoolishValueParser;

use super::{ToolArgs, read_pins};
use crate::{
    bindir,
    cli::output::{Output, named},
    model::Result,
    ops::{
        self, Context, Status, ToolReport,
        install::{DryRunDetails, InstallOptions},
    },
};

/// Install the pinned tools, and repair any that have changed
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
    /// Also remove the tools that the manifest no longer has, and all previous versions
    #[arg(long)]
    prune: bool,
    /// Precompile Python tools, so that they start quickly where they cannot write
    #[arg(long, env = "HATPIN_COMPILE_BYTECODE", value_parser = BoolishValueParser::new())]
    compile_bytecode: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl InstallArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let options = InstallOptions { force: self.force, dry_run: self.dry_run, prune: self.prune };
        let pins = read_pins(context, output)?;
        if self.prune {
            ops::tidy::require_manifest_for_pruning(&pins)?;
        }
        let mut planned = self.tools.plan(context, &pins)?;
        if self.compile_bytecode {
            for tool in &mut planned {
                tool.request_bytecode(true, context.target_filter.source);
            }
        }
        let bin = bindir::for_writing(context.bin_dir.as_deref(), context.env)?;
        output.report.bin_dir = Some(bin.path().display().to_string());
        output.report.dry_run = self.dry_run;

        let reports = ops::install::install(context, &pins, &planned, &bin, options)?;
        if !self.dry_run {
            ops::prune::record_cache_use(context, &pins, &reports);
        }
        output.each_done(&reports, |tool| self.describe(tool));
        Ok(())
    }

    fn describe(&self, tool: &ToolReport<DryRunDetails>) -> (&'static str, String) {
        let at = if tool.commands.is_empty() { tool.path.clone() } else { Some(tool.commands.join(", ")) };
        let place = named(tool) + &at.map(|at| format!(" at {at}")).unwrap_or_default();
        let caveat = if tool.probed || tool.commands.is_empty() { "" } else { " (not probed)" };
        match (tool.status, &tool.installed_version) {
            (Status::Installed, _) => ("installed", place + caveat),
            (Status::Removed, _) if self.dry_run => ("would remove", named(tool)),
            (Status::Removed, _) => ("removed", named(tool)),
            (Status::Repaired, _) => ("repaired", place),
            (Status::Current, _) if !self.force => ("current", place),
            (Status::Current, _) => ("would reinstall", place),
            (Status::Drifted, _) => ("would repair", place),
            (_, Some(installed)) => ("would install", format!("{place}, replacing {installed}")),
            (_, None) => ("would install", place),
        }
    }
}
