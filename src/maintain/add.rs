//! Puts new tools in the manifest.

use super::{
    check::lint,
    context::{MaintainContext, ToolContext},
    discover::{self, AddOptions, AddRequest, PinCopy, Spec},
    edit::{Editor, require_absent},
    helpers,
    pipeline::{self, Probed, Proposal},
    report::{EditOutcome, PinDetails},
};
use crate::{
    manifest::{self, Origin},
    model::{Code, Event, Result, ToolName},
    ops::{Status, ToolReport},
    sys::interrupt,
};

pub fn add(context: &MaintainContext, mut editor: Editor, specs: &[Spec], options: &AddOptions) -> Result<EditOutcome> {
    options.validate(specs)?;
    let mut wanted = Vec::new();
    for spec in specs {
        wanted.push((options.name_for(spec)?, spec));
    }
    wanted.sort_by_key(|(name, _)| !helpers::is_helper(name));

    let mut reports = Vec::new();
    for (name, spec) in &wanted {
        let manifest = editor.manifest();
        let reporter = context.reporter.about(name.as_str());
        let mut tool_context = context.for_tool(&manifest, options.policy.policy(&manifest, name), reporter);
        tool_context.allow.no_probe = options.no_probe;

        let request = AddRequest::new(&tool_context, options, name);
        let outcome = if spec.is_copied(options) {
            add_copy(&request, &mut editor, spec)
        } else {
            discover::propose(&request, spec)
                .and_then(|proposals| add_first_usable(&tool_context, &mut editor, proposals))
        };
        if outcome.is_ok()
            && let Some(other) = manifest.find_with_included(name)
        {
            reporter.note(format!("here, this pin replaces the one in {}", other.manifest.origin));
        }
        reports.push(outcome.unwrap_or_else(|error| ToolReport::new(name, None, Status::Failed).with_error(error)));
        reporter.send(Event::Done);
        if interrupt::check().is_err() {
            break;
        }
    }
    Ok(lint::save_and_lint(editor, None, reports, context.reporter))
}

/// Pins the first proposal. The next one is tried only if the builds of the one before hold no program.
pub(super) fn add_first_usable(
    context: &ToolContext,
    editor: &mut Editor,
    proposals: Vec<Proposal>,
) -> Result<ToolReport<PinDetails>> {
    let mut last_error = Code::NoArtifact.because("there is nothing to pin");
    for proposal in proposals {
        require_absent(context.manifest, &proposal.draft.name)?;
        match pipeline::run(context, proposal) {
            Ok(probed) => return save(editor, probed, None),
            Err(error) if error.code == Code::NotInArchive => last_error = error,
            Err(error) => return Err(error),
        }
    }
    Err(last_error)
}

/// At the original's own version this needs no network, since those digests have been checked already.
fn add_copy(request: &AddRequest, editor: &mut Editor, spec: &Spec) -> Result<ToolReport<PinDetails>> {
    let context = request.context;
    require_absent(context.manifest, request.name)?;
    let catalog = manifest::catalog()?;
    let copy = PinCopy::new(request, context.manifest, &catalog)?;
    let original = copy.original;
    // The catalog's comments are worth keeping. Those of the project's other manifest are about that one.
    let from_catalog = (original.manifest.origin == Origin::Catalog).then_some(original);

    let report = match spec.exact_version()? {
        Some(version) if version != original.tool.version => {
            let probed = copy.propose_at(context, &version).and_then(|proposal| pipeline::run(context, proposal));
            let probed = probed.map_err(|error| discover::advise_on_copied_version(original, &version, error))?;
            save(editor, probed, from_catalog)?
        }
        _ => {
            context.refuse_if_denied(request.name, &original.tool.version)?;
            if spec.exact_version()?.is_none() && from_catalog.is_some() {
                let name = request.name;
                context.reporter.note(format!(
                    "this is the catalog's version; `hatpin outdated {name}` shows if there is a newer one"
                ));
            }
            let lock = copy.lock_text(context)?;
            editor.add(copy.draft, from_catalog, lock)?;
            ToolReport::of_pin(original, Status::Added)
        }
    };
    if discover::is_private_runtime(request.name) {
        context.reporter.note(private_runtime_note(request.name));
    }
    Ok(report)
}

fn private_runtime_note(runtime: &ToolName) -> String {
    format!(
        "this pin is a private runtime for other tools, so it stays off PATH; \
         remove its `optional = true` to make `{runtime}` itself a command"
    )
}

fn save(editor: &mut Editor, probed: Probed, original: Option<manifest::Pin>) -> Result<ToolReport<PinDetails>> {
    let mut outcome = probed.into_outcome();
    outcome.details.previous_version = None;
    let lock = outcome.lock_text()?;
    editor.add(outcome.draft.clone(), original, lock)?;
    Ok(outcome.into_report(Status::Added))
}
