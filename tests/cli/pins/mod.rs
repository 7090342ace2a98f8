//! The commands that keep the manifest.
