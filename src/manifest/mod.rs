//! `pins.toml`: finding it, reading it and checking it.

pub mod document;
pub mod locate;
mod parse;
pub mod pin;
pub mod save;
mod template;
mod validate;

use std::{collections::BTreeSet, fmt, ops::Range, path::PathBuf, sync::OnceLock};

pub use document::{Age, Artifact, Document, RuntimeChoice, Tool};
pub use locate::{catalog, locate, read_text};
pub use parse::parse;
pub use pin::Pin;

use crate::model::{Code, Error, Excerpt, Platform, Result, Target, ToolName, closest_match, comma_list};

pub const FILE_NAME: &str = "pins.toml";

pub struct Manifest {
    pub origin: Origin,
    pub text: String,
    pub document: Document,
    // Worked out once, so that work on every tool stays linear.
    newlines: OnceLock<Vec<usize>>,
    pub syntax: OnceLock<Result<toml_edit::Document<String>>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    File(PathBuf),
    /// This repository's `pins.toml`, built into the binary.
    Catalog,
}

/// The tools that a command is about.
#[derive(Debug, Clone, Default)]
pub struct Selection {
    pub names: Vec<ToolName>,
    pub all: bool,
}

impl Manifest {
    pub fn pins(&self) -> impl Iterator<Item = Pin<'_>> {
        self.document.tools.iter().map(|(name, tool)| Pin { manifest: self, name, tool: tool.get_ref() })
    }

    pub fn find(&self, name: &ToolName) -> Option<Pin<'_>> {
        self.document.tools.get_key_value(name).map(|(name, tool)| Pin { manifest: self, name, tool: tool.get_ref() })
    }

    pub fn format(&self) -> u64 {
        self.document.format.as_ref().map_or(1, |format| *format.get_ref())
    }

    /// The prefix of the override variables.
    pub fn env_prefix(&self) -> &str {
        self.document.env_prefix.as_ref().map_or("HR_", |prefix| prefix.get_ref())
    }

    /// The machines that the project serves. Empty if it does not say.
    pub fn served(&self) -> &[Platform] {
        self.document.targets.as_ref().map_or(&[], |targets| targets.get_ref())
    }

    /// Whether the project has any use for a build for `target`.
    pub fn serves(&self, target: Target) -> bool {
        self.served().is_empty() || self.served().iter().any(|machine| target.rank(*machine).is_some())
    }

    pub fn pin(&self, name: &ToolName) -> Result<Pin<'_>> {
        self.find(name).ok_or_else(|| {
            let known = || self.pins().map(|pin| pin.name.as_str());
            let hint = match closest_match(name.as_str(), known()) {
                Some(likely) => format!("did you mean `{likely}`?"),
                None => format!("it has: {}", comma_list(known())),
            };
            Code::UnknownTool.because(format!("`{name}` is not in {}", self.origin)).hint(hint)
        })
    }

    /// The selected tools, in the manifest's order.
    pub fn select(&self, selection: &Selection) -> Result<Vec<Pin<'_>>> {
        let named = selection.names.iter().map(|name| Ok(self.pin(name)?.name)).collect::<Result<BTreeSet<_>>>()?;
        let bare = selection.names.is_empty() && !selection.all;
        // Otherwise an image that forgot to copy its manifest would get the catalog's versions.
        if bare && self.origin == Origin::Catalog {
            return Err(Code::Usage
                .because(format!("no {FILE_NAME} in this directory or above it, and no tool was named"))
                .hint("pass --manifest FILE, or name a tool of the built-in catalog (see `hatpin list`)"));
        }
        let is_selected = |pin: &Pin| selection.all || named.contains(pin.name) || (bare && !pin.tool.optional);
        Ok(self.pins().filter(is_selected).collect())
    }

    /// An error that shows the text at `span`.
    pub fn fault(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        let newlines = self.newlines.get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        let line = newlines.partition_point(|at| *at < span.start) + 1;
        Error {
            excerpt: Some(Excerpt::new(&self.origin, &self.text, span, line)),
            ..Code::BadManifest.because(message)
        }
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
