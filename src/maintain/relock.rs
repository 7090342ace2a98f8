//! Makes a Python or Node tool's lock anew, and tries it before it is written.

use std::{
    collections::BTreeSet,
    time::{Duration, SystemTime},
};

use serde::Serialize;

use super::{
    AllowFlags, PinDetails, PinSettings, advised,
    edit::Repin,
    facts::{PackageMetadata, licenses, published_at},
    lockgen::resolve,
    signers::{changed_signers, own_files, vouch},
    trial::{ScratchBuild, best_for_here},
};
use crate::{
    acquire::accept_change,
    build::runtime,
    lock::{Ecosystem, Lock, LockInputs},
    maintain::MaintainContext,
    manifest::Pin,
    model::{Code, Platform, Reporter, Result, Target, Version, comma_list},
    ops::{Status, ToolReport},
    plan::plan_locked,
};

#[derive(Serialize)]
pub struct LockSummary {
    pub packages: usize,
    pub targets: BTreeSet<Platform>,
}

/// Also returns the text of the lock for `version`, of which `facts` are known.
pub fn relock(
    context: &MaintainContext,
    pin: Pin,
    version: &Version,
    facts: &PackageMetadata,
    terms: PinSettings,
    reporter: Reporter,
) -> Result<(Repin, String, ToolReport<PinDetails>)> {
    let mut repin = Repin::new(version, Vec::new());
    let old = pin.lock().and_then(Result::ok);
    let mut check_signers = |lock: &Lock| {
        let signers = vouch(context, terms, pin.name, Some(pin), &own_files(lock), reporter)?;
        repin.signers = changed_signers(pin.tool.signers(), &signers);
        Result::<_>::Ok(signers)
    };
    if let Some(old) =
        old.filter(|_| *version == pin.tool.version && !terms.waivers.refresh && !terms.waivers.dependencies)
    {
        let signers = check_signers(old)?;
        let mut report =
            ToolReport::of_pin(pin, if repin.signers.is_some() { Status::Updated } else { Status::Current });
        report.detail = (!signers.is_empty()).then(|| PinDetails { signers, ..PinDetails::default() });
        return Ok((repin, old.to_text()?, report));
    }
    let lock = lock_for(context, terms, pin, version, facts, reporter)?;
    old.map_or(Ok(()), |old| allow_losses(pin, old, &lock, terms.waivers, reporter))?;
    let signers = check_signers(&lock)?;
    repin.keys.extend(narrowed_range(pin, &lock, reporter).map(|(key, range)| (key, Some(range))));
    let probes = Vec::from_iter(pin.tool.probes.iter().map(|probe| probe.get_ref().clone()));
    let probed = try_out(context, terms, pin, &lock, reporter, |trial| trial.check(&probes))? == Some(true);

    let text = lock.to_text()?;
    let is_same = old.map(Lock::to_text).transpose()?.is_some_and(|old| old == text) && repin.signers.is_none();
    let report = ToolReport {
        probed,
        ..ToolReport::new(pin.name, Some(version), if is_same { Status::Current } else { Status::Updated })
    };
    let (previous_version, confined) = (Some(pin.tool.version.clone()), probed.then(|| terms.confinement(&probes)));
    Ok((repin, text, report.with(PinDetails { previous_version, signers, confined, ..summary(&lock) })))
}

pub fn lock_for(
    context: &MaintainContext,
    terms: PinSettings,
    pin: Pin,
    version: &Version,
    facts: &PackageMetadata,
    reporter: Reporter,
) -> Result<Lock> {
    let before = cutoff(context, terms.min_age, pin, version, reporter)?;
    let mut lock =
        resolved(context, pin, version, facts, before, reporter).map_err(|error| match (error.code, before) {
            (Code::PackageManagerFailed, Some(_)) => {
                advised(error, "`min_age` hides younger packages, unless --min-age is 0s")
            }
            _ => error,
        })?;
    if terms.format > 1 {
        lock.set_licenses(licenses(context, &lock, reporter)?);
    }
    Ok(lock.for_format(terms.format))
}

/// The time after which no package is taken. A version that was named may be younger, and brings what it was released with.
fn cutoff(
    context: &MaintainContext,
    min_age: Duration,
    pin: Pin,
    version: &Version,
    reporter: Reporter,
) -> Result<Option<SystemTime>> {
    const ONE_RELEASE: Duration = Duration::from_secs(3600);
    if min_age.is_zero() {
        return Ok(None);
    }
    let Some(published) = published_at(context, pin, version, reporter)? else {
        reporter.warn(format!("{version} has no date, so `min_age` is not applied to its dependencies"));
        return Ok(None);
    };
    let of_age = SystemTime::now().checked_sub(min_age).filter(|of_age| published <= *of_age);
    if of_age.is_none() {
        reporter.warn(format!("{version} is younger than `min_age`, and its dependencies may be as young"));
    }
    Ok(of_age.or(Some(published + ONE_RELEASE)))
}

/// Its range of runtimes is the pin's, less those that the packages do not run on.
fn resolved(
    context: &MaintainContext,
    pin: Pin,
    version: &Version,
    facts: &PackageMetadata,
    before: Option<SystemTime>,
    reporter: Reporter,
) -> Result<Lock> {
    let inputs = pin.tool.lock_inputs().ok_or_else(|| Code::Usage.because(format!("`{}` needs no lock", pin.name)))?;
    let attempt = |ecosystem| {
        let inputs = LockInputs { version: version.clone(), ecosystem, ..inputs.clone() };
        resolve(&inputs, pin.manifest.served(), before, &context.acquirer, reporter)
    };
    match inputs.ecosystem.clone() {
        Ecosystem::Node { node, package } => {
            attempt(Ecosystem::Node { node: facts.node.iter().fold(node, |ours, own| ours.within(own)), package })
        }
        Ecosystem::Python { python, requirements } => {
            let python = facts.python.iter().fold(python, |ours, own| ours.within(own));
            let attempt = |python| attempt(Ecosystem::Python { python, requirements: requirements.clone() });
            // uv refuses a range if a dependency needs more than its oldest Python.
            let blames_python = |outcome: &Result<Lock>| {
                outcome.as_ref().is_err_and(|it| it.code == Code::PackageManagerFailed && it.message.contains("Python"))
            };
            let whole = attempt(python.clone());
            let floors = python.series().skip(1).filter_map(|oldest| format!(">={oldest}").parse().ok());
            let mut narrower = floors.filter(|_| blames_python(&whole)).map(|floor| attempt(python.within(&floor)));
            // That this machine lacks a Python which the user never asked for is not the cause.
            let is_untried = |outcome: &Result<Lock>| outcome.as_ref().is_err_and(|it| it.code == Code::NoRuntime);
            narrower.find(|outcome| !blames_python(outcome) && !is_untried(outcome)).unwrap_or(whole)
        }
    }
}

/// The key and its new text, if the lock is for fewer runtimes than the pin names.
pub fn narrowed_range(pin: Pin, lock: &Lock, reporter: Reporter) -> Option<(&'static str, String)> {
    let range = |inputs: &LockInputs| match &inputs.ecosystem {
        Ecosystem::Python { python, .. } => ("python", python.to_string()),
        Ecosystem::Node { node, .. } => ("node", node.to_string()),
    };
    let ((key, old), (_, new)) = (range(&pin.tool.lock_inputs()?), range(&lock.made_from));
    (old != new).then(|| {
        reporter.warn(format!(
            "`{key}` becomes {new}: the packages of {} do not run on all of {old}",
            lock.made_from.version
        ));
        (key, new)
    })
}

/// Builds the tool for `inspect`. `None` if this machine cannot run it.
pub fn try_out<T>(
    context: &MaintainContext,
    terms: PinSettings,
    pin: Pin,
    lock: &Lock,
    reporter: Reporter,
    inspect: impl FnOnce(&ScratchBuild) -> Result<T>,
) -> Result<Option<T>> {
    let Some(target) = best_for_here(lock.targets.iter().copied().map(Target::Only)) else {
        return Ok(None);
    };
    let plan = plan_locked(pin, lock, target, context.target_filter.source, None)?;
    match plan.locked().map(|locked| runtime::choose(&plan, locked, context.env)) {
        Some(Err(error)) if error.code == Code::NoRuntime => {
            reporter.warn(format!("not tried: {error}"));
            Ok(None)
        }
        _ => inspect(&ScratchBuild::build(context, terms, plan, true, reporter)?).map(Some),
    }
}

pub fn summary(lock: &Lock) -> PinDetails {
    let summary = LockSummary { packages: lock.pypi.len() + lock.npm.len(), targets: lock.targets.clone() };
    PinDetails { lock: Some(summary), ..PinDetails::default() }
}

/// A published file must not change, and a target must not vanish, unless the user allows it.
fn allow_losses(pin: Pin, old: &Lock, new: &Lock, waivers: AllowFlags, reporter: Reporter) -> Result<()> {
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
        .because(format!("the new lock does not serve {}, so nothing was changed", comma_list(lost)))
        .hint("wait for the missing builds; --drop-missing does without those targets"))
}
