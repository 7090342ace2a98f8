//! `pins.toml`: finding it, reading it and checking it.

mod deny;
pub mod document;
mod include;
pub mod locate;
mod parse;
pub mod pin;
mod pin_set;
pub mod save;
mod template;
pub mod text_file;
mod validate;

use std::{
    collections::BTreeSet,
    fmt,
    ops::Range,
    path::{Path, PathBuf},
    sync::OnceLock,
};

pub use document::{Age, Artifact, Document, RuntimeChoice, Tool};
pub use locate::{ProjectFiles, catalog, locate, parse};
pub use pin::Pin;
pub use pin_set::{PinSet, Selection};
use toml::Spanned;

use self::include::Includes;
use crate::model::{Code, Error, Excerpt, Platform, Result, Target, ToolName, shortened};

pub const FILE_NAME: &str = "pins.toml";
/// A developer's own pins for one project. They are not committed.
pub const LOCAL_FILE_NAME: &str = "pins.local.toml";

/// One manifest file, parsed and validated.
pub struct Manifest {
    pub origin: Origin,
    pub text: String,
    pub document: Document,
    includes: Includes,
    /// For a `pins.local.toml` that is read on its own, the project's `pins.toml`. Its runtime pins and its `deny` entries
    /// still apply, though its tools do not.
    shared_manifest: Option<Box<Manifest>>,
    /// The offsets of the line ends. They are found once, so that an error for each tool stays linear.
    newlines: OnceLock<Vec<usize>>,
    pub syntax: OnceLock<Result<toml_edit::Document<String>>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    File(PathBuf),
    /// This repository's `pins.toml`, built into the binary.
    Catalog,
}

impl Manifest {
    /// The tools that this file defines itself.
    pub fn pins(&self) -> impl Iterator<Item = Pin<'_>> {
        self.document.tools.iter().map(|(name, tool)| self.pin_of(name, tool))
    }

    /// A tool that this file defines itself.
    pub fn find(&self, name: &ToolName) -> Option<Pin<'_>> {
        let (name, tool) = self.document.tools.get_key_value(name)?;
        Some(self.pin_of(name, tool))
    }

    fn pin_of<'m>(&'m self, name: &'m ToolName, tool: &'m Spanned<Tool>) -> Pin<'m> {
        Pin { manifest: self, name, tool: tool.get_ref(), layers: std::slice::from_ref(self) }
    }

    /// This file's own tools, and then those that it includes.
    pub fn pins_with_included(&self) -> impl Iterator<Item = Pin<'_>> {
        self.pins().chain(self.includes.tools.keys().filter_map(|name| self.find_with_included(name)))
    }

    pub fn find_with_included(&self, name: &ToolName) -> Option<Pin<'_>> {
        let file = match self.includes.tools.get(name) {
            Some(index) => &self.includes.files[*index],
            None => self,
        };
        Some(Pin { layers: std::slice::from_ref(self), ..file.find(name)? })
    }

    /// A tool that this file does not define, but includes or, as a local manifest, has beside it.
    pub fn find_elsewhere(&self, name: &ToolName) -> Option<Pin<'_>> {
        if self.find(name).is_some() {
            return None;
        }
        self.find_with_included(name).or_else(|| self.shared_manifest.as_ref()?.find_with_included(name))
    }

    /// Like `find`, for the commands that edit a file. If another file supplies the tool, the error names that file.
    pub fn pin(&self, name: &ToolName) -> Result<Pin<'_>> {
        if let Some(pin) = self.find(name) {
            return Ok(pin);
        }
        match self.find_elsewhere(name) {
            Some(Pin { manifest: other, .. }) => Err(Code::UnknownTool
                .because(format!("`{name}` is not in {}; it comes from {}", self.origin, other.origin))
                .hint(format!(
                    "pass `--manifest {}` to work on that file, or `hatpin add` it to this one",
                    other.origin
                ))),
            None => Err(pin_set::unknown_tool(name, &self.origin, &self.pins().collect::<Vec<_>>())),
        }
    }

    /// The named tools in this file's order, or all of its own if none is named.
    pub fn select_own(&self, names: &[ToolName]) -> Result<Vec<Pin<'_>>> {
        if names.is_empty() && self.origin == Origin::Catalog {
            return Err(pin_set::nothing_selected());
        }
        let mut named = BTreeSet::new();
        for name in names {
            named.insert(self.pin(name)?.name);
        }
        Ok(self.pins().filter(|pin| named.is_empty() || named.contains(pin.name)).collect())
    }

    pub fn format(&self) -> u64 {
        self.document.format.as_ref().map_or(1, |format| *format.get_ref())
    }

    /// The prefix of the override variables.
    pub fn env_prefix(&self) -> &str {
        self.document.env_prefix.as_ref().map_or("HR_", |prefix| prefix.get_ref())
    }

    fn included_paths(&self) -> &[Spanned<PathBuf>] {
        self.document.include.as_ref().map_or(&[], |paths| paths.get_ref())
    }

    /// The machines that the project serves. Empty if it does not say.
    pub fn served(&self) -> &[Platform] {
        self.document.targets.as_ref().map_or(&[], |targets| targets.get_ref())
    }

    /// Whether the project has any use for a build for `target`.
    pub fn serves(&self, target: Target) -> bool {
        self.served().is_empty() || self.served().iter().any(|machine| target.rank(*machine).is_some())
    }

    /// An error that shows the text at `span`.
    pub fn fault(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        let newlines = self.newlines.get_or_init(|| self.text.match_indices('\n').map(|(at, _)| at).collect());
        let line = newlines.partition_point(|at| *at < span.start) + 1;
        Error {
            excerpt: Some(Excerpt::new(&self.origin, &self.text, span, line)),
            ..Code::BadManifest.because(shortened(&message.into()))
        }
    }
}

impl Origin {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Catalog => None,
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
