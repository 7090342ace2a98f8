//! Copies a tool from the built-in catalog, comments included.

use super::{Adding, Addition, exact};
use crate::{
    lock::Lock,
    maintain::{
        edit::{ArtifactEdit, Repin, repinned, text_of, without_keys},
        update::moved,
    },
    manifest::{self, Artifact, Origin},
    model::{Code, Result, SourceKind, ToolName},
    ops::{Status, ToolReport},
};

/// Needs no network, unless `version` is not the catalog's.
pub fn copy_from_catalog(adding: &Adding, name: &ToolName, version: Option<&str>) -> Result<Addition> {
    let catalog = manifest::catalog()?;
    let pin = catalog.pin(name).map_err(|error| {
        let known = error.hint.clone().unwrap_or_default();
        error.hint(format!(
            "{known}\n      other tools are added as github:OWNER/REPO, npm:PACKAGE, pypi:NAME or with --url"
        ))
    })?;
    let kind = adding.context.target_filter.source;
    let targets = adding.chosen_targets(pin.targets(kind).into_iter().collect())?;
    if targets.is_empty() && !pin.tool.artifacts.is_empty() {
        return Err(Code::NoArtifact.because("--source rules out all of its artifacts").hint("leave --source out"));
    }
    let is_wanted =
        |artifact: &Artifact| targets.contains(&artifact.target) && kind.is_none_or(|kind| kind == artifact.kind());
    let fates = pin
        .tool
        .artifacts
        .iter()
        .map(|it| if is_wanted(it.get_ref()) { ArtifactEdit::Keep } else { ArtifactEdit::Drop });
    let narrowing = Repin::new(&pin.tool.version, fates.collect());

    let parse = |text| manifest::parse(Origin::Catalog, text);
    let narrowed = parse(repinned(pin, &narrowing)?)?;
    // Whoever adds a tool wants it installed. A runtime is there to serve others, and must not shadow the user's own.
    let unwanted: &[_] = if ["node", "python"].contains(&name.as_str()) { &[] } else { &["optional"] };
    let mut copy = parse(without_keys(narrowed.pin(name)?, unwanted)?)?;
    let mut report = ToolReport::of_pin(pin, Status::Added);
    let mut lock = pin.lock().map(|lock| lock?.to_text()).transpose()?;
    if let Some(version) = version.map(exact).transpose()?.filter(|version| *version != pin.tool.version) {
        let pin = copy.pin(name)?;
        let outcome = moved(adding.context, pin, &version, &Default::default(), adding.terms(), adding.reporter);
        let has_both =
            pin.artifacts(Some(SourceKind::Url)).next().and(pin.artifacts(Some(SourceKind::Npm)).next()).is_some();
        let (repin, new_lock, found) = outcome.map_err(|error| match error.code {
            Code::NoArtifact => error.hint(format!(
                "to do without them, run `hatpin add {name}` and then `hatpin update {name}@{version} --drop-missing`"
            )),
            Code::Unreachable if has_both => {
                error.hint("use --mirror, or take one kind of source with --source npm or --source url")
            }
            Code::NoRelease => error.hint("check the version"),
            _ => error,
        })?;
        (copy, lock) = (parse(repinned(pin, &repin)?)?, new_lock);
        report = ToolReport { status: Status::Added, ..found };
        report.detail.iter_mut().for_each(|pinned| pinned.previous_version = None);
    }
    if let Some(text) = lock.as_mut().filter(|_| adding.manifest.format() == 1) {
        *text = Lock::parse("the built-in lock", text)?.for_format(1).to_text()?;
    }
    Ok(Addition { tables: text_of(copy.pin(name)?)?, lock, report })
}
