//! What a lock holds for one machine, and the runtime that the manifest pins for it.

use std::collections::BTreeMap;

use super::{Alternative, ModuleSet, Override, Plan, PlanContent, WheelSet, parts_for};
use crate::{
    lock::{Ecosystem, Lock},
    manifest::Pin,
    model::{
        Code, CommandName, Commands, Digest, Download, Layout, Platform, PythonSeries, Result, SourceKind, Target,
        Version,
    },
};

/// A Python or Node tool.
pub struct PackagePlan {
    pub set: PackageSet,
    /// The builds of the tool's own package.
    pub(super) own: Vec<Alternative>,
    /// The version that the lock was made for.
    pub version: Version,
    /// The manifest's `python` or `node` pin, if it fits.
    pub runtime: Option<Plan>,
    /// Then PATH is never looked at.
    pub needs_pinned_runtime: bool,
    pub(super) size: Option<u64>,
}

pub enum PackageSet {
    Wheels(WheelSet),
    Modules(ModuleSet),
}

/// A wheel or a tarball that an install needs.
#[derive(Debug, Clone)]
pub struct LockedPackage {
    pub name: String,
    pub version: String,
    pub license: Option<String>,
    pub download: Download,
    /// Whether it is the tool itself.
    pub is_main: bool,
    /// For a source archive, the wheels that build it.
    pub build_tools: Vec<LockedPackage>,
}

/// `lock` need not be the one on disk.
pub fn plan_locked(
    pin: Pin,
    lock: &Lock,
    target: Target,
    kind: Option<SourceKind>,
    over: Option<&Override>,
) -> Result<Plan> {
    let Target::Only(machine) = target else {
        return Err(pin.bad_lock(format!("it has no target {target}")));
    };
    let version = over.map_or(&lock.made_from.version, |over| &over.version);
    let digests = over.map(|over| &over.digests[..]);
    let set = match &lock.made_from.ecosystem {
        Ecosystem::Python { python, requirements } => {
            WheelSet::select(lock, (python, requirements), machine, version, digests).map(PackageSet::Wheels)
        }
        Ecosystem::Node { node, package } => {
            ModuleSet::select(lock, (node, package), machine, version, digests).map(PackageSet::Modules)
        }
    };
    let set = set.map_err(|why| match over {
        Some(_) => Code::OverrideRefused.because(why).hint("set the override to a version of the package"),
        None => pin.bad_lock(why),
    })?;

    let (runtime, needs_pinned_runtime) = (pinned_runtime(pin, &set, machine, kind), pin.needs_pinned_runtime());
    if needs_pinned_runtime && runtime.is_none() {
        let (name, range) = set.runtime();
        return Err(Code::NoRuntime
            .because(format!("its `runtime` is pinned, but the manifest pins no {name} {range} for {machine}"))
            .hint(format!("run `hatpin add {name}`, or `hatpin update {name}@VERSION` with a version that fits")));
    }
    let mut locked = PackagePlan {
        set,
        own: Vec::new(),
        version: lock.made_from.version.clone(),
        runtime,
        needs_pinned_runtime,
        size: lock.size.get(&machine).copied(),
    };
    let layout = Layout { bin: Some(commands(pin)?), ..Layout::default() };
    let own = locked.packages().into_iter().filter(|package| package.is_main);
    locked.own = own
        .map(|package| Alternative { download: package.download.clone(), layout: layout.clone(), tree: None })
        .collect();
    let parts = parts_for(pin, target, version, over)?;
    Ok(Plan {
        overridden: over.is_some(),
        parts,
        ..Plan::with(pin, version, target, PlanContent::Packages(Box::new(locked)))
    })
}

/// A package's commands all lie in the tree's `bin`.
fn commands(pin: Pin) -> Result<Commands> {
    let names = match &pin.tool.bin {
        Some(bin) => bin.iter().map(|(command, name)| (command.clone(), name.fill(&pin.tool.version))).collect(),
        None => vec![(CommandName::from(pin.name), pin.name.as_str().parse())],
    };
    let commands = names.into_iter().map(|(command, name)| Ok((command, format!("bin/{}", name?).parse()?)));
    commands.collect::<Result<_, String>>().map_err(|why| Code::BadManifest.because(why))
}

fn pinned_runtime(pin: Pin, set: &PackageSet, machine: Platform, kind: Option<SourceKind>) -> Option<Plan> {
    let runtime = pin.manifest.find(&set.runtime().0.parse().ok()?).filter(|runtime| runtime.lock().is_none())?;
    let version = runtime.tool.version.as_str();
    let fits = match set {
        // Under format 1, a tool named `python` is one like any other.
        PackageSet::Wheels(wheels) => pin.manifest.format() > 1 && wheels.series_for(version).is_some(),
        PackageSet::Modules(modules) => modules.range.allows(version),
    };
    Plan::new(runtime, runtime.target_for(machine, kind).ok()?, kind, None).ok().filter(|_| fits)
}

impl PackageSet {
    /// The name of its runtime, and the versions that it runs on.
    pub fn runtime(&self) -> (&'static str, String) {
        match self {
            Self::Wheels(wheels) => ("python", wheels.range.to_string()),
            Self::Modules(modules) => ("node", modules.range.to_string()),
        }
    }
}

impl PackagePlan {
    /// Each file once. Which Python a machine has is not known beforehand, so the wheels for all count.
    pub fn packages(&self) -> Vec<&LockedPackage> {
        let all: Vec<_> = match &self.set {
            PackageSet::Wheels(wheels) => {
                let pinned = self.runtime.as_ref().filter(|_| self.needs_pinned_runtime);
                let only = pinned.and_then(|python| wheels.series_for(python.version.as_str()));
                let is_needed = |series: &PythonSeries| only.is_none_or(|only| only == *series);
                wheels.builds.iter().filter(|(series, _)| is_needed(series)).flat_map(|(_, build)| build).collect()
            }
            PackageSet::Modules(modules) => modules.places.values().collect(),
        };
        let all = all.into_iter().flat_map(|package| package.build_tools.iter().chain([package]));
        let by_source = all.map(|package| ((!package.is_main, &package.download.source), package));
        BTreeMap::from_iter(by_source).into_values().collect()
    }

    /// A cache is warmed with a Node that may be needed, but only with a Python that surely is.
    pub fn runtime_to_fetch(&self) -> Option<&Plan> {
        self.runtime.as_ref().filter(|_| self.needs_pinned_runtime || matches!(self.set, PackageSet::Modules(_)))
    }

    /// Changes with the range, and with any dependency or its place.
    pub fn digest(&self) -> Digest {
        let mut lines = Vec::new();
        if let PackageSet::Modules(modules) = &self.set {
            let places = modules.places.iter().filter(|(_, package)| !package.is_main);
            lines.extend(places.map(|(path, package)| format!("{path} {}", package.download.source)));
        }
        lines.push(self.set.runtime().1);
        for package in self.packages().into_iter().filter(|package| !package.is_main) {
            lines.extend(package.download.expected.digests().iter().map(Digest::to_string));
        }
        Digest::of(lines.join("\n"))
    }
}
