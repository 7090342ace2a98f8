//! Python and Node tools.

mod harnesses;
mod locks;
mod node;
pub mod packages;
mod pinning;
mod python;
