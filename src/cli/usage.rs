//! Parses the arguments, and reports those that cannot be parsed.

use std::{
    ffi::{OsStr, OsString},
    io::Write,
    process::ExitCode,
};

use clap::{
    Arg, CommandFactory, FromArgMatches,
    builder::{BoolishValueParser, Styles, TypedValueParser},
    error::ErrorKind,
    parser::ValueSource,
};

use super::{
    Cli,
    commands::{Command, env::Shell},
    help,
    output::Output,
    progress::ProgressFormat,
    terminal::printable,
};
use crate::model::{Code, Env};

/// The options that choose the manifest.
const MANIFEST_OPTIONS: [&str; 4] = ["catalog", "manifest", "local", "global"];

pub(super) fn parse(args: &[OsString], env: &Env, command: clap::Command) -> Result<Cli, clap::Error> {
    let matches = command.mut_args(|arg| without_empty_variable(arg, env)).try_get_matches_from(args)?;
    let mut cli = Cli::from_arg_matches(&matches)?;

    let is_flag = |id: &str| matches.value_source(id) == Some(ValueSource::CommandLine);
    let flags: Vec<_> = MANIFEST_OPTIONS.into_iter().filter(|id| is_flag(id)).collect();
    match flags[..] {
        [first, second, ..] => {
            let message = format!("--{first} and --{second} both choose the manifest");
            return Err(clap::Error::raw(ErrorKind::ArgumentConflict, message));
        }
        // A flag outranks a variable.
        [flag] => cli.options.catalog = flag == "catalog",
        [] => {}
    }
    // HATPIN_BIN_DIR names a directory of this machine, which means nothing in an image.
    if matches!(cli.command, Command::Image(_)) && !is_flag("bin_dir") {
        cli.options.bin_dir = None;
    }
    cli.options.is_json_flag = is_flag("json");
    Ok(cli)
}

/// An empty variable counts as unset, because that is how Docker's `ARG` leaves one.
pub(super) fn without_empty_variable(arg: Arg, env: &Env) -> Arg {
    let is_empty = |name: &OsStr| env.vars.get(name).is_some_and(|value| value.is_empty());
    let arg = arg.hide_env_values(true);
    if arg.get_env().is_some_and(is_empty) { arg.env(None) } else { arg }
}

/// Prints the help or the usage error that parsing ended in.
pub(super) fn refuse(error: &clap::Error, args: &[OsString], env: &Env) -> ExitCode {
    let is_short = !args.iter().any(|arg| arg == "--help" || arg == "help");
    let help = || help::render(Cli::command().mut_args(|arg| arg.hide_env_values(true)), args, is_short);
    match error.kind() {
        ErrorKind::DisplayVersion => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        ErrorKind::DisplayHelp => {
            let _ = write!(anstream::stdout(), "{}", help().ansi());
            return ExitCode::SUCCESS;
        }
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            let _ = write!(anstream::stderr(), "{}", help().ansi());
            return ExitCode::from(Code::Usage.exit_status());
        }
        _ => {}
    }

    // Without clap's own colours, any escape code in the message is the user's, and is shown as text.
    let plain_error = parse(args, env, Cli::command().styles(Styles::plain())).err();
    let plain_text = plain_error.map(|error| error.render().ansi().to_string()).unwrap_or_default();
    let message = printable(plain_text.trim_start_matches("error: ").trim_end());

    let subcommand = subcommand_among(args);
    let is_evaluated = matches!(subcommand.as_deref(), Some("env" | "shims"));
    let wants_json = args.iter().any(|arg| arg == "--json") || (!is_evaluated && is_true(env.var_os("HATPIN_JSON")));
    let wants_events = value_among(args, "--progress").or(env.var("HATPIN_PROGRESS")) == Some("json");

    let mut output =
        Output::new(wants_json, false, if wants_events { ProgressFormat::Json } else { ProgressFormat::Text });
    if subcommand.as_deref() == Some("env") {
        output.script_on_failure(Shell::named_or_default(value_among(args, "--shell"), env).failure());
    }
    output.finish(Err(Code::Usage.because(message)))
}

/// The first argument that is the name of a command.
fn subcommand_among(args: &[OsString]) -> Option<String> {
    let command = Cli::command();
    let subcommand = args.iter().skip(1).find_map(|arg| command.find_subcommand(arg))?;
    Some(subcommand.get_name().to_owned())
}

/// The value of an option, written as `--name VALUE` or `--name=VALUE`.
fn value_among<'a>(args: &'a [OsString], name: &str) -> Option<&'a str> {
    let mut args = args.iter().map(|arg| arg.to_str().unwrap_or_default());
    while let Some(arg) = args.next() {
        match arg.strip_prefix(name) {
            Some("") => return args.next(),
            Some(rest) if rest.starts_with('=') => return Some(&rest[1..]),
            _ => {}
        }
    }
    None
}

/// Reads a variable in the way that clap reads a flag's.
fn is_true(value: Option<&OsStr>) -> bool {
    value.is_some_and(|value| BoolishValueParser::new().parse_ref(&Cli::command(), None, value).unwrap_or(false))
}
