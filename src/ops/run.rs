//! A project's own versions, for `run` and `env`. Each pin has a small bin directory of its own in the cache.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use super::{
    Context, Status, ToolReport,
    install::{Installer, Intended, Purpose, fitness, note_terms},
    kept::tree_name,
};
use crate::{
    bindir::{BinDir, LockedSlot, OverwritePolicy},
    cache::{Cache, TreeName},
    manifest::{Manifest, Pin, Selection},
    model::{Code, CommandName, Env, Error, Reporter, Result, Version, comma_list},
    plan::{Plan, PlannedTool, override_names},
    sys::{
        self,
        files::{self, PrivateDir},
        program,
    },
};

/// Tools that are ready to be started.
pub struct Ready {
    pub reports: Vec<ToolReport<Intended>>,
    /// With their directories first.
    pub path: OsString,
    /// While these are open, `cache prune` sees that the directories are in use.
    _held: Vec<std::fs::File>,
}

/// Makes ready what `command` needs, and returns the program to start.
pub fn prepare(context: &Context, manifest: &Manifest, command: &OsStr) -> Result<(Ready, PathBuf)> {
    let text = command.to_string_lossy();
    let (name, version) = text.split_once('@').map_or((&*text, None), |(name, version)| (name, Some(version)));
    let owner = name.parse().ok().and_then(|name| Some((manifest.pins().find(|pin| has_command(*pin, &name))?, name)));
    let Some((pin, name)) = owner else {
        return any_other(context, manifest, command);
    };
    let mut env = context.env.clone();
    if let Some(version) = version {
        version.parse::<Version>().map_err(|why| Code::OverrideRefused.because(why))?;
        env.vars.insert(override_names(pin).version.into(), version.into());
    }
    context.warn_of_stray_overrides(manifest);
    let ready = ready(context, &context.target_filter.plan(&[pin], &env)?)?;
    // By its path, so that a command which this target lacks is not looked for elsewhere.
    let program = BinDir::at(std::env::split_paths(&ready.path).next().unwrap_or_default()).command(&name);
    Ok((ready, program))
}

fn any_other(context: &Context, manifest: &Manifest, command: &OsStr) -> Result<(Ready, PathBuf)> {
    let ready = ready(context, &context.plan(manifest, &manifest.select(&Selection::default())?)?)?;
    // Left to itself, Windows would look beside hatpin first, and only for an `.exe`.
    let name = command.to_str().filter(|name| cfg!(windows) && !name.contains(['/', '\\']));
    let mut dirs = std::env::split_paths(&ready.path).filter(|dir| dir.is_absolute());
    let found = name.and_then(|name| dirs.find_map(|dir| program::in_dir(&dir, name, context.env).into_iter().next()));
    Ok((ready, found.unwrap_or_else(|| command.into())))
}

fn has_command(Pin { name, tool, .. }: Pin, command: &CommandName) -> bool {
    let has = |bin: Option<&BTreeMap<_, _>>| {
        bin.or(tool.bin.as_ref())
            .map_or(CommandName::from(name).answers_to(command), |bin| bin.keys().any(|it| it.answers_to(command)))
    };
    match &tool.artifacts[..] {
        [] => has(None),
        artifacts => artifacts.iter().any(|artifact| has(artifact.get_ref().bin.as_ref())),
    }
}

/// Gets, probes and repairs each tool as `install` does.
pub fn ready(context: &Context, planned: &[PlannedTool]) -> Result<Ready> {
    let cache = context.acquirer.cache_mode.require()?;
    if !sys::host()?.is_same_kind(context.target_filter.machine()?) {
        return Err(Code::Usage.because("only this machine's tools can be run").hint("leave --target out"));
    }
    let outcomes = context.each_slowest_first(planned, |planned, reporter| {
        let mut place = None;
        let report = ToolReport::attempt(planned, |plan| {
            let dir = cache.tree(&tree_name(plan))?;
            let (dir, _) = place.insert((dir.clone(), std::fs::File::open(dir).ok()));
            keep(context, plan, dir, Purpose::Run, reporter)
        });
        note_terms(planned.pin, &report, reporter);
        (report, place)
    });
    let (reports, places): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
    let (dirs, held): (Vec<_>, Vec<_>) = places.into_iter().flatten().unzip();
    let path = std::env::join_paths(dirs.into_iter().chain(context.env.path_dirs())).map_err(|error| {
        Code::Usage
            .because(format!("{} cannot be on PATH: {error}", cache.dir().display()))
            .hint("pass another --cache-dir")
    })?;
    Ok(Ready { reports, path, _held: held.into_iter().flatten().collect() })
}

/// Sees that the place `dir` in the cache holds the plan's tree.
pub(super) fn keep(
    context: &Context,
    plan: &Plan,
    dir: &Path,
    purpose: Purpose,
    reporter: Reporter,
) -> Result<ToolReport<Intended>> {
    let bin = BinDir::at(dir.to_owned());
    let installer = Installer { context, bin: &bin, overwrite: &OverwritePolicy::default(), purpose };
    let install = || {
        let unprobed = Cache::unprobed(dir);
        if purpose == Purpose::Unpack && !bin.slot(&plan.tool).is_installed()? {
            std::fs::File::create(&unprobed)?;
        }
        let mut report = installer.install(plan, reporter)?;
        if purpose == Purpose::Run && files::is_present(&unprobed)? {
            report.probed |= probe_in_place(context, plan, &bin, reporter)?;
        }
        Ok::<_, Error>(report)
    };
    let report = install();
    drop(bin);
    Cache::mark_used(dir, report.is_ok());
    let report = report?;
    if report.status == Status::Repaired {
        reporter.note(format!("repaired {}", comma_list(&report.drift)));
    }
    // It is about to come first on PATH.
    Ok(ToolReport { shadowed: false, shadowed_by: Vec::new(), ..report })
}

/// What `fetch --unpack` left undone.
fn probe_in_place(context: &Context, plan: &Plan, bin: &BinDir, reporter: Reporter) -> Result<bool> {
    let slot = bin.slot(&plan.tool);
    let held = slot.is_writable().then(|| LockedSlot::take(bin.slot(&plan.tool), reporter)).transpose()?;
    // Another run may have done it while we waited.
    let (Some(current), true) = (slot.current()?, files::is_present(&Cache::unprobed(bin.path()))?) else {
        return Ok(false);
    };
    let scratch =
        held.as_ref().map_or_else(|| PrivateDir::temporary(&context.env.temporary_dir()), LockedSlot::stage)?;
    let probed = fitness(context, plan, true, scratch.path(), reporter)?.check(plan, &current.built(), &plan.probes)?;
    // In a read-only cache, each run probes.
    if held.is_some() {
        current.undo_probe()?;
        files::remove(&Cache::unprobed(bin.path()))?;
    }
    Ok(probed)
}

/// Takes the directories of any project out of PATH, so that none is left over from another.
pub fn forget_projects(env: &mut Env) {
    let others = env.path_dirs().into_iter().filter(|dir| !TreeName::is_at(dir));
    if let Ok(path) = std::env::join_paths(others) {
        env.vars.insert("PATH".into(), path);
    }
}
