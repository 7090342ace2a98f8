//! Everything that edits or checks pins.
//!
//! `add`, `import` and `update` all take three steps:
//!
//! 1. `discover` makes a proposal: a draft of the pin, and the files that it would pin.
//! 2. `pipeline` downloads those files, checks their signer and probes them, in that order. It completes the draft.
//! 3. `edit` compares the draft with the old pin, and saves the difference.
//!
//! `digest` and `check --remote` only hash the files, and `check --remote` then checks their signer.

pub mod add;
pub mod check;
mod context;
pub mod digest;
pub mod discover;
pub mod edit;
mod flags;
mod helpers;
mod hints;
pub mod import;
mod lockgen;
mod metadata;
mod newest;
pub mod outdated;
mod own_files;
mod pipeline;
pub mod remove;
pub mod report;
mod review;
mod scratch;
mod self_updaters;
pub mod update;
pub mod upstream;
mod withdrawal;

pub use context::MaintainContext;
pub use flags::{AllowFlags, PolicyFlags};
pub use pipeline::WantedCommand;
