//! The npm registry and the Python index: which ones the user's settings choose, and where a package's file is.

mod cutoff;
mod memo;
pub mod npm;
mod project;
pub mod pypi;

pub use cutoff::ReleaseCutoff;
pub use memo::Memo;
