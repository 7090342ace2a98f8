//! The commands that keep the manifest.

mod add;
mod check;
mod edits;
mod github;
mod policy;
mod real;
mod update;
mod upstreams;
