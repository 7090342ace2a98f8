//! Runs the commands of the manual as they are written.

mod ci;
mod containers;
mod editors;
mod fleets;
mod manifest;
mod readme;
