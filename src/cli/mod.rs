//! The command line. Only this layer reads the process's environment or prints.

mod commands;
mod diagnostics;
mod events;
mod help;
mod new_manifest;
mod options;
mod output;
mod progress;
mod session;
mod shim;
mod terminal;
mod usage;

use std::{ffi::OsString, process::ExitCode};

use clap::{CommandFactory, Parser};

use self::{commands::Command, options::CommonOptions, output::Output, session::Session};
use crate::{
    build,
    model::{Env, Error, Result},
    ops::project_path,
    shims::Shim,
    sys::os,
};

/// Installs pinned binaries reproducibly: verified, probed, and checked for drift.
#[derive(Parser)]
#[command(name = "hatpin", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: CommonOptions,
}

const EXAMPLES: &str = "Examples:
  hatpin install goose    Install Goose, from pins.toml or the built-in catalog
  hatpin add claude       Pin Claude Code in this project
  hatpin run claude       Run this project's version of it";

/// Runs hatpin with these arguments, the first of which is the program's name.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    // A working directory that is gone matters only to relative paths, which then fail by name.
    let mut env = Env { vars: std::env::vars_os().collect(), cwd: std::env::current_dir().unwrap_or_default() };
    let args: Vec<_> = args.into_iter().collect();

    if cfg!(windows)
        && let Err(error) = act_as_installed_command(&args, &env)
    {
        return Output::default().finish(Err(error));
    }
    if let Some(shim) = std::env::current_exe().ok().as_deref().and_then(Shim::detect) {
        return shim::run(&shim, &args, env);
    }

    let cli = match usage::parse(&args, &env, Cli::command()) {
        Ok(cli) => cli,
        Err(error) => return usage::refuse(&error, &args, &env),
    };
    project_path::forget_old_cache_entries(&mut env);
    if cli.command.uses_project_path() {
        project_path::forget_projects(&mut env);
    }

    let mut output = Output::new(cli.command.prints_json(&cli.options), cli.options.quiet, cli.options.progress);
    cli.command.prepare_for_failure(&env, &mut output);
    let session =
        Session { options: &cli.options, env: &env, becomes_a_program: matches!(cli.command, Command::Run(_)) };
    let outcome = session.with_context(|context| cli.command.run(&context, &mut output));
    output.finish(outcome)
}

/// On Windows an installed command is a copy of hatpin. Returns `Ok` only if this process is not such a copy.
fn act_as_installed_command(args: &[OsString], env: &Env) -> Result<()> {
    let own_path = std::env::current_exe()?;
    if os::read_link(&own_path)?.is_none() {
        return Ok(());
    }
    let error = match build::windows::command(&own_path, env) {
        Ok(mut command) => Error::from(os::become_command(command.args(args.iter().skip(1)))),
        Err(error) => error,
    };
    Err(if error.hint.is_some() { error } else { error.hint("run `hatpin install` to repair this command") })
}
