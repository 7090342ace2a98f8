//! The commands that keep the manifest.

mod add;
mod check;
mod edits;
mod following;
mod github;
mod policy;
mod published;
mod real;
mod update;
