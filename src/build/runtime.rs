//! Chooses the Python or Node that a tool is built for, and finds it again later.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    process::Command,
    sync::{Mutex, PoisonError},
};

use super::{
    BuiltTree, modules,
    wheels::{self, PYTHON},
};
use crate::{
    lock::{NodeRange, PythonRange},
    model::{Arch, Code, Env, Error, PythonSeries, Result, Runtime, comma_list},
    plan::{PackagePlan, PackageSet, Plan},
    sys::{self, program},
};

#[derive(Clone)]
pub struct FoundRuntime {
    /// The program itself, not a version manager's shim.
    pub path: PathBuf,
    pub version: String,
    /// Under emulation, not the machine's.
    cpu: Option<Arch>,
}

pub enum ChosenRuntime<'p> {
    OnPath(FoundRuntime),
    Pinned(&'p Plan),
    /// The Node of another machine, whose PATH cannot be seen from here.
    Unseen,
}

/// Where the runtime that a tree was built for is now.
pub enum RuntimeLocation {
    /// It needs none, holds its own, or is for another machine.
    Irrelevant,
    At(PathBuf),
    /// The name of the program that is missing from PATH.
    Lost(String),
}

/// Only the usual build of CPython can load the wheels that a lock holds.
const PYTHON_QUERY: &str = "import os, sys, sysconfig
assert sys.implementation.name == 'cpython' and 't' not in getattr(sys, 'abiflags', '')
cpu = os.uname().machine if hasattr(os, 'uname') else sysconfig.get_platform()
print('%d.%d.%d/' % sys.version_info[:3] + cpu, sys.executable)";

const FINDING: &str = "HATPIN_FINDING_PYTHON";

/// The newest series to suggest: a range with no end holds some that do not exist yet.
const COMMON: PythonSeries = PythonSeries(13);

pub fn choose<'p>(plan: &Plan, locked: &'p PackagePlan, env: &Env) -> Result<ChosenRuntime<'p>> {
    let is_here = is_for_host(plan)?;
    let mut others = BTreeSet::new();
    if is_here && !locked.needs_pinned_runtime {
        // The default Python if it fits, and else the newest that does.
        let names = match &locked.set {
            PackageSet::Wheels(wheels) => {
                let versioned = wheels.builds.keys().rev().map(|series| format!("python{series}"));
                ["python3", PYTHON].map(str::to_owned).into_iter().chain(versioned).collect()
            }
            PackageSet::Modules(_) => vec!["node".to_owned()],
        };
        let fits = |found @ FoundRuntime { version, cpu, .. }: &FoundRuntime| {
            let loads = found.loads(&locked.set);
            others.insert(cpu.filter(|_| !loads).map_or_else(|| version.clone(), |cpu| format!("{version} for {cpu}")));
            loads
                && match &locked.set {
                    PackageSet::Wheels(wheels) => wheels.series_for(version).is_some(),
                    PackageSet::Modules(modules) => modules.range.allows(version),
                }
        };
        if let Some(found) = first_on_path(&names, env, fits)? {
            return Ok(ChosenRuntime::OnPath(found));
        }
    }
    match (&locked.runtime, &locked.set) {
        (Some(pinned), _) => Ok(ChosenRuntime::Pinned(pinned)),
        (None, PackageSet::Modules(_)) if !is_here => Ok(ChosenRuntime::Unseen),
        (None, PackageSet::Wheels(_)) if !is_here => Err(Code::NoRuntime
            .because(format!("a Python tool is installed for one Python, and that of {} is not here", plan.target))
            .hint("pin one with `hatpin add python`; or run `hatpin fetch` for that target here, and `hatpin install --offline` there")),
        (None, set) => Err(none_fits(plan, set, &comma_list(others))),
    }
}

/// A Python to build a source archive with, before there is a lock.
pub fn python_in(range: &PythonRange, env: &Env) -> Result<(PathBuf, PythonSeries)> {
    for series in range.series() {
        let names = [format!("python{series}"), "python3".to_owned(), PYTHON.to_owned()];
        if let Some(found) = first_on_path(&names, env, |it| it.version.starts_with(&format!("{series}.")))? {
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
            let example = wheels.builds.keys().rfind(|series| **series <= COMMON).or(wheels.builds.keys().next());
            let (range, pythons, example) = (&wheels.range, wheels.pythons(), example.unwrap_or(&COMMON));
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

/// Looks where the commands of a tree that was built from `plan` would look.
pub fn locate(plan: &Plan, runtime: Option<&Runtime>, env: &Env) -> Result<RuntimeLocation> {
    match runtime.filter(|runtime| runtime.pinned().is_none()) {
        Some(runtime) if is_for_host(plan)? => Ok(on_path(runtime, plan.locked().map(|locked| &locked.set), env)?
            .map_or_else(RuntimeLocation::Lost, RuntimeLocation::At)),
        _ => Ok(RuntimeLocation::Irrelevant),
    }
}

/// The first that fits and can load `set`, or else its name.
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
    let fits = |it: &FoundRuntime| has_version(&it.version) && set.is_none_or(|set| it.loads(set));
    // A tool's own Python may be on PATH, and when it is asked must not ask back.
    let found = if env.var(FINDING).is_some() { None } else { first_on_path(&names, env, fits)? };
    Ok(found.map(|found| found.path).ok_or(name))
}

fn first_on_path(
    names: &[String],
    env: &Env,
    mut fits: impl FnMut(&FoundRuntime) -> bool,
) -> Result<Option<FoundRuntime>> {
    for name in names {
        for path in program::on_path(name, env) {
            if let Some(found) = ask(&path, name == "node")?.filter(&mut fits) {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

/// Each program is asked once in a run, so one that hangs is waited for once.
fn ask(program: &Path, is_node: bool) -> Result<Option<FoundRuntime>> {
    static ANSWERS: Mutex<BTreeMap<PathBuf, Option<FoundRuntime>>> = Mutex::new(BTreeMap::new());
    let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = answers.get(program) {
        return Ok(known.clone());
    }
    let mut command = Command::new(program);
    match is_node {
        true => command
            .args(["-p", "process.version + '/' + process.arch + ' ' + process.execPath"])
            .env_remove("NODE_OPTIONS"),
        false => command.args(["-I", "-S", "-c", PYTHON_QUERY]).env(FINDING, "1"),
    };
    let found = program::ask(&mut command)?.and_then(|answer| {
        let (version, path) = answer.trim_end_matches(['\r', '\n']).split_once(' ')?;
        let (version, cpu) = version.split_once('/').unwrap_or((version, ""));
        let cpu = cpu.rsplit('-').next().and_then(|cpu| match cpu {
            "x64" | "x86_64" | "amd64" => Some(Arch::X86_64),
            "arm64" | "aarch64" => Some(Arch::Aarch64),
            _ => None,
        });
        Some(FoundRuntime { path: path.into(), version: version.trim_start_matches('v').to_owned(), cpu })
    });
    Ok(answers.entry(program.to_owned()).or_insert(found).clone())
}

impl FoundRuntime {
    /// Apple Silicon also runs an Intel Python or Node, which cannot load what is compiled for the machine.
    fn loads(&self, set: &PackageSet) -> bool {
        let needed = match set {
            PackageSet::Wheels(wheels) => wheels::needed_cpu(wheels),
            PackageSet::Modules(modules) => modules::needed_cpu(modules),
        };
        needed.zip(self.cpu).is_none_or(|(needed, own)| needed == own)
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
            Self::Pinned(plan) => format!("a private copy of the pinned {name} {}", plan.version),
            Self::Unseen => format!("the {name} {} that the other machine must have", set.runtime().1),
        }
    }
}

/// The command of a runtime's own pin that starts it.
pub(super) fn command_of<'b>(runtime: &'b BuiltTree, name: &str) -> Result<&'b crate::model::InnerPath> {
    let is_it = |command: &str| command.strip_prefix(name).is_some_and(|rest| ["", "3"].contains(&rest));
    runtime.commands.iter().find(|(command, _)| is_it(command.as_str())).map(|(_, path)| path).ok_or_else(|| {
        Code::NoRuntime.because(format!("the `{name}` pin has no command `{name}`")).hint("add it to that pin's `bin`")
    })
}
