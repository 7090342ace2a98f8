//! What hatpin needs from the operating system: files, locks, threads and signals.

pub mod files;
mod hash;
pub mod interrupt;
mod lock;
pub mod owner;
mod parallel;
pub mod pipe;
pub mod program;

pub use hash::hash_file;
pub use lock::FileLock;
pub use parallel::{both, map_on_cores, parallel_map};
