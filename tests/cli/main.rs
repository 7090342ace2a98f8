//! Drives the real binary against servers on loopback.
//!
//! Ignored tests need real packages, Debian programs or root. `scripts/test-real` runs them.
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod anywhere;
mod bin_dir;
mod clients;
mod crashes;
mod credentials;
mod drift;
mod fleet;
mod formats;
mod harnesses;
mod hosts;
mod install;
mod layers;
mod manifest;
mod network;
mod odd_archives;
mod overrides;
mod pins;
mod probe;
mod projects;
mod properties;
mod real_archivers;
mod runtimes;
mod sources;
mod stored;
mod support;
mod tls;
mod trees;
mod trust;
mod undo;
