use std::ffi::OsString;

use super::read_personal_pins;
use crate::{
    cli::output::Output,
    model::Result,
    ops::{self, Context},
};

/// Run a command with this project's tools first on PATH
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin run goose acp     Downloads only Goose. Other tools are fetched when first called
  hatpin run make test     Gets every tool that is not optional, and then starts make")]
pub struct RunArgs {
    /// The command and its arguments. A pinned command may have @VERSION, as an override
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    line: Vec<OsString>,
}

impl RunArgs {
    /// Returns only on failure.
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let pins = read_personal_pins(context, output)?;
        let prepared = ops::run::prepare_command(context, &pins, &self.line[0])?;
        output.tools(&prepared.reports);
        let Some(mut start) = prepared.start else {
            return Ok(());
        };
        let _ = ops::shims::add_shims_for_new_commands(context);
        start.command.args(&self.line[1..]);
        start.exec()
    }
}
