//! Python and Node tools.

mod everyday;
mod harnesses;
mod like_npm;
mod like_uv;
mod locks;
mod node;
mod pinning;
mod python;
