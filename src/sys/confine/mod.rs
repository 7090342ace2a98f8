//! A sandbox that keeps a child away from the network, and from all files except those that it is given.

#[cfg_attr(target_os = "linux", path = "landlock.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod kernel;

use std::path::PathBuf;

pub use kernel::{available, run_sandboxed};
use serde::Serialize;

/// How much of the sandbox the kernel can enforce.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux confines"))]
pub enum Confinement {
    None,
    /// Files are protected, but the network is open. Linux before 6.7 cannot close it.
    Files,
    Full,
}

/// The files and directories that a sandboxed child may use. A directory includes everything below it.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux confines"))]
pub struct SandboxPolicy {
    pub readable: Vec<PathBuf>,
    /// The names in these may be listed, even those of files that are not readable.
    pub listable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}
