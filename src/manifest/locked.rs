//! Python and Node tools: their locks, and what a lock holds for one machine.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use fs_err as fs;

use super::{Manifest, Origin, Override, Pin, Plan, Tool, plan::Choice};
use crate::{
    lock::{Ecosystem, Lock, NodeRange, Package, Recipe},
    model::{
        Code, CommandName, Commands, Digest, Error, Layout, Platform, Result, SourceKind, Target, ToolName, limits,
    },
    node, python,
    sys::files,
};

macro_rules! built_in {
    ($($tool:literal),+) => { &[$(($tool, include_str!(concat!("../../locks/", $tool, ".toml")))),+] };
}

const BUILT_IN: &[(&str, &str)] = built_in!("aider", "cheetahclaws", "dsh", "gemini", "hermes", "pi", "qwen");

/// What a Python or Node tool needs from beyond its own table.
#[derive(Debug)]
pub struct Surroundings {
    origin: Origin,
    /// The manifest's `node` pin.
    node: Option<(ToolName, Tool)>,
    /// Read when first needed, since most commands are about few of the tools.
    lock: OnceLock<Result<Lock>>,
}

/// The packages of a plan.
pub enum Environment<'m> {
    Python(python::Environment),
    /// With the pinned Node, if one fits.
    Node(node::Environment, Option<Box<Plan<'m>>>),
}

/// Where the lock of `tool` is, for the manifest at `manifest`.
pub(super) fn lock_path(manifest: &Path, tool: &ToolName) -> PathBuf {
    manifest.with_file_name("locks").join(format!("{tool}.toml"))
}

impl Manifest {
    pub(super) fn link_locks(&mut self) {
        let node = self.pins().find(|pin| pin.name.as_str() == "node" && pin.tool.recipe().is_none());
        let node = node.map(|pin| (pin.name.clone(), pin.tool.clone()));
        for tool in self.document.tools.values_mut().map(|tool| tool.get_mut()).filter(|tool| tool.recipe().is_some()) {
            let surroundings = Surroundings { origin: self.origin.clone(), node: node.clone(), lock: OnceLock::new() };
            tool.surroundings = Some(Arc::new(surroundings));
        }
    }
}

impl Tool {
    /// `None` for a tool that is made of artifacts.
    pub fn recipe(&self) -> Option<Recipe> {
        let ecosystem = match (&self.python, &self.node, &self.package) {
            (Some(python), ..) => Ecosystem::Python { python: python.clone(), requirements: self.requirements.clone() },
            (_, Some(node), Some(package)) => Ecosystem::Node { node: node.clone(), package: package.clone() },
            _ => return None,
        };
        Some(Recipe { version: self.version.clone(), ecosystem, targets: self.targets.clone() })
    }
}

impl<'m> Pin<'m> {
    /// The lock, if it was made from what the manifest says now. `None` for a tool that needs none.
    pub fn lock(self) -> Option<Result<&'m Lock>> {
        let surroundings = self.tool.surroundings.as_deref()?;
        Some(surroundings.lock.get_or_init(|| self.read_lock(&surroundings.origin)).as_ref().map_err(Clone::clone))
    }

    /// Makes `lock` this pin's, before it is on disk.
    pub fn use_lock(self, lock: Lock) -> Result<&'m Lock> {
        let surroundings =
            self.tool.surroundings.as_deref().ok_or_else(|| self.bad_lock("it needs none".to_owned()))?;
        surroundings.lock.get_or_init(|| Ok(lock)).as_ref().map_err(Clone::clone)
    }

    fn read_lock(self, origin: &Origin) -> Result<Lock> {
        let (file, text) = match origin {
            Origin::Catalog => {
                let text = BUILT_IN.iter().find(|(tool, _)| *tool == self.name.as_str()).map_or("", |(_, text)| text);
                ("the built-in lock".to_owned(), text.to_owned())
            }
            Origin::File(manifest) => {
                let path = lock_path(manifest, self.name);
                let bytes = fs::File::open(&path).and_then(|file| files::read_up_to(file, limits::MANIFEST_BYTES));
                let bytes = bytes.map_err(|error| {
                    let hint = "copy `locks` along with the manifest, or write it with `hatpin update --refresh";
                    Code::BadLock.because(error.to_string()).hint(format!("{hint} {}`", self.name))
                })?;
                let limit = limits::MANIFEST_BYTES / limits::MIB;
                let bytes =
                    bytes.ok_or_else(|| self.bad_lock(format!("it is larger than the limit of {limit} MiB")))?;
                let text = String::from_utf8(bytes).map_err(|_| self.bad_lock("it is not UTF-8 text".to_owned()))?;
                (path.display().to_string(), text)
            }
        };
        let lock = Lock::parse(&file, &text)
            .map_err(|error| Error { hint: error.hint.or(Some(self.how_to_lock())), ..error })?;
        match (&lock.made_from.version, &self.tool.version) {
            (locked, pinned) if locked != pinned => Err(self.bad_lock(format!("it is for {locked}, not {pinned}"))),
            _ if Some(&lock.made_from) != self.tool.recipe().as_ref() => {
                Err(self.bad_lock("it was made for other packages, targets or runtimes".to_owned()))
            }
            _ => Ok(lock),
        }
    }

    fn bad_lock(self, why: String) -> Error {
        let message = format!("locks/{}.toml does not match the manifest: {why}", self.name);
        Code::BadLock.because(message).hint(self.how_to_lock())
    }

    fn how_to_lock(self) -> String {
        format!("run `hatpin update --refresh {}`", self.name)
    }

    pub(super) fn plan_locked(
        self,
        lock: &Lock,
        target: Target,
        kind: Option<SourceKind>,
        over: Option<&Override>,
    ) -> Result<Plan<'m>> {
        let Target::Only(machine) = target else {
            return Err(self.bad_lock(format!("it has no target {target}")));
        };
        let version = over.map_or(&self.tool.version, |over| &over.version);
        let digests = over.map(|over| &over.digests[..]);
        let environment = match &lock.made_from.ecosystem {
            Ecosystem::Python { python, requirements } => {
                python::Environment::select(lock, (python, requirements), machine, version, digests)
                    .map(Environment::Python)
            }
            Ecosystem::Node { node, package } => {
                node::Environment::select(lock, (node, package), machine, version, digests)
                    .map(|packages| Environment::Node(packages, self.pinned_node(node, machine, kind)))
            }
        };
        let environment = environment.map_err(|why| match over {
            Some(_) => Code::OverrideRefused.because(why).hint("set the override to a version of the package"),
            None => self.bad_lock(why),
        })?;

        let layout = Layout { bin: Some(self.commands()?), ..Layout::default() };
        let main = environment.packages().into_iter().filter(|package| package.is_main);
        let choices =
            main.map(|package| Choice { download: package.download.clone(), layout: layout.clone() }).collect();
        let overridden = over.is_some();
        Ok(Plan { pin: self, version: version.clone(), overridden, target, choices, environment: Some(environment) })
    }

    /// A package's commands all lie in the tree's `bin`.
    fn commands(self) -> Result<Commands> {
        let names = match &self.tool.bin {
            Some(bin) => bin.iter().map(|(command, name)| (command.clone(), name.fill(&self.tool.version))).collect(),
            None => vec![(CommandName::from(self.name), self.name.as_str().parse())],
        };
        let commands = names.into_iter().map(|(command, name)| Ok((command, format!("bin/{}", name?).parse()?)));
        commands.collect::<Result<_, String>>().map_err(|why| Code::BadManifest.because(why))
    }

    fn pinned_node(self, wanted: &NodeRange, machine: Platform, kind: Option<SourceKind>) -> Option<Box<Plan<'m>>> {
        let (name, tool) = self.tool.surroundings.as_deref()?.node.as_ref()?;
        let node = Pin { name, tool };
        let plan = node.plan(node.target_for(machine, kind).ok()?, kind, None).ok()?;
        wanted.range.satisfies(&tool.version.as_str().parse().ok()?).then(|| Box::new(plan))
    }
}

impl Environment<'_> {
    /// Each file once. Which Python a machine has is not known beforehand, so the wheels for all count.
    pub fn packages(&self) -> Vec<&Package> {
        let all: Vec<_> = match self {
            Self::Python(wheels) => wheels.builds.values().flatten().collect(),
            Self::Node(tarballs, _) => tarballs.places.values().collect(),
        };
        let by_source = all.into_iter().map(|package| ((!package.is_main, &package.download.source), package));
        BTreeMap::from_iter(by_source).into_values().collect()
    }

    pub fn pinned_node(&self) -> Option<&Plan<'_>> {
        match self {
            Self::Python(_) => None,
            Self::Node(_, node) => node.as_deref(),
        }
    }

    /// Changes with the range, and with any dependency or its place.
    pub fn digest(&self) -> Digest {
        let mut lines = match self {
            Self::Python(wheels) => vec![wheels.range.to_string()],
            Self::Node(tarballs, _) => {
                let places = tarballs.places.iter().filter(|(_, package)| !package.is_main);
                let places = places.map(|(path, package)| format!("{path} {}", package.download.source));
                places.chain([tarballs.range.to_string()]).collect()
            }
        };
        for package in self.packages().into_iter().filter(|package| !package.is_main) {
            lines.extend(package.download.expected.digests().iter().map(Digest::to_string));
        }
        Digest::of(lines.join("\n"))
    }
}
