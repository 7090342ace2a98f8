//! Python and Node tools.

mod harnesses;
mod locks;
mod node;
mod packages;
mod pinning;
mod python;
