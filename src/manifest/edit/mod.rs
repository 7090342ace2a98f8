//! Changes to the text of a manifest.
