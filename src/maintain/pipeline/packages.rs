//! Makes the lock of a Python or Node tool, and compares it with the one before.

use super::proposal::PackageRequest;
pub use crate::maintain::lockgen::NewLock;
use crate::{
    acquire::require_locked,
    lock::{Ecosystem, Lock, LockInputs},
    maintain::{context::ToolContext, edit::PinDraft, lockgen},
    manifest::Pin,
    model::{Code, Result, Target, comma_list},
};

/// If the packages run on fewer versions of Python or Node than the draft names, the draft is narrowed to match.
pub fn lock(
    context: &ToolContext,
    draft: &mut PinDraft,
    previous: Option<Pin>,
    request: &PackageRequest,
) -> Result<NewLock> {
    let parsed = draft.parse(context.manifest)?;
    let pin = parsed.pin_in(context.manifest)?;
    let inputs = pin.tool.lock_inputs().ok_or_else(|| Code::Usage.because(format!("`{}` needs no lock", pin.name)))?;
    let new_lock = lockgen::make(context, previous.unwrap_or(pin), &inputs, &request.metadata)?;
    let lock = &new_lock.lock;

    if let Some(file) = &request.file_read {
        require_locked(&file.source, file.sha256, lock)?;
    }
    if let Some(Ok(old_lock)) = previous.and_then(Pin::lock) {
        lockgen::refuse_changed_files(context, old_lock, lock.files())?;
        refuse_lost_targets(context, old_lock, lock)?;
    }

    let (key, old_range) = runtime_range(&inputs);
    let (_, new_range) = runtime_range(&lock.made_from);
    if new_range != old_range {
        let version = &inputs.version;
        let warning =
            format!("`{key}` becomes {new_range}: the packages of {version} do not run on all of {old_range}");
        context.reporter.warn(warning);
        draft.set(key, new_range);
    }
    Ok(new_lock)
}

/// The manifest's key for the range of runtimes, and its value.
fn runtime_range(inputs: &LockInputs) -> (&'static str, String) {
    match &inputs.ecosystem {
        Ecosystem::Python { python, .. } => ("python", python.to_string()),
        Ecosystem::Node { node, .. } => ("node", node.to_string()),
    }
}

fn refuse_lost_targets(context: &ToolContext, old: &Lock, new: &Lock) -> Result<()> {
    let mut lost = &old.targets - &new.targets;
    lost.retain(|target| context.manifest.serves(Target::Only(*target)));
    if lost.is_empty() || context.allow.drop_missing {
        return Ok(());
    }
    Err(Code::NoArtifact
        .because(format!("the new lock does not serve {}, so nothing was changed", comma_list(lost)))
        .hint("wait for the missing builds; --drop-missing does without those targets"))
}
