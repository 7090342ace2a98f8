//! Plans a Python or Node tool: the packages that its lock holds for one machine, and its pinned runtime.

use std::collections::BTreeMap;

use super::{Alternative, LockedPackage, ModuleSet, Override, Plan, PlanContent, WheelSet, archives::parts_for};
use crate::{
    lock::{Ecosystem, Lock},
    manifest::Pin,
    model::{Code, CommandName, Commands, Digest, Error, Layout, Platform, Result, SourceKind, Target, Version},
};

/// The content of the plan for a Python or Node tool.
pub struct PackagePlan {
    pub set: PackageSet,
    /// The files of the tool's own package. A Python tool may have a wheel for each version of Python.
    pub(super) main_builds: Vec<Alternative>,
    /// The version that the lock was made for. It differs from the plan's under an override.
    pub version: Version,
    /// The plan of the `python` or `node` pin, if there is one that the tool can run on.
    pub runtime: Option<Plan>,
    /// Whether `runtime` must be used, whatever PATH holds.
    pub needs_pinned_runtime: bool,
    /// Whether the manifest says so itself, which `--runtime` does not change.
    manifest_pins_runtime: bool,
    /// Whether the tool is for an image that must bring its own runtime.
    pub base_supplies_runtime: bool,
    /// The number of bytes to download, if the lock records it.
    pub(super) size: Option<u64>,
}

/// The packages that one machine needs.
pub enum PackageSet {
    Wheels(WheelSet),
    Modules(ModuleSet),
}

/// Plans `pin` from `lock`, which may be a new lock that is not on disk yet.
pub fn plan_locked(
    pin: Pin,
    lock: &Lock,
    target: Target,
    source_kind: Option<SourceKind>,
    version_override: Option<&Override>,
) -> Result<Plan> {
    let Target::Only(machine) = target else {
        return Err(pin.bad_lock(format!("it has no target {target}")));
    };
    let version = match version_override {
        Some(version_override) => &version_override.version,
        None => &lock.made_from.version,
    };
    let set = select_packages(pin, lock, machine, version, version_override)?;

    let runtime = plan_runtime(pin, &set, machine, source_kind);
    let needs_pinned_runtime = pin.needs_pinned_runtime();
    if needs_pinned_runtime && runtime.is_none() {
        return Err(no_pinned_runtime(&set, target));
    }

    let mut packages = PackagePlan {
        set,
        main_builds: Vec::new(),
        version: lock.made_from.version.clone(),
        runtime,
        needs_pinned_runtime,
        manifest_pins_runtime: needs_pinned_runtime,
        base_supplies_runtime: false,
        size: lock.size.get(&machine).copied(),
    };
    packages.main_builds = main_builds(pin, &packages)?;

    let mut plan = Plan::with(pin, version, target, PlanContent::Packages(Box::new(packages)));
    plan.overridden = version_override.is_some();
    plan.parts = parts_for(pin, target, version, version_override)?;
    Ok(plan)
}

pub(super) fn no_pinned_runtime(set: &PackageSet, target: Target) -> Error {
    let (name, range) = set.runtime();
    Code::NoRuntime
        .because(format!("its `runtime` is pinned, but the manifest pins no {name} {range} for {target}"))
        .hint(format!("run `hatpin add {name}`, or `hatpin update {name}@VERSION` with a version that fits"))
}

fn select_packages(
    pin: Pin,
    lock: &Lock,
    machine: Platform,
    version: &Version,
    version_override: Option<&Override>,
) -> Result<PackageSet> {
    let override_digests = version_override.map(|version_override| version_override.digests.as_slice());
    let selected = match &lock.made_from.ecosystem {
        Ecosystem::Python { python, requirements } => {
            WheelSet::select(lock, python, requirements, machine, version, override_digests).map(PackageSet::Wheels)
        }
        Ecosystem::Node { node, package } => {
            ModuleSet::select(lock, node, package, machine, version, override_digests).map(PackageSet::Modules)
        }
    };
    selected.map_err(|reason| match version_override {
        Some(_) => Code::OverrideRefused.because(reason).hint("set the override to a version of the package"),
        None => pin.bad_lock(reason),
    })
}

/// Plans the strongest `python` or `node` pin that the tool can run on, if there is one.
pub(super) fn plan_runtime(
    pin: Pin,
    set: &PackageSet,
    machine: Platform,
    source_kind: Option<SourceKind>,
) -> Option<Plan> {
    let (name, _) = set.runtime();
    for runtime in pin.runtime_pins(&name.parse().ok()?) {
        let version = runtime.tool.version.as_str();
        let fits = match set {
            // Under format 1, a tool named `python` is an ordinary tool.
            PackageSet::Wheels(wheels) => runtime.manifest.format() > 1 && wheels.series_for(version).is_some(),
            PackageSet::Modules(modules) => modules.range.allows(version),
        };
        // A runtime is a native build, so it cannot be a Python or Node tool itself.
        if fits
            && runtime.lock().is_none()
            && let Ok(target) = runtime.target_for(machine, source_kind)
        {
            return Plan::new(runtime, target, source_kind, None).ok();
        }
    }
    None
}

pub(super) fn main_builds(pin: Pin, packages: &PackagePlan) -> Result<Vec<Alternative>> {
    let commands = commands(pin).map_err(|reason| Code::BadManifest.because(reason))?;
    let layout = Layout { bin: Some(commands), ..Layout::default() };

    let mut builds = Vec::new();
    for package in packages.packages() {
        if package.is_main {
            builds.push(Alternative { download: package.download.clone(), layout: layout.clone(), tree: None });
        }
    }
    Ok(builds)
}

/// The tool's commands with their paths. The build puts all the commands of a package in the tree's `bin`.
fn commands(pin: Pin) -> Result<Commands, String> {
    let mut commands = Commands::new();
    match &pin.tool.bin {
        Some(bin) => {
            for (command, template) in bin {
                let name_in_package = template.fill(&pin.tool.version)?;
                commands.insert(command.clone(), format!("bin/{name_in_package}").parse()?);
            }
        }
        None => {
            commands.insert(CommandName::from(pin.name), format!("bin/{}", pin.name).parse()?);
        }
    }
    Ok(commands)
}

impl PackageSet {
    /// The name of the tool's runtime, and the range of versions that it runs on.
    pub fn runtime(&self) -> (&'static str, String) {
        match self {
            Self::Wheels(wheels) => ("python", wheels.range.to_string()),
            Self::Modules(modules) => ("node", modules.range.to_string()),
        }
    }
}

impl PackagePlan {
    /// Every file that an install may need, each once. The tool's own files come first.
    pub fn packages(&self) -> Vec<&LockedPackage> {
        self.packages_for(self.needs_pinned_runtime)
    }

    fn packages_for(&self, is_runtime_pinned: bool) -> Vec<&LockedPackage> {
        let installed = match &self.set {
            PackageSet::Wheels(wheels) => self.wheels_that_may_be_needed(wheels, is_runtime_pinned),
            PackageSet::Modules(modules) => modules.places.values().collect(),
        };

        let mut unique = BTreeMap::new();
        for package in installed {
            for file in package.build_tools.iter().chain([package]) {
                let is_dependency = !file.is_main;
                unique.insert((is_dependency, &file.download.source), file);
            }
        }
        unique.into_values().collect()
    }

    /// Unless Python is pinned, its version is not known before the install, so the wheels for every version count.
    fn wheels_that_may_be_needed<'a>(&self, wheels: &'a WheelSet, is_runtime_pinned: bool) -> Vec<&'a LockedPackage> {
        let pinned_series = match &self.runtime {
            Some(python) if is_runtime_pinned => wheels.series_for(python.version.as_str()),
            _ => None,
        };
        match pinned_series {
            Some(series) => wheels.builds[&series].iter().collect(),
            None => wheels.builds.values().flatten().collect(),
        }
    }

    /// The runtime that `fetch` puts in the cache: a Node that may be needed, or a Python that certainly is.
    pub fn runtime_to_fetch(&self) -> Option<&Plan> {
        let is_node = matches!(self.set, PackageSet::Modules(_));
        if is_node || self.needs_pinned_runtime { self.runtime.as_ref() } else { None }
    }

    /// A digest of the runtime's range and of every dependency, with its place in `node_modules`.
    /// Receipts and cache keys store it, so the way it is computed must not change.
    pub fn digest(&self) -> Digest {
        let mut lines = Vec::new();
        if let PackageSet::Modules(modules) = &self.set {
            for (path, package) in &modules.places {
                if !package.is_main {
                    lines.push(format!("{path} {}", package.download.source));
                }
            }
        }

        let (_, runtime_range) = self.set.runtime();
        lines.push(runtime_range);

        // What `--runtime pinned` has installed must still match the pin when the option is left out.
        for package in self.packages_for(self.needs_pinned_runtime && self.manifest_pins_runtime) {
            if !package.is_main {
                lines.extend(package.download.expected.digests().iter().map(Digest::to_string));
            }
        }
        Digest::of(lines.join("\n"))
    }
}
