//! Finding, reading and editing manifests and locks.

mod edits;
mod formats;
mod locks;
mod lookup;
mod parsing;
