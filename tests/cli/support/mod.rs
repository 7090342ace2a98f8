//! Fixtures, fake servers and assertions. `use crate::support::*` brings in what most tests need.

mod command;
pub mod daemons;
mod default_bin_dir;
#[cfg(target_os = "linux")]
pub mod docker;
pub mod fault_injection;
mod files;
mod fixtures;
mod github;
mod host;
#[cfg(target_os = "linux")]
pub mod image;
mod manifest;
mod manual;
mod npm;
mod project;
pub mod provenance;
mod python;
pub mod real;
mod scenarios;
mod server;
mod shared_cache;
pub mod sigstore;
mod transcript;

pub use command::*;
pub use files::*;
pub use fixtures::*;
pub use github::*;
pub use host::*;
pub use manifest::*;
pub use manual::*;
pub use npm::*;
pub use project::*;
pub use python::*;
pub use scenarios::*;
pub use server::*;
pub use shared_cache::*;
pub use transcript::*;
