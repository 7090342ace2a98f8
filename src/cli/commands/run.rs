use std::{ffi::OsString, io::ErrorKind, process::Command};

use crate::{
    cli::output::Output,
    model::{Code, Result},
    ops::{self, Context},
    sys::{interrupt, os},
};

/// Run a command with this project's pins first on PATH, getting what is missing
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin run goose acp     A pinned command needs only its own tool
  hatpin run make test     Any other gets every tool that is not optional")]
pub struct RunArgs {
    /// The command, and its arguments. A pinned one may have @VERSION, as an override
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    line: Vec<OsString>,
}

impl RunArgs {
    /// Returns only on failure.
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        let manifest = context.read_manifest()?;
        context.reporter.detail(format!("using {}", manifest.origin));
        let (ready, program) = ops::run::prepare(context, &manifest, &self.line[0])?;
        output.tools(&ready.reports);
        if ready.reports.iter().any(|report| report.error.is_some()) {
            return Ok(());
        }
        interrupt::check()?;
        let error = os::become_command(Command::new(program).args(&self.line[1..]).env("PATH", &ready.path));
        let code = if error.kind() == ErrorKind::NotFound { Code::NoCommand } else { Code::CannotRun };
        Err(code
            .because(format!("cannot run `{}`: {error}", self.line[0].display()))
            .hint(format!("check the name; `hatpin list` shows the tools of {}", manifest.origin)))
    }
}
