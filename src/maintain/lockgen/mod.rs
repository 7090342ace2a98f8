//! Makes the lock of a Python or Node tool, with uv or npm.

mod changed_files;
mod make;
mod npm;
mod npm_resolution;
mod own_package;
mod uv;
mod wheels;

pub use changed_files::refuse_changed_files;
pub use make::{NewLock, make};
