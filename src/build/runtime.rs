//! Chooses the Python or Node that a tool is built for, and finds it again later.

use std::{collections::BTreeSet, path::PathBuf};

pub use super::runtime_query::remember_answers_in;
use super::{
    BuiltTree, modules,
    runtime_query::{FINDING_PYTHON, FoundRuntime, query},
    wheels::{self, PYTHON},
};
use crate::{
    lock::{NodeRange, PythonRange},
    model::{Code, Env, Error, InnerPath, PythonSeries, Result, Runtime, comma_list},
    plan::{PackagePlan, PackageSet, Plan},
    shims,
    sys::{self, program},
};

/// The runtime that a tree is about to be built for.
pub enum ChosenRuntime<'p> {
    OnPath(FoundRuntime),
    Pinned(&'p Plan),
    /// The Node of another machine, whose PATH cannot be seen from here.
    Unseen,
}

/// Where the runtime that a tree was built for is now.
pub enum RuntimeLocation {
    /// The tree needs no runtime, has a pinned one, or is for another machine.
    Irrelevant,
    At(PathBuf),
    /// The name of the program that is missing from PATH.
    Lost(String),
}

/// The newest series that a hint suggests. A range without an upper bound includes some that do not exist yet.
const NEWEST_TO_SUGGEST: PythonSeries = PythonSeries(13);

/// Prefers a runtime on PATH to the pinned one, unless the plan insists on that.
pub fn choose<'p>(plan: &Plan, packages: &'p PackagePlan, env: &Env) -> Result<ChosenRuntime<'p>> {
    let is_for_host = is_for_host(plan)?;
    let mut seen = BTreeSet::new();
    if (is_for_host || packages.base_supplies_runtime) && !packages.needs_pinned_runtime {
        let fits = |found: &FoundRuntime| {
            let version = &found.version;
            if let Some(cpu) = found.cpu
                && is_for_host
                && !can_load(found, &packages.set)
            {
                seen.insert(format!("{version} for {cpu}"));
                return false;
            }
            seen.insert(version.clone());
            match &packages.set {
                PackageSet::Wheels(wheels) => wheels.series_for(version).is_some(),
                PackageSet::Modules(modules) => modules.range.allows(version),
            }
        };
        if let Some(found) = first_on_path(&program_names(&packages.set), env, fits)? {
            return Ok(ChosenRuntime::OnPath(found));
        }
    }

    if let Some(pinned) = &packages.runtime {
        return Ok(ChosenRuntime::Pinned(pinned));
    }
    match &packages.set {
        PackageSet::Modules(_) if !is_for_host || packages.base_supplies_runtime => Ok(ChosenRuntime::Unseen),
        PackageSet::Wheels(_) if !is_for_host => Err(Code::NoRuntime
            .because(format!("a Python tool is installed for one Python, and that of {} is not here", plan.target))
            .hint(
                "pin one with `hatpin add python`; or run `hatpin fetch` for that target here, \
                 and `hatpin install --offline` there",
            )),
        set => Err(none_fits(plan, set, &comma_list(seen))),
    }
}

/// The names to look for on PATH, best first: the default Python, and then the others from the newest down.
fn program_names(set: &PackageSet) -> Vec<String> {
    let PackageSet::Wheels(wheels) = set else {
        return vec!["node".to_owned()];
    };
    let mut names = vec!["python3".to_owned(), PYTHON.to_owned()];
    names.extend(wheels.builds.keys().rev().map(|series| format!("python{series}")));
    names
}

/// Finds a Python in `range` to build a source archive with, for a tool that has no lock yet.
pub fn python_in(range: &PythonRange, env: &Env) -> Result<(PathBuf, PythonSeries)> {
    for series in range.series() {
        let names = [format!("python{series}"), "python3".to_owned(), PYTHON.to_owned()];
        if let Some(found) = first_on_path(&names, env, |found| found.version.starts_with(&format!("{series}.")))? {
            return Ok((found.path, series));
        }
    }
    Err(Code::NoRuntime
        .because(format!("locking a tool with `build` needs Python {range}, which is not on PATH"))
        .hint("put one there"))
}

fn none_fits(plan: &Plan, set: &PackageSet, others: &str) -> Error {
    match set {
        PackageSet::Wheels(wheels) => {
            let newest = wheels.builds.keys().rfind(|series| **series <= NEWEST_TO_SUGGEST);
            let example = newest.or(wheels.builds.keys().next()).unwrap_or(&NEWEST_TO_SUGGEST);
            let (range, pythons) = (&wheels.range, wheels.pythons());
            Code::NoRuntime
                .because(format!(
                    "it needs Python {range}, and its lock has wheels for {pythons}; the Pythons on PATH: {others}"
                ))
                .hint(format!(
                    "put one on PATH, as with `uv python install {example}`, or pin one: `hatpin add python`"
                ))
        }
        PackageSet::Modules(modules) => Code::NoRuntime
            .because(format!(
                "it needs Node {}, and the manifest pins none that fits on {}; the Nodes on PATH: {others}",
                modules.range, plan.target
            ))
            .hint("put one on PATH, or pin one for hatpin to install privately: `hatpin add node`"),
    }
}

pub fn is_for_host(plan: &Plan) -> Result<bool> {
    Ok(plan.target.rank(sys::host()?).is_some())
}

/// Finds the runtime of a tree that was built from `plan`, in the way that the tree's commands would.
pub fn locate(plan: &Plan, runtime: Option<&Runtime>, env: &Env) -> Result<RuntimeLocation> {
    let Some(runtime) = runtime else {
        return Ok(RuntimeLocation::Irrelevant);
    };
    if runtime.pinned().is_some() || !is_for_host(plan)? {
        return Ok(RuntimeLocation::Irrelevant);
    }
    let packages = plan.locked().map(|locked| &locked.set);
    Ok(on_path(runtime, packages, env)?.map_or_else(RuntimeLocation::Lost, RuntimeLocation::At))
}

/// The first runtime on PATH that has the wanted version and can load `set`. If there is none, the name of what is missing.
pub(super) fn on_path(wanted: &Runtime, set: Option<&PackageSet>, env: &Env) -> Result<Result<PathBuf, String>> {
    let (name, names) = match wanted {
        Runtime::Python { series, .. } => {
            (format!("python{series}"), vec![format!("python{series}"), "python3".into(), PYTHON.into()])
        }
        Runtime::Node { range, .. } => (format!("node {range}"), vec!["node".to_owned()]),
    };
    let has_version = |version: &str| match wanted {
        Runtime::Python { series, .. } => version.starts_with(&format!("{series}.")),
        Runtime::Node { range, .. } => range.parse().is_ok_and(|range: NodeRange| range.allows(version)),
    };
    // A tool's own `python` may be on PATH. When that is asked for its version, it must not start asking in turn.
    if env.var(FINDING_PYTHON).is_some() {
        return Ok(Err(name));
    }
    let fits = |found: &FoundRuntime| has_version(&found.version) && set.is_none_or(|set| can_load(found, set));
    Ok(first_on_path(&names, env, fits)?.map(|found| found.path).ok_or(name))
}

fn first_on_path(
    names: &[String],
    env: &Env,
    mut fits: impl FnMut(&FoundRuntime) -> bool,
) -> Result<Option<FoundRuntime>> {
    for name in names {
        for path in program::on_path(name, env) {
            // Asking a shim could download a runtime. The plan already holds the project's pinned one.
            if path.parent().is_some_and(shims::is_shim_dir) {
                continue;
            }
            if let Some(found) = query(&path, name == "node")?
                && fits(&found)
            {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

/// Apple Silicon also runs an Intel Python or Node, which cannot load packages that are compiled for the machine.
fn can_load(runtime: &FoundRuntime, set: &PackageSet) -> bool {
    let needed = match set {
        PackageSet::Wheels(wheels) => wheels::needed_cpu(wheels),
        PackageSet::Modules(modules) => modules::needed_cpu(modules),
    };
    match (needed, runtime.cpu) {
        (Some(needed), Some(own)) => needed == own,
        _ => true,
    }
}

impl ChosenRuntime<'_> {
    pub fn version(&self) -> Option<&str> {
        match self {
            Self::OnPath(found) => Some(&found.version),
            Self::Pinned(plan) => Some(plan.version.as_str()),
            Self::Unseen => None,
        }
    }

    pub fn describe(&self, set: &PackageSet) -> String {
        let name = if matches!(set, PackageSet::Wheels(_)) { "Python" } else { "Node" };
        match self {
            Self::OnPath(found) => format!("{name} {} at {}", found.version, found.path.display()),
            Self::Pinned(plan) => format!("the pinned {name} {}", plan.version),
            Self::Unseen => format!("the {name} {} that the other machine must have", set.runtime().1),
        }
    }
}

/// The path of the command `name` or `name3` in the tree of a runtime's own pin.
pub(super) fn command_of<'b>(runtime: &'b BuiltTree, name: &str) -> Result<&'b InnerPath> {
    for (command, path) in &runtime.commands {
        if matches!(command.as_str().strip_prefix(name), Some("" | "3")) {
            return Ok(path);
        }
    }
    Err(Code::NoRuntime.because(format!("the `{name}` pin has no command `{name}`")).hint("add it to that pin's `bin`"))
}
