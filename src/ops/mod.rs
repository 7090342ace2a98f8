//! The commands that use pins. Each returns a typed result, and none prints.

pub mod cache;
mod cached;
mod context;
pub mod fetch;
pub mod image;
pub mod install;
pub mod installed;
pub mod list;
mod lookup;
mod pinned_files;
pub mod project_path;
pub mod prune;
mod report;
pub mod run;
pub mod sbom;
pub mod shims;
mod stage;
mod start;
mod state;
pub mod tidy;
pub mod undo;
pub mod verify;
pub mod which;

pub use context::Context;
pub use report::{Status, ToolReport};
