//! What hatpin needs from the operating system: files, locks, threads and signals.

pub mod files;
pub mod interrupt;
mod lock;
mod parallel;
pub mod pipe;

pub use lock::FileLock;
pub use parallel::{both, cores, parallel_map};
