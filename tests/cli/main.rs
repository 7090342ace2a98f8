//! Drives the real binary against servers on loopback.
//!
//! Ignored tests need real packages, Debian programs or root. `scripts/test-real` runs them.
#![allow(clippy::unwrap_used)]

mod fleet;
mod install;
mod pins;
mod runtimes;
mod support;
