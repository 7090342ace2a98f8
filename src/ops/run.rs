//! `run` and `env`: a project's own versions of its tools, without installing them.

use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use super::{
    Context, Status, ToolReport, cached,
    lookup::FoundTool,
    project_path::{ShimmedTools, project_path},
    prune,
    start::{Start, find_unpinned, refuse_denied_install},
};
use crate::{
    manifest::{self, Origin, Pin, PinSet, Selection},
    model::{Code, CommandName, Env, Error, Reporter, Result, Version, comma_list},
    plan::{PlannedTool, override_names},
    shims::is_shim_dir,
    sys::{self, files},
    tool_cache::{self, ToolCache},
};

/// The outcome of getting a command ready.
pub struct PreparedCommand {
    pub reports: Vec<ToolReport>,
    /// `None` if one of the reports has an error.
    pub start: Option<Start>,
}

/// The outcome of `env`.
pub struct PreparedPath {
    pub reports: Vec<ToolReport>,
    pub path: OsString,
}

/// A command as the user typed it, such as `goose` or `goose@1.52.0`, that a pin provides.
pub(super) struct PinnedCommand<'m> {
    pub pin: Pin<'m>,
    pub command: CommandName,
    /// The environment, with any `@VERSION` as the tool's override variable.
    pub env: Env,
}

impl<'m> PinnedCommand<'m> {
    /// Returns `None` if no pin has the command.
    pub fn find(pins: &'m PinSet, typed: &OsStr, env: &Env) -> Result<Option<Self>> {
        let typed = typed.to_str().unwrap_or_default();
        let (name, version) = match typed.split_once('@') {
            Some((name, version)) => (name, Some(version)),
            None => (typed, None),
        };
        let Some((pin, command)) = name.parse().ok().and_then(|name| pins.provider_of(&name)) else {
            return Ok(None);
        };

        let mut env = env.clone();
        if let Some(version) = version {
            let version: Version = version.parse().map_err(|reason| Code::OverrideRefused.because(reason))?;
            let names = override_names(pin);
            if version != pin.tool.version
                && env.var(&names.sha256).is_none()
                && pins.denial(pin.name, &version).is_none()
            {
                let (tool, sha256) = (pin.name, names.sha256);
                return Err(Code::OverrideRefused
                    .because(format!("`{typed}` overrides the pinned {}, but {sha256} is not set", pin.tool.version))
                    .hint(format!("nothing is run unverified; `hatpin digest {tool}@{version}` prints the value")));
            }
            env.vars.insert(names.version.into(), version.as_str().into());
        }
        Ok(Some(Self { pin, command, env }))
    }

    pub fn plan(&self, context: &Context) -> Result<PlannedTool<'m>> {
        require_this_machine(context)?;
        Ok(context.plan_with_overrides(&[self.pin], &self.env)?.remove(0))
    }

    /// Gets only this command's tool. `name` is the name that the command was called by.
    pub fn prepare(&self, context: &Context, pins: &PinSet, name: Option<&OsStr>) -> Result<PreparedCommand> {
        let planned = [self.plan(context)?];
        let (report, found) =
            context.each(&planned, PlannedTool::name, |tool, reporter| get(context, tool, reporter)).remove(0);
        let reports = vec![report];
        prune::record_cache_use(context, pins, &reports);

        let start = match found {
            Some(found) => Some(Start::pinned(found, &self.command, name, context.env)?),
            None => None,
        };
        Ok(PreparedCommand { reports, start })
    }
}

/// Gets `typed` ready to run with the project's commands on its PATH.
pub fn prepare_command(context: &Context, pins: &PinSet, typed: &OsStr) -> Result<PreparedCommand> {
    context.warn_of_stray_overrides(pins);
    let Some(pinned) = PinnedCommand::find(pins, typed, context.env)? else {
        return prepare_unpinned_command(context, pins, typed);
    };
    let mut prepared = pinned.prepare(context, pins, None)?;
    if let Some(start) = &mut prepared.start {
        let tools = ShimmedTools::defaults_with(pins, Some(pinned.pin));
        start.command.env("PATH", project_path(context, pins, &tools, &pinned.env)?);
    }
    Ok(prepared)
}

/// A command such as `make` may use any of the project's tools, so all are made ready before it starts.
fn prepare_unpinned_command(context: &Context, pins: &PinSet, typed: &OsStr) -> Result<PreparedCommand> {
    if *pins.origin() == Origin::Catalog {
        return Err(Error { code: Code::Usage, ..unknown_command(context, pins, typed) });
    }
    let program = locate_unpinned(context, pins, typed)?;
    let mut start = Start::unpinned(&program, typed).refuse_loop(context.env)?;

    let (reports, entries) = get_all(context, pins, &Selection::default())?;
    if reports.iter().any(|report| report.error.is_some()) {
        return Ok(PreparedCommand { reports, start: None });
    }
    if let Some(cache) = context.acquirer.cache_mode.cache()
        && !entries.is_empty()
    {
        // A cache that this user cannot write to gets no lease. If an entry is pruned meanwhile, its shim gets it again.
        start.lease = tool_cache::lease_entries(ToolCache::new(cache), &entries).ok().flatten();
    }
    start.command.env("PATH", project_path(context, pins, &ShimmedTools::defaults_with(pins, None), context.env)?);
    Ok(PreparedCommand { reports, start: Some(start) })
}

/// The file that a command which no pin provides stands for.
pub(super) fn locate_unpinned(context: &Context, pins: &PinSet, typed: &OsStr) -> Result<PathBuf> {
    let path = Path::new(typed);
    let Some(name) = typed.to_str().filter(|name| !name.contains(std::path::is_separator)) else {
        return Ok(path.to_owned());
    };
    let dirs = context.env.path_dirs();
    // A file that is not executable is started too, so that the error gives that reason.
    let not_executable = || {
        let mut candidates = dirs.iter().filter(|dir| dir.is_absolute() && !is_shim_dir(dir)).map(|dir| dir.join(name));
        candidates.find(|file| files::is_file(file).unwrap_or(false))
    };
    let Some(program) = find_unpinned(name, &dirs, context.env).or_else(not_executable) else {
        return Err(unknown_command(context, pins, typed));
    };
    refuse_denied_install(&program, pins)?;
    Ok(program)
}

fn unknown_command(context: &Context, pins: &PinSet, typed: &OsStr) -> Error {
    let typed = typed.to_string_lossy();
    let name = typed.split('@').next().unwrap_or_default();
    let is_catalog = *pins.origin() == Origin::Catalog;
    let message = if context.use_catalog {
        format!("cannot run `{typed}`: no tool of the built-in catalog has that command")
    } else if is_catalog {
        format!(
            "cannot run `{typed}`: there is no pins.toml here or above, and the built-in catalog has no such command"
        )
    } else {
        format!("cannot run `{typed}`: it is not pinned in {}, and it is not on PATH", pins.origin())
    };

    let catalog = manifest::catalog().map(PinSet::of).ok();
    let in_catalog = catalog.as_ref().and_then(|catalog| catalog.provider_of(&name.parse().ok()?));
    let hint = if let Some(pin) = name.parse().ok().and_then(|name| pins.find(&name)) {
        format!("`{name}` is a tool, and its commands are: {}", comma_list(pin.commands()))
    } else if let Some((pin, _)) = in_catalog {
        format!("the built-in catalog has it: pin it with `hatpin add {}`", pin.name)
    } else if context.use_catalog {
        "`hatpin list --catalog` shows the tools; leave --catalog out to run any command in a project".to_owned()
    } else {
        let scope = if is_catalog { " --global" } else { "" };
        format!("check the name, or pin it with `hatpin add{scope}` and pypi:NAME, npm:PACKAGE or github:OWNER/REPO")
    };
    Code::NoCommand.because(message).hint(hint)
}

/// Gets the selected tools ready, and returns a PATH that has their commands first.
pub fn prepare_path(context: &Context, pins: &PinSet, selection: &Selection) -> Result<PreparedPath> {
    context.warn_of_stray_overrides(pins);
    let (mut reports, _) = get_all(context, pins, selection)?;

    let tools = if selection.names.is_empty() && !selection.all {
        ShimmedTools::defaults_with(pins, None)
    } else {
        ShimmedTools { has_defaults: false, named: reports.iter().map(|report| report.name.clone()).collect() }
    };
    let path = project_path(context, pins, &tools, context.env)?;

    let shims = std::env::split_paths(&path).next().unwrap_or_default();
    for report in &mut reports {
        if report.error.is_none() && report.status != Status::Missing {
            let commands = pins.pin(&report.name)?.commands();
            report.commands = commands.iter().map(|name| shims.join(name.file_name()).display().to_string()).collect();
        }
    }
    Ok(PreparedPath { reports, path })
}

/// Returns the reports, and the names of the cache entries. No lease is kept, since a project may have more tools than a
/// process can have open files.
fn get_all(context: &Context, pins: &PinSet, selection: &Selection) -> Result<(Vec<ToolReport>, BTreeSet<String>)> {
    require_this_machine(context)?;
    let planned = context.plan_with_overrides(&pins.select(selection)?, context.env)?;
    let outcomes = context.each_slowest_first(&planned, |planned, reporter| {
        let (mut report, found) = get(context, planned, reporter);
        // One tool that this machine cannot have does not disable the others. Its shim explains when it is called.
        if !selection.names.contains(planned.pin.name)
            && let Some(error) = report.error.take_if(|error| matches!(error.code, Code::NoArtifact | Code::NoRuntime))
        {
            reporter.warn(format!("not available here: {error}"));
            report.status = Status::Missing;
        }
        (report, found.and_then(|found| found.entry))
    });

    let (reports, entries): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
    prune::record_cache_use(context, pins, &reports);
    Ok((reports, entries.into_iter().flatten().map(|entry| entry.name).collect()))
}

fn get(context: &Context, planned: &PlannedTool, reporter: Reporter) -> (ToolReport, Option<FoundTool>) {
    let mut found = None;
    let report = ToolReport::attempt(planned, |plan| {
        let ready = cached::ensure_ready(context, plan, reporter)?;
        let report = ready.report();
        found = Some(ready.found);
        Ok(report)
    });
    report.note_license_terms(planned.pin, reporter);
    (report, found)
}

fn require_this_machine(context: &Context) -> Result<()> {
    if sys::host()?.is_same_kind(context.target_filter.machine()?) {
        return Ok(());
    }
    Err(Code::Usage.because("only this machine's tools can be run").hint("leave --target out"))
}
