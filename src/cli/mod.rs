//! The command line. Only this layer reads the process's environment or prints.

mod commands;
mod events;
mod help;
mod options;
mod output;
mod progress;

use std::{ffi::OsString, process::ExitCode, sync::Arc, thread, time::Duration};

use clap::{CommandFactory, FromArgMatches, Parser, builder::Styles, error::ErrorKind, parser::ValueSource};

use self::{
    commands::Command,
    options::CommonOptions,
    output::{Output, printable},
    progress::{Progress, ProgressFormat},
};
use crate::{
    acquire::{Acquirer, CacheMode},
    build,
    http::Http,
    model::{Code, Env, Error, Reporter, Result},
    ops::{self, Context},
    registry::{npm::Npm, pypi::PythonIndex},
    sys::{interrupt, os},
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
  hatpin run goose        Run this project's own version of it
  hatpin verify           Check that nothing has changed since";

/// Runs hatpin with these arguments, the first of which is the program's name.
pub fn run(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    // A working directory that is gone matters only to relative paths, which then fail by name.
    let mut env = Env { vars: std::env::vars_os().collect(), cwd: std::env::current_dir().unwrap_or_default() };
    let args: Vec<_> = args.into_iter().collect();
    if cfg!(windows)
        && let Err(error) = act_as_command(&args, &env)
    {
        let mut output = Output::default();
        output.report.error = Some(error);
        return output.print();
    }
    let cli = match parse(&args, &env, Cli::command()) {
        Ok(cli) => cli,
        Err(error) => return refuse_usage(&error, &args, &env),
    };
    if matches!(cli.command, Command::Run(_) | Command::Env(_)) {
        ops::run::forget_projects(&mut env);
    }
    // Under `run`, stdout is the command's.
    let json = cli.options.json && !matches!(cli.command, Command::Run(_));
    let progress = Arc::new(Progress::new(cli.options.verbosity(), cli.options.progress));
    watch(progress.clone(), cli.options.progress);
    let mut output = Output::new(json, cli.options.quiet, cli.options.progress);
    let outcome = execute(&cli, &env, Reporter::new(&|subject, event| progress.show(subject, event)), &mut output);
    progress.clear();
    output.report.error = outcome.err();
    output.print()
}

/// On Windows an installed command is a copy of hatpin. Returns `Ok` only if this is no such copy.
fn act_as_command(args: &[OsString], env: &Env) -> Result<()> {
    let own = std::env::current_exe()?;
    if os::read_link(&own)?.is_none() {
        return Ok(());
    }
    let started = build::windows::command(&own, env).map(|mut it| os::become_command(it.args(args.iter().skip(1))));
    let error = started.map_or_else(|error| error, Error::from);
    Err(if error.hint.is_some() { error } else { error.hint("run `hatpin install` to repair this command") })
}

fn parse(args: &[OsString], env: &Env, command: clap::Command) -> Result<Cli, clap::Error> {
    // An empty variable is an unset one, as Docker's `ARG` leaves it.
    let is_empty = |name: &std::ffi::OsStr| env.vars.get(name).is_some_and(|value| value.is_empty());
    let command = command
        .mut_args(|arg| arg.hide_env_values(true))
        .mut_args(|arg| if arg.get_env().is_some_and(is_empty) { arg.env(None) } else { arg });
    let matches = command.try_get_matches_from(args)?;
    let mut cli = Cli::from_arg_matches(&matches)?;
    // A flag outranks a variable.
    let is_flag = |id| matches.value_source(id) == Some(ValueSource::CommandLine);
    if is_flag("catalog") && is_flag("manifest") {
        return Err(clap::Error::raw(ErrorKind::ArgumentConflict, "--catalog and --manifest both choose the manifest"));
    }
    cli.options.catalog &= !is_flag("manifest");
    // HATPIN_BIN_DIR names a directory of this machine, which means nothing in an image.
    if matches!(cli.command, Command::Image(_)) && !is_flag("bin_dir") {
        cli.options.bin_dir = None;
    }
    Ok(cli)
}

fn refuse_usage(error: &clap::Error, args: &[OsString], env: &Env) -> ExitCode {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        let is_short = !args.iter().any(|arg| arg == "--help" || arg == "help");
        let command = help::trimmed(Cli::command().mut_args(|arg| arg.hide_env_values(true)), is_short);
        let _ = command.try_get_matches_from(args).err().as_ref().unwrap_or(error).print();
        return ExitCode::from(if error.use_stderr() { Code::Usage.exit_status() } else { 0 });
    }
    // Without clap's own colours, any escape code in the message is the user's, and is shown as text.
    let plain =
        parse(args, env, Cli::command().styles(Styles::plain())).err().map(|error| error.render().ansi().to_string());
    let message = printable(plain.unwrap_or_default().trim_start_matches("error: ").trim_end());
    let wants_json = args.iter().any(|arg| arg == "--json") || matches!(env.var("HATPIN_JSON"), Some("1" | "true"));
    let wants_events = args.iter().any(|arg| arg == "--progress=json")
        || args.windows(2).any(|pair| pair == ["--progress", "json"])
        || env.var("HATPIN_PROGRESS") == Some("json");
    let mut output =
        Output::new(wants_json, false, if wants_events { ProgressFormat::Json } else { ProgressFormat::Text });
    output.report.error = Some(Code::Usage.because(message));
    output.print()
}

fn execute(cli: &Cli, env: &Env, reporter: Reporter, output: &mut Output) -> Result<()> {
    let options = &cli.options;
    // Whoever ignores a workspace's manifest does not want its registry settings either.
    let elsewhere = options.catalog.then(|| Env { cwd: "/".into(), ..env.clone() });
    let http =
        &Http::new(elsewhere.as_ref().unwrap_or(env), options.mirrors(env)?, options.stall_timeout.0, options.offline);
    let (npm, index) = (&Npm::new(http, reporter), &PythonIndex::new(http, reporter));
    let (cache, shared) = (options.cache(env), &options.shared_caches(env)?);
    let cache_mode = cache.as_ref().map_or_else(|why| CacheMode::Off(why), CacheMode::WherePossible);
    let context = Context {
        env,
        manifest: options.manifest.clone(),
        use_catalog: options.catalog,
        bin_dir: options.bin_dir.clone(),
        target_filter: options.target_filter(env)?,
        probe_timeout: options.probe_timeout.map(|seconds| seconds.0),
        acquirer: Acquirer { http, npm, index, cache_mode, shared, jobs: options.jobs.get() },
        reporter,
    };
    cli.command.run(&context, output)
}

/// Keeps the bars moving, and ends a run that has not unwound two seconds after a signal.
#[expect(clippy::exit, reason = "a read that is blocked on the network cannot see the flag")]
fn watch(progress: Arc<Progress>, form: ProgressFormat) {
    let watch = move || {
        while interrupt::check().is_ok() {
            thread::sleep(Duration::from_millis(100));
            progress.tick();
        }
        thread::sleep(Duration::from_secs(2));
        progress.clear();
        Output::new(false, false, form).print();
        std::process::exit(Code::Interrupted.exit_status().into());
    };
    // Without the thread, a signal ends the process at once, which is safe too: the next run sweeps up.
    if thread::Builder::new().spawn(watch).is_ok() {
        interrupt::listen();
    }
}
