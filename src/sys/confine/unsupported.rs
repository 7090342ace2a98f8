//! Only Linux can confine a child.

use std::io;

use super::{Confinement, Walls};

pub fn available() -> Confinement {
    Confinement::None
}

pub fn within<T: Send>(_: &Walls, _: impl FnOnce() -> T + Send) -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}
