//! Shims: commands that look up their pin each time they start.
//!
//! A shim is a hard link to a private copy of hatpin, in a directory named `shims`. When hatpin finds that it was started
//! from such a place, it acts as the command of that name. There is one such directory for the user, and one for each
//! project that `run` or `env` has been used in.
//!
//! ```text
//! HOME/hatpin-UID                      the private copy
//! HOME/shims/goose                     the user's shims, which obey the working directory
//! HOME/shims.json                      their settings
//! HOME/projects/KEY/shims/goose        one project's shims, which obey that project from anywhere
//! HOME/projects/KEY/shims.json
//! HOME/trusted/KEY                     a manifest that the user's shims may obey
//! ```
//!
//! `HOME` is hatpin's data directory. A shim depends on neither the cache nor the place where hatpin is installed. If it
//! did, deleting either would make the shell pass over the shim and silently run an unpinned copy.

mod directory;
mod home;
mod settings;

pub use directory::{Shim, ShimDir, is_shim_dir};
pub use home::ShimHome;
pub use settings::{ProjectScope, Scope, ShimSettings};
