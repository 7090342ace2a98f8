//! Node tools: locking with npm, and laying out `node_modules` without it.

mod assemble;
mod environment;
mod package;
mod platform;
mod resolve;
mod runtime;

pub use assemble::{place, unmet, write_commands};
pub use environment::Environment;
pub use resolve::resolve;
pub use runtime::Node;

use self::package::PackageJson;
