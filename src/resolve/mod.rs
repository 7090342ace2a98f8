//! Makes the lock of a Python or Node tool, with uv or npm.

mod npm;
mod uv;

use std::time::SystemTime;

use crate::{
    acquire::Acquirer,
    lock::{Ecosystem, Lock, LockInputs},
    model::{Code, Platform, Reporter, Result},
};

/// `served` are the machines that the whole project serves. Only packages from `before` are taken.
pub fn resolve(
    inputs: &LockInputs,
    served: &[Platform],
    before: Option<SystemTime>,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<Lock> {
    if acquirer.http.offline {
        return Err(Code::NotCached
            .because("making a lock needs the registry, but --offline is set")
            .hint("run it again without --offline"));
    }
    let targets = inputs.candidates(served);
    let before = before.map(|time| humantime::format_rfc3339_seconds(time).to_string());
    match &inputs.ecosystem {
        Ecosystem::Python { python, requirements } => {
            uv::resolve(inputs, (python, requirements), &targets, before, acquirer, reporter)
        }
        Ecosystem::Node { package, .. } => npm::resolve(inputs, package, &targets, before, acquirer, reporter),
    }
}
