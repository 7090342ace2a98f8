//! The sandbox on Linux. Landlock restricts one thread and the processes that it starts, so the work runs on a new
//! thread, and the rest of hatpin is unaffected.

use std::{io, path::Path};

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    RulesetStatus, Scope, path_beneath_rules,
};
use rustix::{
    mount::{MountFlags, MountPropagationFlags, mount, mount_change},
    process::{DumpableBehavior, set_dumpable_behavior},
    thread::{CapabilitySet, CapabilitySets, UnshareFlags, set_capabilities},
};

use super::{Confinement, SandboxPolicy};
use crate::sys::both;

/// The Landlock version that is requested. An older kernel enforces as much of it as it knows.
const REQUESTED_ABI: ABI = ABI::V10;

/// The C library keeps POSIX semaphores here, and Python's `multiprocessing` cannot start without them.
const SHARED_MEMORY_DIR: &str = "/dev/shm";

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
    // Landlock does not apply to files that are open already, such as those that the user's shell passed to hatpin.
    close_fds::set_fds_cloexec_threadsafe(3, &[]);

    // A build that lies in there, as it does with TMPDIR=/dev/shm, would be hidden too.
    let is_in_shared_memory = |path: &Path| path.canonicalize().is_ok_and(|path| path.starts_with(SHARED_MEMORY_DIR));
    if !policy.readable.iter().chain(&policy.writable).any(|path| is_in_shared_memory(path)) {
        // Only a privileged user can do this. For the others, the rule in `apply_ruleset` limits the access.
        let _ = replace_shared_memory();
    }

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

/// Gives this thread its own, empty shared memory.
fn replace_shared_memory() -> io::Result<()> {
    #[expect(deprecated, reason = "only the flag FILES is unsound, and the replacement needs `unsafe`")]
    rustix::thread::unshare(UnshareFlags::NEWNS | UnshareFlags::NEWIPC)?;
    // Otherwise the new mount would spread to the rest of the system.
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    Ok(mount("tmpfs", SHARED_MEMORY_DIR, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, None)?)
}

fn apply_ruleset(policy: &SandboxPolicy) -> Result<RulesetStatus, RulesetError> {
    // The directory cannot be listed, so a probe finds only the files whose names it knows.
    let shared_memory_access =
        AccessFs::MakeReg | AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::RemoveFile;
    let ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(REQUESTED_ABI))?
        .handle_access(AccessNet::from_all(REQUESTED_ABI))?
        .scope(Scope::from_all(REQUESTED_ABI))?
        .create()?
        .add_rules(path_beneath_rules([SHARED_MEMORY_DIR], shared_memory_access))?
        .add_rules(path_beneath_rules(&policy.readable, AccessFs::from_read(REQUESTED_ABI)))?
        .add_rules(path_beneath_rules(&policy.listable, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(&policy.writable, AccessFs::from_all(REQUESTED_ABI)))?;
    Ok(ruleset.restrict_self()?.ruleset)
}
