mod fixtures;
mod project;
pub mod real;
mod server;

pub use fixtures::*;
pub use project::*;
pub use server::*;
