//! Makes a Python or Node tool's lock anew, and tries it before it is written.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    Pinned, Waivers,
    trial::{Trial, best_for_here},
};
use crate::{
    acquire::accept_change,
    build::runtime,
    lock::{Lock, LockInputs},
    manifest::Pin,
    model::{Code, Platform, Reporter, Result, Target, Version, listed},
    ops::{Context, Row, Status},
    plan::plan_locked,
    resolve::resolve,
};

#[derive(Serialize)]
pub struct LockSummary {
    pub packages: usize,
    pub targets: BTreeSet<Platform>,
}

/// Returns the text of the lock for `version`.
pub fn relock(
    context: &Context,
    pin: Pin,
    version: &Version,
    waivers: Waivers,
    reporter: Reporter,
) -> Result<(String, Row<Pinned>)> {
    let old = pin.lock().and_then(Result::ok);
    if let Some(old) = old.filter(|_| *version == pin.tool.version && !waivers.refresh) {
        return Ok((old.to_text()?, Row::of_pin(pin, Status::Current)));
    }
    let lock = lock_for(context, pin, version, reporter)?;
    old.map_or(Ok(()), |old| allow_losses(pin, old, &lock, waivers, reporter))?;
    let probes = Vec::from_iter(pin.tool.probes.iter().map(|probe| probe.get_ref().clone()));
    let probed = try_out(context, pin, &lock, reporter, |trial| trial.check(&probes))? == Some(true);

    let text = lock.to_text()?;
    let is_same = old.map(Lock::to_text).transpose()?.is_some_and(|old| old == text);
    let row =
        Row { probed, ..Row::new(pin.name, Some(version), if is_same { Status::Current } else { Status::Updated }) };
    Ok((text, row.with(Pinned { previous_version: Some(pin.tool.version.clone()), ..summary(&lock) })))
}

pub fn lock_for(context: &Context, pin: Pin, version: &Version, reporter: Reporter) -> Result<Lock> {
    let inputs = pin.tool.lock_inputs().ok_or_else(|| Code::Usage.because(format!("`{}` needs no lock", pin.name)))?;
    resolve(&LockInputs { version: version.clone(), ..inputs }, pin.manifest.served(), &context.acquirer, reporter)
}

/// Builds the tool for `inspect`. `None` if this machine cannot run it.
pub fn try_out<T>(
    context: &Context,
    pin: Pin,
    lock: &Lock,
    reporter: Reporter,
    inspect: impl FnOnce(&Trial) -> Result<T>,
) -> Result<Option<T>> {
    let Some(target) = best_for_here(lock.targets.iter().copied().map(Target::Only)) else {
        return Ok(None);
    };
    let plan = plan_locked(pin, lock, target, context.aim.source, None)?;
    match plan.locked().map(|locked| runtime::choose(&plan, locked, context.env)) {
        Some(Err(error)) if error.code == Code::NoRuntime => {
            reporter.warn(format!("not tried: {error}"));
            Ok(None)
        }
        _ => inspect(&Trial::build(context, &plan, true, reporter)?).map(Some),
    }
}

pub fn summary(lock: &Lock) -> Pinned {
    let summary = LockSummary { packages: lock.pypi.len() + lock.npm.len(), targets: lock.targets.clone() };
    Pinned { lock: Some(summary), ..Pinned::default() }
}

/// A published file must not change, and a target must not vanish, unless the user allows it.
fn allow_losses(pin: Pin, old: &Lock, new: &Lock, waivers: Waivers, reporter: Reporter) -> Result<()> {
    let before = old.files();
    for (source, sha256) in new.files() {
        accept_change(&source, *before.get(&source).unwrap_or(&sha256), sha256, waivers.refresh, reporter).map_err(
            |error| {
                error.hint("the file has changed since it was locked, so do not trust it; --refresh takes it anyway")
            },
        )?;
    }
    let mut lost = &old.targets - &new.targets;
    lost.retain(|target| pin.manifest.serves(Target::Only(*target)));
    if lost.is_empty() || waivers.drop_missing {
        return Ok(());
    }
    Err(Code::NoArtifact
        .because(format!("the new lock does not serve {}, so nothing was changed", listed(lost)))
        .hint("wait for the missing builds; --drop-missing does without those targets"))
}
