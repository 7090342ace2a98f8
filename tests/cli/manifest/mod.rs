//! Finding, reading and editing manifests and locks.

mod deny;
mod edits;
mod formats;
mod include;
mod locks;
mod lookup;
mod merging;
mod odd_values;
mod parsing;
mod personal;
