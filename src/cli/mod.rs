//! The command line. Only this layer reads the process's environment or prints.

mod commands;
mod options;
mod output;
mod progress;

use std::{ffi::OsString, process::ExitCode, time::Duration};

use clap::{CommandFactory, FromArgMatches, Parser};

use self::{commands::Command, options::Options, output::Output, progress::Progress};
use crate::{
    acquire::Acquirer,
    http::Http,
    model::{Code, Env, Reporter, Result},
    ops::Context,
    registry::npm::Npm,
    registry::pypi::Index,
    sys::interrupt,
};

/// Installs pinned binaries reproducibly: verified, probed, and checked for drift.
#[derive(Parser)]
#[command(name = "hatpin", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

const EXAMPLES: &str = "Examples:
  hatpin install goose    Install Goose, from pins.toml or the built-in catalog
  hatpin verify           Check that nothing has changed since";

/// Runs hatpin with these arguments, the first of which is the program's name.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    // A working directory that is gone matters only to relative paths, which then fail by name.
    let env = Env { vars: std::env::vars_os().collect(), cwd: std::env::current_dir().unwrap_or_default() };
    let args: Vec<_> = args.into_iter().collect();
    let cli = match parse(&args, &env) {
        Ok(cli) => cli,
        Err(error) => return refuse_usage(&error, &args, &env),
    };
    unwind_on_signals();

    let progress = Progress::new(cli.options.verbosity());
    let mut output = Output::new(cli.options.json, cli.options.quiet);
    let outcome = execute(&cli, &env, Reporter::new(&|subject, event| progress.show(subject, event)), &mut output);
    drop(progress);
    output.report.error = outcome.err();
    output.print()
}

fn parse(args: &[OsString], env: &Env) -> Result<Cli, clap::Error> {
    // An empty variable is an unset one, as Docker's `ARG` leaves it.
    let is_empty = |name: &std::ffi::OsStr| env.vars.get(name).is_some_and(|value| value.is_empty());
    let command = Cli::command()
        .mut_args(|arg| arg.hide_env_values(true))
        .mut_args(|arg| if arg.get_env().is_some_and(is_empty) { arg.env(None) } else { arg });
    Cli::from_arg_matches(&command.try_get_matches_from(args)?)
}

fn refuse_usage(error: &clap::Error, args: &[OsString], env: &Env) -> ExitCode {
    let wants_json = args.iter().any(|arg| arg == "--json") || matches!(env.var("HATPIN_JSON"), Some("1" | "true"));
    if error.use_stderr() && wants_json {
        let mut output = Output::new(true, false);
        output.report.error = Some(Code::Usage.because(error.to_string().trim_start_matches("error: ").trim_end()));
        return output.print();
    }
    let _ = error.print();
    ExitCode::from(if error.use_stderr() { Code::Usage.exit_status() } else { 0 })
}

fn execute(cli: &Cli, env: &Env, reporter: Reporter, output: &mut Output) -> Result<()> {
    let options = &cli.options;
    let http = Http::new(env, options.mirrors(env)?, options.stall_timeout.0, options.offline);
    let (npm, index) = (Npm::new(&http, reporter), Index::new(&http, reporter));
    let (cache, shared) = (options.cache(env), options.shared_caches(env)?);
    let acquirer = Acquirer {
        http: &http,
        npm: &npm,
        index: &index,
        cache: cache.as_ref().map_err(|why| *why),
        shared: &shared,
        must_cache: false,
    };
    cli.command.run(&Context { env, settings: options.settings(env)?, acquirer, reporter }, output)
}

#[expect(clippy::exit, reason = "a read that is blocked on the network cannot see the flag")]
fn unwind_on_signals() {
    // If this fails, a signal ends the process at once, which is safe too: the next run sweeps up.
    let _ = ctrlc::set_handler(|| {
        interrupt::request();
        std::thread::sleep(Duration::from_secs(2));
        std::process::exit(Code::Interrupted.exit_status().into());
    });
}
