//! Drives the real binary against servers on loopback.
//!
//! A command's tests are in the module of its name. What crosses commands is in `archives`, `distribution`, `docs`,
//! `hints`, `interface`, `letter_case`, `manifest`, `network`, `scanners`, `snapshots`, `stored` and `withdrawn`. The
//! fixtures and fake servers are in `support`.
//!
//! Ignored tests need real packages, Debian programs or root. `scripts/test-real` runs them.
#![allow(clippy::disallowed_methods, clippy::unwrap_used)]

mod add;
mod archives;
mod cache;
mod check;
mod completions;
mod digest;
mod distribution;
mod docs;
mod env;
mod fetch;
mod help;
mod hints;
#[cfg(target_os = "linux")]
mod image;
mod import;
mod init;
mod install;
mod installed;
mod interface;
mod layers;
#[cfg(target_os = "linux")]
mod letter_case;
mod list;
mod manifest;
mod network;
mod outdated;
mod remove;
mod rollback;
mod run;
mod sbom;
mod scanners;
mod schema;
mod shims;
mod snapshots;
mod stored;
mod support;
mod uninstall;
mod update;
mod verify;
mod which;
mod withdrawn;
