//! `pins.toml`: finding it, reading it, and turning a pin into a plan for one machine.

mod document;
pub mod edit;
mod locate;
mod locked;
mod overrides;
mod parse;
mod plan;
mod template;
mod validate;

use std::{fmt, ops::Range, path::PathBuf};

pub use document::{Age, Artifact, Document, Probe, Seconds, Tool};
pub use locked::Environment;
pub use overrides::{Override, Variables};
pub use plan::Plan;

use crate::model::{Code, Error, Result, ToolName, listed, nearest};

pub const FILE_NAME: &str = "pins.toml";

pub struct Manifest {
    pub origin: Origin,
    pub text: String,
    pub document: Document,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    File(PathBuf),
    /// This repository's `pins.toml`, built into the binary.
    Catalog,
}

/// A tool with its name.
#[derive(Clone, Copy)]
pub struct Pin<'m> {
    pub name: &'m ToolName,
    pub tool: &'m Tool,
}

/// The tools that a command is about.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub names: Vec<ToolName>,
    pub all: bool,
}

impl Manifest {
    pub fn pins(&self) -> impl Iterator<Item = Pin<'_>> {
        self.document.tools.iter().map(|(name, tool)| Pin { name, tool: tool.get_ref() })
    }

    pub fn pin(&self, name: &ToolName) -> Result<Pin<'_>> {
        self.pins().find(|pin| pin.name == name).ok_or_else(|| {
            let known = || self.pins().map(|pin| pin.name.as_str());
            let hint = match nearest(name.as_str(), known()) {
                Some(likely) => format!("did you mean `{likely}`?"),
                None => format!("it has: {}", listed(known())),
            };
            Code::UnknownTool.because(format!("`{name}` is not in {}", self.origin)).hint(hint)
        })
    }

    /// The selected tools, in the manifest's order.
    pub fn select(&self, selection: &Selection) -> Result<Vec<Pin<'_>>> {
        for name in &selection.names {
            self.pin(name)?;
        }
        let bare = selection.names.is_empty() && !selection.all;
        // Otherwise an image that forgot to copy its manifest would get the catalog's versions.
        if bare && self.origin == Origin::Catalog {
            return Err(Code::Usage
                .because(format!("no {FILE_NAME} in this directory or above it, and no tool was named"))
                .hint("pass --manifest FILE, or name a tool of the built-in catalog (see `hatpin list`)"));
        }
        let is_selected =
            |pin: &Pin| selection.all || selection.names.contains(pin.name) || (bare && !pin.tool.optional);
        Ok(self.pins().filter(is_selected).collect())
    }

    /// An error that shows the text at `span`.
    pub fn fault(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        Code::BadManifest.because(message).at(&self.origin, &self.text, span)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Catalog => f.write_str("the built-in catalog"),
        }
    }
}
