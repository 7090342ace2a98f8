//! Finds out whether a command works, by running it with a time limit and a throwaway home directory.

mod definition;
mod diagnose;
mod prober;
mod sandbox;

pub use definition::{Probe, Seconds};
pub use prober::Prober;
pub use sandbox::sandbox_policy;
