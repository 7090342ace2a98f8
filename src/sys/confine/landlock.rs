//! Landlock binds a thread and whatever it starts, so a thread of its own spares the rest of hatpin.

use std::io;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    RulesetStatus, Scope, path_beneath_rules,
};
use rustix::{
    process::{DumpableBehavior, set_dumpable_behavior},
    thread::{CapabilitySet, CapabilitySets, set_capabilities},
};

use super::{Confinement, SandboxPolicy};
use crate::sys::both;

/// A kernel enforces as much of this as it knows.
const NEWEST: ABI = ABI::V10;

pub fn available() -> Confinement {
    let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    if strict().handle_access(AccessNet::ConnectTcp).and_then(Ruleset::create).is_ok() {
        Confinement::Full
    } else if strict().handle_access(AccessFs::ReadFile).and_then(Ruleset::create).is_ok() {
        Confinement::Files
    } else {
        Confinement::None
    }
}

/// Does `work` on a confined thread, or not at all.
pub fn run_sandboxed<T: Send>(sandbox: &SandboxPolicy, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let confined = || {
        // Landlock lets the child inspect that thread, and through it hatpin's variables and memory.
        // These two close that way, for root too.
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        let none = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        match restrict(sandbox).map_err(io::Error::other)? {
            RulesetStatus::NotEnforced => Err(io::Error::other("the kernel did not confine the probe")),
            _ => Ok(work()),
        }
    };
    both(confined, || ())?.0
}

fn restrict(SandboxPolicy { readable, writable }: &SandboxPolicy) -> Result<RulesetStatus, RulesetError> {
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .handle_access(AccessNet::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(NEWEST)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(NEWEST)))?;
    Ok(ruleset.restrict_self()?.ruleset)
}
