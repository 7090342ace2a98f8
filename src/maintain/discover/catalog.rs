//! Copies a tool, or only its settings, from the built-in catalog.

use std::collections::BTreeSet;

use super::{
    existing::{self, MissingSources},
    request::Request,
};
use crate::{
    lock::Lock,
    maintain::{
        context::ToolContext,
        edit::PinDraft,
        pipeline::{Content, Proposal},
        upstream::{Upstream, package_of},
    },
    manifest::{self, Manifest, Pin},
    model::{Code, Error, Result, Source, SourceKind, ToolName, Version, closest_match},
};

/// A tool of the catalog, narrowed to the artifacts that the project needs.
pub struct CatalogCopy<'c> {
    pub original: Pin<'c>,
    pub draft: PinDraft,
}

/// A runtime is pinned to serve other tools, and must not hide the user's own.
pub fn is_private_runtime(tool: &ToolName) -> bool {
    ["node", "python"].contains(&tool.as_str())
}

impl<'c> CatalogCopy<'c> {
    pub fn new(request: &Request, catalog: &'c Manifest) -> Result<Self> {
        let original = catalog.find(request.name).ok_or_else(|| not_in_catalog(request.name, catalog))?;
        let kind = request.context.run.target_filter.source;
        let targets = request.choose_targets(original.targets(kind).into_iter().collect())?;
        if targets.is_empty() && !original.tool.artifacts.is_empty() {
            return Err(Code::NoArtifact.because("--source rules out all of its artifacts").hint("leave --source out"));
        }

        let mut draft = PinDraft::of_pin(original)?;
        let all_artifacts = std::mem::take(&mut draft.artifacts);
        for (artifact, artifact_draft) in original.artifacts(None).zip(all_artifacts) {
            if targets.contains(&artifact.target) && kind.is_none_or(|kind| kind == artifact.kind()) {
                draft.artifacts.push(artifact_draft);
            }
        }
        // Whoever adds a tool wants it installed.
        if !is_private_runtime(request.name) {
            draft.keys.remove("optional");
        }
        Ok(Self { original, draft })
    }

    /// The catalog's lock, in the format of the manifest that is to hold the copy.
    pub fn lock_text(&self, context: &ToolContext) -> Result<Option<String>> {
        let Some(lock) = self.original.lock() else {
            return Ok(None);
        };
        let copy = Lock::parse("the built-in lock", &lock?.to_text()?)?;
        Ok(Some(copy.for_format(context.manifest.format()).to_text()?))
    }

    /// A proposal for the copy at another version than the catalog's.
    pub fn propose_at(self, context: &ToolContext, version: &Version) -> Result<Proposal<'c>> {
        existing::propose(context, self.original, self.draft, version, MissingSources::DropAlternatives)
    }
}

/// The name may belong to unrelated packages in different registries, so hatpin does not guess which is meant.
fn not_in_catalog(name: &ToolName, catalog: &Manifest) -> Error {
    let mut hint = format!(
        "say where it comes from:\n  \
         hatpin add pypi:{name}\n  \
         hatpin add npm:{name}\n  \
         hatpin add github:OWNER/{name}\n  \
         hatpin add {name}@VERSION --url URL\n"
    );
    match closest_match(name.as_str(), catalog.pins().map(|pin| pin.name.as_str())) {
        Some(likely) => hint += &format!("or did you mean the catalog's `{likely}`?"),
        None => hint += "`hatpin list --catalog` shows the catalog",
    }
    Code::UnknownTool.because(format!("`{name}` is not in the built-in catalog")).hint(hint)
}

/// Replaces advice that is meant for `update`, whose flags `add` lacks.
pub fn advise_on_catalog_version(original: Pin, version: &Version, error: Error) -> Error {
    let name = original.name;
    let has_kind = |kind| original.artifacts(Some(kind)).next().is_some();
    match error.code {
        Code::NoArtifact => error.hint(format!(
            "to do without them, run `hatpin add {name}` and then `hatpin update {name}@{version} --drop-missing`"
        )),
        Code::Unreachable if has_kind(SourceKind::Url) && has_kind(SourceKind::Npm) => {
            let hint = error.hint.as_deref().unwrap_or_default().replace(" --drop-missing", "");
            error.hint(hint)
        }
        Code::NoRelease => error.hint("check the version"),
        _ => error,
    }
}

/// If the catalog has the same package, a new pin gets its package URL, and the variables that keep an agent from
/// updating itself.
pub fn copy_settings(context: &ToolContext, proposal: &mut Proposal) -> Result<()> {
    let origins = origins_of_proposal(context, proposal)?;
    let catalog = manifest::catalog()?;
    for pin in catalog.pins() {
        if !origins.is_disjoint(&origins_of_pin(context, pin)) {
            proposal.draft.add_variables(&PinDraft::of_pin(pin)?.variables());
            copy_purl(context, pin, &mut proposal.draft)?;
        }
    }
    Ok(())
}

/// Gives a pin from before the `purl` key the name under which advisories know it, if that can be told.
pub fn fill_in_purl(context: &ToolContext, previous: Pin, draft: &mut PinDraft) -> Result<()> {
    let origins = origins_of_pin(context, previous);
    let catalog = manifest::catalog()?;
    for pin in catalog.pins() {
        if !origins.is_disjoint(&origins_of_pin(context, pin)) {
            copy_purl(context, pin, draft)?;
        }
    }
    Ok(())
}

fn copy_purl(context: &ToolContext, from: Pin, draft: &mut PinDraft) -> Result<()> {
    if !context.is_format_1()
        && let Some(purl) = PinDraft::of_pin(from)?.keys.remove("purl")
    {
        draft.set_if_absent("purl", purl);
    }
    Ok(())
}

/// The packages and repositories that a pin comes from, as `npm:PACKAGE`, `pypi:NAME` or `github:OWNER/REPO`.
fn origins_of_pin(context: &ToolContext, pin: Pin) -> BTreeSet<String> {
    let sources = pin.artifacts(None).filter_map(|artifact| artifact.source(&pin.tool.version).ok());
    let mut origins: BTreeSet<_> = sources.filter_map(|source| origin_of(context, &source)).collect();
    origins.extend(package_of(pin).as_ref().map(Upstream::to_string));
    origins.extend(pin.tool.upstream.as_ref().map(|upstream| upstream.get_ref().clone()));
    origins
}

fn origins_of_proposal(context: &ToolContext, proposal: &Proposal) -> Result<BTreeSet<String>> {
    let Content::Builds { candidates, .. } = &proposal.content else {
        let parsed = proposal.draft.parse(context.manifest)?;
        return Ok(origins_of_pin(context, parsed.pin_in(context.manifest)?));
    };
    let mut origins: BTreeSet<_> = candidates.iter().filter_map(|build| origin_of(context, &build.source)).collect();
    origins.extend(proposal.draft.keys.get("upstream").and_then(|upstream| upstream.as_str()).map(str::to_owned));
    Ok(origins)
}

fn origin_of(context: &ToolContext, source: &Source) -> Option<String> {
    match source {
        Source::Npm { package, .. } => Some(format!("npm:{package}")),
        Source::Wheel(wheel) => Some(format!("pypi:{}", wheel.project())),
        Source::Url(url) => {
            let asset = context.upstreams.github_asset(url)?;
            Some(format!("github:{}/{}", asset.owner, asset.repo).to_lowercase())
        }
        Source::Sdist { .. } => None,
    }
}
