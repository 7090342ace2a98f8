//! What each command does, told in the parts below this layer. Nothing here prints.

mod assemble;
mod batch;
pub mod cache;
mod context;
pub mod digest;
pub mod fetch;
mod fitness;
pub mod install;
pub mod list;
mod locking;
pub mod pins;
mod report;
mod runtime;
pub mod sbom;
mod state;
pub mod undo;
pub mod verify;

pub use context::{Context, Settings};
pub use report::{Report, Status, ToolReport};
