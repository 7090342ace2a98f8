//! `which`: what `run` would start for a command, and whether the shell would start the same.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{
    Context,
    lookup::{self, FoundTool},
    project_path::{ShimmedTools, create_shims, project_manifest},
    run::{PinnedCommand, locate_unpinned},
    shims::pins_for_user_shim,
};
use crate::{
    build::{BIN, TREE},
    manifest::PinSet,
    model::{Code, Result, ToolName, Version},
    plan::override_names,
    shims::{Scope, ShimDir, ShimHome, is_shim_dir},
    sys::{os, program},
};

/// For a command that no pin provides, only `path` is known.
#[derive(Serialize, Default)]
pub struct Resolution {
    pub tool: Option<ToolName>,
    pub version: Option<Version>,
    /// The manifest that pins it.
    pub manifest: Option<String>,
    /// The variable that has replaced the pinned version.
    pub overridden_by: Option<String>,
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    /// False for a pin that has yet to be downloaded. `path` is then the shim that would download and start it.
    pub ready: bool,
}

fn as_text<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// `shell_path` is PATH as the user's shell has it.
pub fn which(context: &Context, pins: &PinSet, typed: &OsStr, shell_path: &[PathBuf]) -> Result<Resolution> {
    let Some(pinned) = PinnedCommand::find(pins, typed, context.env)? else {
        return Ok(Resolution { path: locate_unpinned(context, pins, typed)?, ready: true, ..Resolution::default() });
    };
    let plan = pinned.plan(context)?.plan?;
    if !plan.commands().contains(&pinned.command) {
        return Err(Code::NoCommand
            .because(format!("{} {} has no command `{}` on {}", plan.tool, plan.version, pinned.command, plan.target))
            .hint("add it to `bin` for this target"));
    }

    let found = lookup::find(context, &plan)?;
    let path = match &found {
        Some(FoundTool { generation, .. }) => {
            generation.dir.join(TREE).join(&generation.receipt.commands[&pinned.command])
        }
        None => {
            let tools = ShimmedTools::defaults_with(pins, Some(pinned.pin));
            create_shims(context, pins, &tools, &pinned.env)?.shim(&pinned.command)
        }
    };

    let name = pinned.command.as_str();
    let in_shell = shell_path
        .iter()
        .find_map(|dir| program::in_dir(&context.env.cwd.join(dir), name, context.env).into_iter().next());
    let advice = format!("use `hatpin run {}`, or put the directory of `hatpin shims` first on PATH", typed.display());
    match in_shell {
        None => context.reporter.warn(format!("`{name}` is not on PATH in this shell; {advice}")),
        Some(program) => {
            if let Some(difference) = difference(context, &pinned, found.as_ref(), &program, &advice)? {
                context.reporter.warn(format!("typing `{name}` in this shell {difference}"));
            }
        }
    }

    Ok(Resolution {
        tool: Some(plan.tool),
        version: Some(plan.version),
        manifest: Some(pinned.pin.manifest.origin.to_string()),
        overridden_by: plan.overridden.then(|| override_names(pinned.pin).version),
        path,
        ready: found.is_some(),
    })
}

/// Says what `program` would do differently from `run`, or returns `None` if it starts the same pin. `advice` is for the
/// cases in which the order of PATH is to blame.
fn difference(
    context: &Context,
    pinned: &PinnedCommand,
    found: Option<&FoundTool>,
    program: &Path,
    advice: &str,
) -> Result<Option<String>> {
    let starts_other = Some(format!("starts {} instead; {advice}", program.display()));
    let dir = program.parent().unwrap_or(program);
    let (true, Some(shims)) = (is_shim_dir(dir), ShimDir::at(dir)) else {
        return Ok(if found.is_some_and(|found| is_command_of(found, pinned, program)) { None } else { starts_other });
    };

    let settings = shims.settings()?;
    match &settings.scope {
        Scope::Project(scope) if scope.manifest.as_ref().map(PathBuf::from) == project_manifest(context)? => Ok(None),
        Scope::Project(_) => {
            Ok(Some(format!("starts the version of the project where `hatpin env` or `hatpin run` was used; {advice}")))
        }
        Scope::User if pinned.pin.tool.optional && !settings.named_tools.contains(pinned.pin.name) => {
            Ok(Some(format!("passes over this optional tool until you run `hatpin shims {}`", pinned.pin.name)))
        }
        Scope::User => {
            let home = ShimHome::of(&shims, &settings.scope);
            match pins_for_user_shim(context, &home, &pinned.command, &settings.named_tools) {
                Ok(_) => Ok(None),
                Err(_) => Ok(Some("fails until you run `hatpin trust`".to_owned())),
            }
        }
    }
}

/// Whether `program` is the link in a bin directory that leads to the generation that was found.
fn is_command_of(found: &FoundTool, pinned: &PinnedCommand, program: &Path) -> bool {
    let own = found.generation.dir.join(BIN).join(pinned.command.as_str());
    if cfg!(windows) {
        // Links cannot be resolved here, but a generation in a bin directory is found only while it is the current one.
        let is_link = os::read_link(program).is_ok_and(|target| target.is_some());
        return is_link && program.parent().is_some_and(|bin| own.starts_with(bin));
    }
    program.canonicalize().is_ok_and(|program| own.canonicalize().is_ok_and(|own| own == program))
}
