//! The commands that edit or check the manifest.

pub mod add;
pub mod check;
mod describe;
pub mod digest;
mod editing;
pub mod import;
pub mod init;
pub mod outdated;
pub mod remove;
pub mod schema;
mod summary;
pub mod update;
