//! Keeps a child away from the network, and from all files but those that it is given.

#[cfg_attr(target_os = "linux", path = "landlock.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod kernel;

use std::path::PathBuf;

pub use kernel::{available, run_sandboxed};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux confines"))]
pub enum Confinement {
    None,
    /// A kernel before 6.7 cannot close the network.
    Files,
    Full,
}

/// Files and directories, each with all that is below it.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux confines"))]
pub struct SandboxPolicy {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}
