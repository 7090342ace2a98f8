//! Edits the manifest.
//!
//! There is one way to change a pin. A command changes a `PinDraft`, which holds the pin as plain data. `diff` then
//! turns the difference into replacements of a few byte ranges, so that all other text stays as it was typed.

mod changes;
mod diff;
mod draft;
mod editor;
mod extents;
mod render;
mod splice;
#[cfg(test)]
mod tests;

pub use changes::require_absent;
pub use draft::{ArtifactDraft, PinDraft};
pub use editor::Editor;
