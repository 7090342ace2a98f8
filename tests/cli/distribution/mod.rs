//! The ways of getting hatpin itself: the bootstrap script and the GitHub Action.

mod action;
mod bootstrap;
