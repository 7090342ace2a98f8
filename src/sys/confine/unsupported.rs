//! Only Linux can confine a child.

use std::io;

use super::{Confinement, SandboxPolicy};

pub fn available() -> Confinement {
    Confinement::None
}

pub fn run_sandboxed<T: Send>(_: &SandboxPolicy, _: impl FnOnce() -> T + Send) -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}
