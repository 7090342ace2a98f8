//! The PATH of `run` and `env`: one directory of shims for the project, and then the caller's own entries.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use super::{Context, lookup};
use crate::{
    build::BIN,
    manifest::{Pin, PinSet, ProjectFiles},
    model::{Code, CommandName, Env, Result, ToolName},
    plan::override_names,
    shims::{ProjectScope, Scope, ShimDir, ShimHome, ShimSettings},
    sys::os,
    tool_cache,
};

/// What the C library searches when PATH is not set.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The tools whose commands a project's shim directory holds.
pub(super) struct ShimmedTools {
    /// Whether it holds every tool that is not optional.
    pub has_defaults: bool,
    pub named: BTreeSet<ToolName>,
}

impl ShimmedTools {
    /// The tools that are not optional, and `pin` if it is not among them.
    pub fn defaults_with(pins: &PinSet, pin: Option<Pin>) -> Self {
        let mut named = BTreeSet::new();
        if let Some(pin) = pin
            && !pins.default_pins().iter().any(|default| default.name == pin.name)
        {
            named.insert(pin.name.clone());
        }
        Self { has_defaults: true, named }
    }

    pub fn pins<'m>(&self, pins: &'m PinSet) -> Vec<Pin<'m>> {
        let mut selected = if self.has_defaults { pins.default_pins() } else { Vec::new() };
        selected.extend(self.named.iter().filter_map(|name| pins.find(name)));
        selected
    }

    pub fn commands(&self, pins: &PinSet) -> BTreeSet<CommandName> {
        self.pins(pins).into_iter().flat_map(Pin::commands).collect()
    }
}

/// PATH with the project's commands first. `env` holds the override variables that the shims are to repeat.
pub(super) fn project_path(context: &Context, pins: &PinSet, tools: &ShimmedTools, env: &Env) -> Result<OsString> {
    let dirs = match create_shims(context, pins, tools, env) {
        Ok(shims) => vec![shims.path()],
        Err(error) => {
            context.reporter.detail(format!("no shim directory can be made: {error}"));
            dirs_of_ready_tools(context, &tools.pins(pins), env)?
        }
    };
    std::env::join_paths(dirs.iter().cloned().chain(env.path_dirs())).map_err(|error| {
        Code::Usage
            .because(format!("{} cannot be on PATH: {error}", dirs[0].display()))
            .hint(format!("set {} and HATPIN_CACHE_DIR to directories with plain names", Env::DATA_DIR_VARIABLE))
    })
}

/// Creates the project's shim directory in the data directory or, if that is not possible, in the cache.
pub(super) fn create_shims(context: &Context, pins: &PinSet, tools: &ShimmedTools, env: &Env) -> Result<ShimDir> {
    let scope = project_scope(context, pins, tools, env)?;
    let settings = ShimSettings {
        hatpin: std::env::current_exe()?.into(),
        scope: Scope::Project(scope.clone()),
        named_tools: tools.named.clone(),
    };
    let commands = tools.commands(pins);

    let mut last_error = io::Error::other("there is neither a home directory nor a cache");
    for home in shim_homes(context) {
        let shims = home.project_shims(&scope, &tools.named);
        // A shell would silently pass over shims that cannot be executed.
        if os::is_mounted_noexec(home.dir()) || std::env::join_paths([shims.path()]).is_err() {
            last_error = io::Error::other(format!("no command can be started from {}", home.dir().display()));
            continue;
        }
        match home.fill(&shims, &settings, &commands) {
            Ok(()) => return Ok(shims),
            Err(error) => last_error = error,
        }
    }
    Err(last_error.into())
}

/// The places for project shims, the preferred one first.
pub(super) fn shim_homes(context: &Context) -> Vec<ShimHome> {
    let in_cache = context.acquirer.cache_mode.cache().map(|cache| cache.dir().join("data"));
    context.data_dir.iter().cloned().chain(in_cache).map(ShimHome::at).collect()
}

fn project_scope(context: &Context, pins: &PinSet, tools: &ShimmedTools, env: &Env) -> Result<ProjectScope> {
    let mut overrides = BTreeMap::new();
    for names in pins.pins().into_iter().map(override_names) {
        for name in [names.version, names.sha256] {
            if let Some(value) = env.var(&name) {
                overrides.insert(name, value.to_owned());
            }
        }
    }
    Ok(ProjectScope {
        manifest: project_manifest(context)?.map(OsString::from),
        global_manifest: context.global_manifest.clone().map(OsString::from),
        options: context.shim_options.clone(),
        overrides,
        has_default_tools: tools.has_defaults,
    })
}

/// The absolute path of the file that identifies the project, if there is one.
pub(super) fn project_manifest(context: &Context) -> Result<Option<PathBuf>> {
    if context.use_catalog {
        return Ok(None);
    }
    match &context.manifest {
        Some(named) => Ok(Some(context.env.cwd.join(named))),
        None => Ok(ProjectFiles::find(&context.env.cwd)?.nearest().map(Path::to_owned)),
    }
}

/// The last resort in a container where nothing is writable: each tool that is already there goes on PATH by itself.
fn dirs_of_ready_tools(context: &Context, pins: &[Pin], env: &Env) -> Result<Vec<PathBuf>> {
    let mut dirs = Vec::new();
    for planned in context.plan_with_overrides(pins, env)? {
        let found = match &planned.plan {
            Ok(plan) => lookup::find(context, plan)?,
            Err(_) => None,
        };
        match found {
            Some(tool) => dirs.push(tool.generation.dir.join(BIN)),
            None => context.reporter.warn(format!(
                "{} is not on PATH, because there is no writable directory for its shim; set {} to one",
                planned.pin.name,
                Env::DATA_DIR_VARIABLE
            )),
        }
    }
    Ok(dirs)
}

/// Takes the cache entries that an older `hatpin env` added off PATH. They look like bin directories, and are not.
pub fn forget_old_cache_entries(env: &mut Env) {
    remove_from_path(env, tool_cache::is_old_entry);
}

/// Takes every project's shims off PATH, so that one project's commands never remain in another.
pub fn forget_projects(env: &mut Env) {
    if cfg!(unix) && env.var_os("PATH").is_none() {
        env.vars.insert("PATH".into(), DEFAULT_PATH.into());
    }
    remove_from_path(env, ShimHome::is_project_shim_dir);
}

fn remove_from_path(env: &mut Env, is_unwanted: fn(&Path) -> bool) {
    let dirs = env.path_dirs();
    if dirs.iter().any(|dir| is_unwanted(dir))
        && let Ok(path) = std::env::join_paths(dirs.iter().filter(|dir| !is_unwanted(dir)))
    {
        env.vars.insert("PATH".into(), path);
    }
}
