//! The pins that apply to a command, which may come from several manifests.

use std::{collections::BTreeSet, path::Path};

use super::{
    FILE_NAME, Manifest, Origin, Pin, ProjectFiles, catalog, include,
    locate::{read, refuse_planted_file},
    parse::read_one_file,
};
use crate::{
    model::{Code, CommandName, Error, Result, Runtime, ToolName, Version, closest_match, comma_list},
    sys::files,
};

/// Manifests in layers. The strongest layer that has a tool supplies the whole tool, and keys are never merged.
pub struct PinSet {
    /// The strongest comes first. Each has its includes inside it, and there is at least one.
    layers: Vec<Manifest>,
    /// The layer that reports call "the manifest".
    main_layer: usize,
}

/// The tools that a command is about.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub names: Vec<ToolName>,
    pub all: bool,
}

impl PinSet {
    /// One manifest and what it includes.
    pub fn of(manifest: Manifest) -> Self {
        Self { layers: vec![manifest], main_layer: 0 }
    }

    /// The project's files, then the user's global manifest, and outside a project the catalog.
    pub fn with_personal_files(project: &ProjectFiles, global: Option<&Path>, cwd: &Path) -> Result<Self> {
        let mut layers = Vec::new();
        if let Some(local) = &project.local {
            refuse_planted_file(local, cwd)?;
            let mut manifest = read_one_file(local)?;
            include::resolve(&mut manifest)?;
            layers.push(manifest);
        }
        let mut main_layer = 0;
        if let Some(shared) = &project.shared {
            refuse_planted_file(shared, cwd)?;
            main_layer = layers.len();
            layers.push(read(shared)?);
        }
        if let Some(global) = global
            && files::is_file(global).unwrap_or(false)
            // Root may run with a user's HOME, and must not take that user's personal pins for its own.
            && files::foreign_owner(global)?.is_none()
        {
            layers.push(read(global)?);
        }
        if project.nearest().is_none() {
            layers.push(catalog()?);
        }
        Ok(Self { layers, main_layer })
    }

    /// The project's manifest, or else the strongest one.
    pub fn origin(&self) -> &Origin {
        &self.layers[self.main_layer].origin
    }

    /// The manifests that the layers were read from, without those that they include.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.layers.iter().filter_map(|layer| layer.origin.path())
    }

    /// Every tool once, the stronger layers' first.
    pub fn pins(&self) -> Vec<Pin<'_>> {
        let mut seen = BTreeSet::new();
        let mut pins = Vec::new();
        for pin in self.layers.iter().flat_map(Manifest::pins_with_included) {
            if seen.insert(pin.name) {
                pins.push(Pin { layers: &self.layers, ..pin });
            }
        }
        pins
    }

    pub fn find(&self, name: &ToolName) -> Option<Pin<'_>> {
        let pin = self.layers.iter().find_map(|layer| layer.find_with_included(name))?;
        Some(Pin { layers: &self.layers, ..pin })
    }

    /// Like `find`, with an error that suggests a name.
    pub fn pin(&self, name: &ToolName) -> Result<Pin<'_>> {
        self.find(name).ok_or_else(|| unknown_tool(name, self.origin(), &self.pins()))
    }

    /// The tool that has `command`, with the command as the tool spells it.
    pub fn provider_of(&self, command: &CommandName) -> Option<(Pin<'_>, CommandName)> {
        for pin in self.pins() {
            if let Some(own) = pin.commands().into_iter().find(|own| own.answers_to(command)) {
                return Some((pin, own));
            }
        }
        None
    }

    /// The selected tools, in the order of `pins`.
    pub fn select(&self, selection: &Selection) -> Result<Vec<Pin<'_>>> {
        let mut named = BTreeSet::new();
        for name in &selection.names {
            named.insert(self.pin(name)?.name);
        }
        if named.is_empty() && !selection.all {
            // Otherwise an image that forgot to copy its manifest would get the catalog's versions.
            if *self.origin() == Origin::Catalog {
                return Err(nothing_selected());
            }
            return Ok(self.default_pins());
        }
        let mut pins = self.pins();
        pins.retain(|pin| selection.all || named.contains(pin.name));
        Ok(pins)
    }

    /// The tools that apply when none is named: those of files, unless they are optional.
    pub fn default_pins(&self) -> Vec<Pin<'_>> {
        let mut pins = self.pins();
        pins.retain(|pin| !pin.tool.optional && pin.manifest.origin != Origin::Catalog);
        pins
    }

    /// The refusal of this version, if any of the manifests denies it.
    pub fn denial(&self, tool: &ToolName, version: &Version) -> Option<Error> {
        self.layers.iter().find_map(|layer| layer.denial(tool, version))
    }

    pub fn denies_some_version_of(&self, tool: &ToolName) -> bool {
        self.layers.iter().any(|layer| !layer.denied_versions(tool).is_empty())
    }

    /// Like `denial`, for an installed tool, which may hold a pinned runtime that is denied.
    pub fn denial_with_runtime(&self, tool: &ToolName, version: &Version, runtime: Option<&Runtime>) -> Option<Error> {
        let runtime_denial = || {
            let name = match runtime? {
                Runtime::Python { .. } => "python",
                Runtime::Node { .. } => "node",
            };
            self.denial(&name.parse().ok()?, &runtime?.pinned()?.version)
        };
        self.denial(tool, version).or_else(runtime_denial)
    }
}

pub(super) fn unknown_tool(name: &ToolName, origin: &Origin, known: &[Pin]) -> Error {
    let names = || known.iter().map(|pin| pin.name.as_str());
    let hint = match closest_match(name.as_str(), names()) {
        Some(likely) => format!("did you mean `{likely}`?"),
        None => format!("it has: {}", comma_list(names())),
    };
    Code::UnknownTool.because(format!("`{name}` is not in {origin}")).hint(hint)
}

pub(super) fn nothing_selected() -> Error {
    Code::Usage
        .because(format!("no {FILE_NAME} in this directory or above it, and no tool was named"))
        .hint("pass --manifest FILE, or name a tool of the built-in catalog (see `hatpin list`)")
}
