//! Runs the commands of the manual as they are written.

mod ci;
#[cfg(target_os = "linux")]
mod dockerfile;
mod editors;
mod fleets;
mod manifest;
mod readme;
