//! What each command does, told in the parts below this layer. Each returns a typed result, and none prints.

pub mod cache;
mod context;
pub mod fetch;
pub mod image;
pub mod install;
mod kept;
pub mod list;
mod report;
pub mod run;
pub mod sbom;
mod state;
pub mod undo;
pub mod verify;

pub use context::Context;
pub use report::{Status, ToolReport};
