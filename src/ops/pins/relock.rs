//! Makes a Python or Node tool's lock anew, and tries it before it is written.

use std::path::Path;

use serde_json::json;

use super::Leave;
use crate::{
    bindir::{BinDir, Generation},
    lock::Lock,
    manifest::{Manifest, Pin, Plan, edit::Repin},
    model::{Code, Reporter, Result, Version, listed},
    ops::{Context, Status, ToolReport, assemble::assemble, fitness, locking, runtime},
    probe,
};

pub fn relock(
    context: &Context,
    manifest: &Manifest,
    pin: Pin,
    version: &Version,
    leave: Leave,
    reporter: Reporter,
) -> Result<(Repin, ToolReport)> {
    let repin = Repin { version: version.clone(), artifacts: Vec::new(), lock: None };
    let old = pin.lock().and_then(Result::ok);
    if let Some(old) = old.filter(|_| *version == pin.tool.version && !leave.refresh) {
        return Ok((Repin { lock: Some(old.to_text()?), ..repin }, ToolReport::of_pin(pin, Status::Current)));
    }
    let moved = Manifest::parse(manifest.origin.clone(), manifest.repinned(pin.name, &repin)?)?;
    let next = moved.pin(pin.name)?;
    let lock = resolve(context, next, reporter)?;
    old.map_or(Ok(()), |old| allow_losses(old, lock, leave, reporter))?;

    let probed = try_out(context, next, reporter, |plan, generation, scratch| {
        fitness::check(context, plan, generation, scratch, reporter)
    })?;
    let text = lock.to_text()?;
    let is_same = old.map(Lock::to_text).transpose()?.is_some_and(|old| old == text);
    let row = report(next, lock, if is_same { Status::Current } else { Status::Updated }, probed == Some(true));
    Ok((Repin { lock: Some(text), ..repin }, row.with("previous_version", &pin.tool.version)))
}

/// Gives `pin` a fresh lock, in place of any on disk.
pub fn resolve<'m>(context: &Context, pin: Pin<'m>, reporter: Reporter) -> Result<&'m Lock> {
    let recipe = pin.tool.recipe().ok_or_else(|| Code::Usage.because(format!("`{}` needs no lock", pin.name)))?;
    pin.use_lock(locking::resolve(context, &recipe, reporter)?)
}

/// Installs the tool in a throwaway directory for `inspect`. `None` if this machine cannot run it.
pub fn try_out<T>(
    context: &Context,
    pin: Pin,
    reporter: Reporter,
    inspect: impl FnOnce(&Plan, &Generation, &Path) -> Result<T>,
) -> Result<Option<T>> {
    let Ok(target) = probe::host().and_then(|host| pin.target_for(host, None)) else {
        return Ok(None);
    };
    let plan = pin.plan(target, context.settings.source, None)?;
    let runtime = match runtime::choose(context, &plan) {
        Ok(Some(runtime)) => runtime,
        Ok(None) => return Ok(None),
        Err(error) => {
            reporter.warn(format!("not tried: {error}"));
            return Ok(None);
        }
    };
    let scratch = tempfile::Builder::new().prefix("hatpin-").tempdir()?;
    let bin = BinDir::for_writing(Some(scratch.path()), context.env)?;
    let slot = bin.slot(pin.name).lock(reporter)?;
    let staging = slot.stage()?;
    inspect(&plan, &assemble(context, &staging, &plan, &runtime, reporter)?, staging.scratch()).map(Some)
}

pub fn report(pin: Pin, lock: &Lock, status: Status, probed: bool) -> ToolReport {
    let summary = json!({ "packages": lock.pypi.len() + lock.npm.len(), "targets": lock.targets });
    ToolReport { probed, ..ToolReport::of_pin(pin, status) }.with("lock", summary)
}

/// A published file must not change, and a target must not vanish, unless the user allows it.
fn allow_losses(old: &Lock, new: &Lock, leave: Leave, reporter: Reporter) -> Result<()> {
    let before = old.files();
    for (source, sha256) in new.files() {
        if let Some(locked) = before.get(&source).filter(|locked| **locked != sha256) {
            let change = format!("{source} is locked as {locked}, but now has {sha256}");
            if !leave.refresh {
                return Err(Code::DigestMismatch
                    .because(change)
                    .hint("the file has changed since it was locked, so do not trust it; --refresh takes it anyway"));
            }
            reporter.warn(change);
        }
    }
    let lost = &old.targets - &new.targets;
    if lost.is_empty() || leave.drop_missing {
        return Ok(());
    }
    Err(Code::NoArtifact
        .because(format!("the new lock does not serve {}, so nothing was changed", listed(lost)))
        .hint("wait for the missing builds; --drop-missing does without those targets"))
}
