//! Makes the lock of a Python or Node tool, with uv or npm.

mod make;
mod npm;
mod npm_resolution;
mod own_package;
mod uv;
mod wheels;

pub use make::{NewLock, make};
