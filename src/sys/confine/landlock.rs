//! The sandbox on Linux. Landlock restricts one thread and the processes that it starts, so the work runs on a new
//! thread, and the rest of hatpin is unaffected.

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

/// The Landlock version that is requested. An older kernel enforces as much of it as it knows.
const REQUESTED_ABI: ABI = ABI::V10;

/// How much this kernel can enforce.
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

/// Runs `work` on a sandboxed thread. If the sandbox cannot be set up, `work` does not run.
pub fn run_sandboxed<T: Send>(policy: &SandboxPolicy, work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let sandboxed_work = || {
        sandbox_this_thread(policy)?;
        Ok(work())
    };
    let (result, ()) = both(sandboxed_work, || ())?;
    result
}

fn sandbox_this_thread(policy: &SandboxPolicy) -> io::Result<()> {
    // Landlock lets a child inspect the thread that started it, and through that hatpin's variables and memory.
    // Making the process undumpable prevents that, and dropping all capabilities prevents it for root too.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;

    if apply_ruleset(policy).map_err(io::Error::other)? == RulesetStatus::NotEnforced {
        return Err(io::Error::other("the kernel did not confine the probe"));
    }
    Ok(())
}

fn apply_ruleset(policy: &SandboxPolicy) -> Result<RulesetStatus, RulesetError> {
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(REQUESTED_ABI))?
        .handle_access(AccessNet::from_all(REQUESTED_ABI))?
        .scope(Scope::from_all(REQUESTED_ABI))?
        .create()?
        .add_rules(path_beneath_rules(&policy.readable, AccessFs::from_read(REQUESTED_ABI)))?
        .add_rules(path_beneath_rules(&policy.writable, AccessFs::from_all(REQUESTED_ABI)))?;
    Ok(ruleset.restrict_self()?.ruleset)
}
