//! What hatpin needs from the operating system. Calls that differ between Unix and Windows are in `os`.

pub mod confine;
pub mod files;
mod header;
mod host;
pub mod interrupt;
mod lease;
#[cfg(any(windows, test))]
mod link_file;
pub mod listing;
mod lock;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
pub mod os;
mod parallel;
mod path_set;
pub mod pipe;
pub mod process;
pub mod program;
pub mod running;
mod stat;

pub use files::hash_file;
pub use header::Header;
pub use host::host;
pub use lease::{Lease, NoLeases};
pub use lock::FileLock;
pub use parallel::{Core, both, map_on_cores, parallel_map};
pub use path_set::PathSet;
