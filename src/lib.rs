//! hatpin installs pinned binaries reproducibly. Its interface is the command line: see the README.

mod acquire;
mod archive;
mod bindir;
mod build;
mod cache;
mod cli;
mod http;
mod lock;
mod maintain;
mod manifest;
mod model;
mod oci;
mod ops;
mod plan;
mod probe;
mod registry;
mod shims;
mod store;
mod sys;
mod tool_cache;

pub use cli::run;
