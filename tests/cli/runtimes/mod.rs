//! Python and Node tools.

mod everyday;
mod harnesses;
mod like_npm;
mod like_uv;
mod locks;
mod node;
pub mod packages;
mod pinning;
mod python;
