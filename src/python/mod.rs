//! Python tools: locking with uv, finding wheels in an index, and making a relocatable environment.

mod environment;
mod install;
mod interpreter;
mod metadata;
mod resolve;
mod scripts;

pub use environment::Environment;
pub use install::{Installed, install};
pub use interpreter::Interpreter;
pub use metadata::{Metadata, unmet};
pub use resolve::resolve;
