//! What hatpin does when it is started as a shim. All the arguments belong to the command.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, ExitCode, Stdio},
};

use clap::{Args, FromArgMatches};

use super::{options::CommonOptions, output::Output, session::Session, usage};
use crate::{
    model::{Code, Env, Result},
    ops::{self, Context, project_path},
    shims::{ProjectScope, Scope, Shim, ShimSettings},
    sys::{files, os},
};

/// Returns only if the command cannot be started.
pub(super) fn run(shim: &Shim, args: &[OsString], env: Env) -> ExitCode {
    let mut output = Output::default();
    let outcome = start_command(shim, args, env, &mut output);
    output.finish(outcome)
}

fn start_command(shim: &Shim, args: &[OsString], mut env: Env, output: &mut Output) -> Result<()> {
    let settings = shim.dir.settings()?;
    let (name, arguments) = match args.split_first() {
        Some((name, arguments)) => (name.clone(), arguments),
        None => (shim.command.as_str().into(), args),
    };
    if renew_if_outdated(shim, &settings) {
        let mut renewed = Command::new(shim.path());
        os::set_program_name(renewed.args(arguments), &name);
        return Err(os::become_command(&mut renewed).into());
    }

    project_path::forget_old_cache_entries(&mut env);
    project_path::forget_projects(&mut env);
    let options = match &settings.scope {
        Scope::User => parse_options(&[], &env)?,
        Scope::Project(scope) => enter_project(scope, &mut env)?,
    };

    *output = Output::new(false, options.quiet, options.progress);
    Session { options: &options, env: &env, becomes_a_program: true }.with_context(|mut context: Context| {
        if let Scope::Project(scope) = &settings.scope {
            context.global_manifest = scope.global_manifest.clone().map(PathBuf::from);
        }
        let prepared = ops::shims::prepare_command(&context, shim, &settings, &name)?;
        output.tools(&prepared.reports);
        match prepared.start {
            Some(mut start) => {
                start.command.args(arguments);
                start.exec()
            }
            None => Ok(()),
        }
    })
}

/// If hatpin has been upgraded since this shim was made, has the new one replace the shims. Returns whether it did.
/// If hatpin has been moved or removed, the shims go on working as they are.
fn renew_if_outdated(shim: &Shim, settings: &ShimSettings) -> bool {
    let hatpin = Path::new(&settings.hatpin);
    if shim.is_copy_of(hatpin).unwrap_or(true) || !os::may_write(&shim.dir.path()) {
        return false;
    }
    let mut renewal = Command::new(hatpin);
    renewal.args(["shims", "--renew"]).arg(shim.dir.path());
    let _ = renewal.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
    shim.is_copy_of(hatpin).unwrap_or(false)
}

/// Makes `env` what it was for the `run` or `env` that made the shim, and returns that command's options. The command
/// itself still gets the caller's environment and working directory.
fn enter_project(scope: &ProjectScope, env: &mut Env) -> Result<CommonOptions> {
    env.cwd = match scope.manifest.as_ref().map(Path::new) {
        Some(manifest) if files::is_present(manifest)? => manifest.parent().unwrap_or(manifest).to_owned(),
        Some(manifest) => {
            return Err(Code::BadManifest
                .because(format!("this command was pinned in {}, which is gone", manifest.display()))
                .hint("open a new shell, or evaluate `hatpin env` in another project"));
        }
        None => "/".into(),
    };
    for (name, value) in &scope.overrides {
        if env.var(name).is_none() {
            env.vars.insert(name.into(), value.into());
        }
    }

    let mut options = parse_options(&scope.options, env)?;
    // The caller's variables must not choose another manifest.
    options.catalog = scope.options.iter().any(|option| option == "--catalog");
    if !scope.options.iter().any(|option| option == "--manifest") {
        options.manifest = None;
    }
    Ok(options)
}

/// Reads the common options from `arguments` and from their variables.
fn parse_options(arguments: &[OsString], env: &Env) -> Result<CommonOptions> {
    let parser = CommonOptions::augment_args(clap::Command::new("hatpin").no_binary_name(true));
    let matches = parser.mut_args(|arg| usage::without_empty_variable(arg, env)).try_get_matches_from(arguments);
    matches.and_then(|matches| CommonOptions::from_arg_matches(&matches)).map_err(|error| {
        let message = error.to_string();
        let cause = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Code::Usage.because(cause).hint("correct the HATPIN_ variable that sets this option")
    })
}
