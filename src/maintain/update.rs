//! Moves pins. Each tool is saved whole, or not at all.

use std::collections::BTreeMap;

use super::{
    AllowFlags, EditOutcome, PinDetails, PinSettings, PolicyFlags, advised,
    edit::{Change, Edit, Editor, Repin, repinned, text_of, with_values},
    facts::PackageMetadata,
    finish_checked,
    follow::{Followed, Stated, follow},
    named_or_all, newest,
    relock::relock,
    repin::repin,
    review::review,
    trial::{ScratchBuild, best_for_here},
    upstream::is_newer,
};
use crate::{
    lock::Lock,
    maintain::MaintainContext,
    manifest::{self, Pin},
    model::{Code, Event, Reporter, Result, ToolName, Version},
    ops::{Status, ToolReport},
    plan::Plan,
    sys::interrupt,
};

pub struct UpdateOptions {
    /// With none, every tool.
    pub wanted: Vec<(ToolName, Option<Version>)>,
    pub policy: PolicyFlags,
    pub waivers: AllowFlags,
    /// To ask what a reviewer would, which costs more requests.
    pub review: bool,
}

pub fn update(context: &MaintainContext, mut editor: Editor, options: &UpdateOptions) -> Result<EditOutcome> {
    let mut wanted = BTreeMap::new();
    if let Some((name, _)) = options.wanted.iter().find(|(name, version)| wanted.insert(name, version).is_some()) {
        return Err(Code::Usage.because(format!("`{name}` is named twice")).hint("name each tool once"));
    }
    // As it was when the command began.
    let manifest = manifest::parse(editor.manifest.origin.clone(), editor.manifest.text.clone())?;
    let mut reports = Vec::new();
    for pin in named_or_all(&manifest, &Vec::from_iter(wanted.keys().copied().cloned()))? {
        let reporter = context.reporter.about(pin.name.as_str());
        let version = match wanted.get(pin.name) {
            Some(Some(version)) => Ok(Some(version.clone())),
            Some(None) if options.waivers.refresh || options.waivers.dependencies => Ok(Some(pin.tool.version.clone())),
            named => newer_version(context, pin, named.is_some(), &options.policy, reporter),
        };
        let terms = PinSettings::new(&manifest, options.policy.policy(&manifest, Some(pin)).min_age, options.waivers);
        let moved =
            version.and_then(|version| move_pin(context, &mut editor, pin, version, terms, options.review, reporter));
        reports.push(moved.unwrap_or_else(|error| ToolReport::failed(pin, error)));
        reporter.send(Event::Done);
        if interrupt::check().is_err() {
            break;
        }
    }
    Ok(finish_checked(editor, Some(&manifest), reports, context.reporter))
}

fn move_pin(
    context: &MaintainContext,
    editor: &mut Editor,
    pin: Pin,
    version: Option<Version>,
    terms: PinSettings,
    wants_review: bool,
    reporter: Reporter,
) -> Result<ToolReport<PinDetails>> {
    // A lock that is missing or stale is made again, even with no new release.
    let Some(version) = version.or_else(|| pin.lock()?.is_err().then(|| pin.tool.version.clone())) else {
        return Ok(ToolReport::of_pin(pin, Status::Current));
    };
    let Followed { settings, stated, parts } = follow(context, pin, &version, terms, reporter)?;
    let followed = (!settings.is_empty()).then(|| with_values(pin, settings)).transpose()?;
    let start = followed.as_ref().map_or(Ok(pin), |manifest| manifest.pin(pin.name))?;
    let (repin, lock, mut report) = moved(context, start, &version, &stated, terms, reporter)?;
    let change = if followed.is_none() && pin.tool.parts.is_empty() {
        Change::Repin(repin, text_of(pin)?)
    } else {
        let whole = manifest::parse(pin.manifest.origin.clone(), repinned(start, &repin)?)?;
        let (old, new) = (text_of(pin)?, text_of(whole.pin(pin.name)?)?);
        report.probed |= probe_with_parts(context, terms, whole.pin(pin.name)?, reporter)?;
        if !new.lines().eq(old.lines()) {
            report.status = Status::Updated;
        }
        if !parts.is_empty() {
            report.detail.get_or_insert_default().artifacts.get_or_insert_default().extend(parts);
        }
        Change::Replace(new, old)
    };
    if let Some(pinned) = report.detail.as_mut().filter(|_| wants_review && report.status == Status::Updated) {
        let lock = lock.as_ref().map(|text| Lock::parse("the new lock", text)).transpose()?;
        let found = (pinned.artifacts.as_deref().unwrap_or_default(), lock.as_ref());
        pinned.review = Some(review(context, pin, &version, found, reporter)?);
    }
    editor.push(Edit { tool: pin.name.clone(), change, lock })?;
    Ok(report)
}

/// An artifact may not run without its parts, so it is probed only once they are all pinned.
fn probe_with_parts(context: &MaintainContext, terms: PinSettings, pin: Pin, reporter: Reporter) -> Result<bool> {
    let has_both = !pin.tool.artifacts.is_empty() && !pin.tool.parts.is_empty();
    let Some(target) = has_both.then(|| best_for_here(pin.targets(None))).flatten() else {
        return Ok(false);
    };
    let plan = Plan::new(pin, target, context.target_filter.source, None)?;
    let trial = ScratchBuild::build(context, terms, plan, true, reporter)?;
    trial.check(&trial.plan.probes)
}

/// The pin at `version`, with the text of any lock.
pub(super) fn moved(
    context: &MaintainContext,
    pin: Pin,
    version: &Version,
    stated: &Stated,
    terms: PinSettings,
    reporter: Reporter,
) -> Result<(Repin, Option<String>, ToolReport<PinDetails>)> {
    let is_move = *version != pin.tool.version;
    let is_settled = !is_move && !terms.waivers.refresh && pin.lock().is_none_or(|lock| lock.is_ok());
    let facts =
        if is_settled { PackageMetadata::default() } else { PackageMetadata::of_pin(context, pin, version, reporter)? };
    let outcome = match pin.lock() {
        Some(_) => relock(context, pin, version, &facts, terms, reporter)
            .map(|(repin, lock, report)| (repin, Some(lock), report)),
        None => repin(context, pin, version, stated, terms, reporter).map(|(repin, report)| (repin, None, report)),
    };
    let (mut repin, lock, report) = outcome.map_err(|error| match error.code {
        Code::NoRelease | Code::NotInArchive | Code::ProbeFailed if is_move => advised(
            error,
            &format!("if {version} is packaged in another way, run `hatpin remove {}` and add it again", pin.name),
        ),
        _ => error,
    })?;
    repin.keys.extend(facts.changed_keys(context, pin, version, reporter)?);
    Ok((repin, lock, report))
}

/// `None` when there is nothing to do.
fn newer_version(
    context: &MaintainContext,
    pin: Pin,
    is_named: bool,
    flags: &PolicyFlags,
    reporter: Reporter,
) -> Result<Option<Version>> {
    let (pinned, upstreams) = (&pin.tool.version, newest::upstreams_of(context, pin)?);
    if upstreams.is_empty() && !is_named {
        reporter.warn(format!("skipped: {}", newest::no_upstream(pin)));
        return Ok(None);
    }
    let policy = flags.policy(pin.manifest, Some(pin));
    let (upstream, releases) = newest::ask(&context.upstreams, &upstreams, pin, &policy, reporter)?;
    let best = policy.best_for(pinned, &releases, upstream)?;
    if let Some((held, why)) = policy.held_back(&releases).filter(|(held, _)| is_newer(&held.version, pinned)) {
        reporter.warn(format!("{} {why}", held.version));
    }
    Ok(match best {
        Some(best) if best.follows(pinned, &releases)? => Some(best.version.clone()),
        _ => None,
    })
}
