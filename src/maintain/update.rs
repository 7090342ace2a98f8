//! Moves pins to other versions. Each tool is saved whole, or not at all.

use std::collections::BTreeMap;

use super::{
    check::lint,
    context::{MaintainContext, ToolContext},
    discover::existing::{self, MissingSources},
    edit::{Editor, PinDraft},
    flags::{AllowFlags, PolicyFlags},
    helpers,
    hints::with_advice,
    newest, pipeline,
    report::{EditOutcome, PinDetails},
    review::review,
};
use crate::{
    manifest::Pin,
    model::{Code, Error, Event, Result, ToolName, Version},
    ops::{Status, ToolReport},
    sys::interrupt,
};

pub struct UpdateOptions {
    /// The tools to update. If this is empty, all of them are.
    pub wanted: Vec<WantedUpdate>,
    pub policy: PolicyFlags,
    pub allow: AllowFlags,
    /// Whether to gather what a reviewer needs to know, which costs more requests.
    pub review: bool,
}

/// `TOOL` or `TOOL@VERSION`.
#[derive(Clone)]
pub struct WantedUpdate {
    pub tool: ToolName,
    pub version: Option<Version>,
}

pub fn update(context: &MaintainContext, mut editor: Editor, options: &UpdateOptions) -> Result<EditOutcome> {
    let mut wanted_by_name = BTreeMap::new();
    for wanted in &options.wanted {
        if wanted_by_name.insert(wanted.tool.clone(), wanted).is_some() {
            return Err(Code::Usage.because(format!("`{}` is named twice", wanted.tool)).hint("name each tool once"));
        }
    }
    let names: Vec<_> = wanted_by_name.keys().cloned().collect();

    let before = editor.manifest();
    let mut pins = before.select_own(&names)?;
    // Runtimes and package managers go first, so that the other tools use their new pins.
    pins.sort_by_key(|pin| !helpers::is_helper(pin.name));

    let mut reports = Vec::new();
    for pin in pins {
        let manifest = editor.manifest();
        let reporter = context.reporter.about(pin.name.as_str());
        let mut tool_context = context.for_tool(&manifest, options.policy.policy(&manifest, pin.name), reporter);
        tool_context.allow = options.allow;

        let outcome = match choose_version(&tool_context, pin, wanted_by_name.get(pin.name).copied()) {
            Ok(Choice::Pin(version)) => move_pin(&tool_context, &mut editor, pin, &version, options.review),
            Ok(Choice::Leave(status)) => Ok(ToolReport::of_pin(pin, status)),
            Err(error) => Err(error),
        };
        reports.push(outcome.unwrap_or_else(|error| ToolReport::failed(pin, error)));
        reporter.send(Event::Done);
        if interrupt::check().is_err() {
            break;
        }
    }
    Ok(lint::save_and_lint(editor, Some(&before), reports, context.reporter))
}

/// What to do about one tool.
enum Choice {
    /// Pin this version, which may be the one that is pinned already.
    Pin(Version),
    Leave(Status),
}

/// `wanted` is what the user said about this tool.
fn choose_version(context: &ToolContext, pin: Pin, wanted: Option<&WantedUpdate>) -> Result<Choice> {
    if let Some(wanted) = wanted {
        if let Some(version) = &wanted.version {
            return Ok(Choice::Pin(version.clone()));
        }
        if context.allow.refresh || context.allow.dependencies {
            return Ok(Choice::Pin(pin.tool.version.clone()));
        }
    }

    let comparison = newest::compare(context, pin, wanted.is_some())?;
    if let Some(held_back) = &comparison.held_back {
        context.reporter.warn(held_back.to_string());
    }
    if let Some(withdrawal) = &comparison.withdrawal {
        if comparison.is_behind {
            context.reporter.warn(withdrawal.to_string());
        } else {
            // Going back is a decision for the user, so it is only advised.
            let advice = newest::advice_for_withdrawn(pin.name, comparison.replacement());
            context.reporter.warn(format!("{withdrawal}; {advice}"));
        }
    }

    if comparison.is_behind
        && let Some(best) = comparison.best
    {
        return Ok(Choice::Pin(best.version));
    }
    // A lock that is missing or stale is made again, even without a new release.
    if matches!(pin.lock(), Some(Err(_))) {
        return Ok(Choice::Pin(pin.tool.version.clone()));
    }
    Ok(Choice::Leave(if comparison.withdrawal.is_some() { Status::Outdated } else { Status::Current }))
}

fn move_pin(
    context: &ToolContext,
    editor: &mut Editor,
    pin: Pin,
    version: &Version,
    wants_review: bool,
) -> Result<ToolReport<PinDetails>> {
    let old_draft = PinDraft::of_pin(pin)?;
    let probed = existing::propose(context, pin, old_draft.clone(), version, MissingSources::Refuse)
        .and_then(|proposal| pipeline::run(context, proposal))
        .map_err(|error| advise_on_new_packaging(pin, version, error))?;
    let mut outcome = probed.into_outcome();

    let lock = outcome.lock_text()?;
    let has_new_lock = match (&lock, pin.lock()) {
        (Some(new), Some(Ok(old))) => *new != old.to_text()?,
        (new, _) => new.is_some(),
    };
    let has_new_pin = editor.update(pin, outcome.draft.clone(), lock)?;
    if !has_new_pin && !has_new_lock {
        return Ok(outcome.into_report(Status::Current));
    }

    if wants_review {
        outcome.details.review = Some(review(context, pin, &old_draft, &outcome));
    }
    Ok(outcome.into_report(Status::Updated))
}

fn advise_on_new_packaging(pin: Pin, version: &Version, error: Error) -> Error {
    let may_be_repackaged = matches!(error.code, Code::NoRelease | Code::NotInArchive | Code::ProbeFailed);
    if *version == pin.tool.version || !may_be_repackaged {
        return error;
    }
    let tool = pin.name;
    with_advice(error, &format!("if {version} is packaged in another way, run `hatpin remove {tool}` and add it again"))
}
