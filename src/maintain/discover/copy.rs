//! Copies a pin from another of the project's manifests, or else from the built-in catalog.

use super::{
    existing::{self, MissingSources},
    request::AddRequest,
};
use crate::{
    lock::Lock,
    maintain::{context::ToolContext, edit::PinDraft, pipeline::Proposal},
    manifest::{Manifest, Pin},
    model::{Code, Error, Result, SourceKind, ToolName, Version, closest_match},
};

/// A pin from another manifest, narrowed to the artifacts that this one needs.
pub struct PinCopy<'c> {
    pub original: Pin<'c>,
    pub draft: PinDraft,
}

/// A runtime is pinned to serve other tools, and must not hide the user's own.
pub fn is_private_runtime(tool: &ToolName) -> bool {
    ["node", "python"].contains(&tool.as_str())
}

impl<'c> PinCopy<'c> {
    pub fn new(request: &AddRequest, manifest: &'c Manifest, catalog: &'c Manifest) -> Result<Self> {
        let Some(original) = manifest.find_elsewhere(request.name).or_else(|| catalog.find(request.name)) else {
            return Err(not_in_catalog(request.name, catalog));
        };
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

    /// The original's lock, in the format of the manifest that is to hold the copy.
    pub fn lock_text(&self, context: &ToolContext) -> Result<Option<String>> {
        let Some(lock) = self.original.lock() else {
            return Ok(None);
        };
        let copy = Lock::parse("the copied lock", &lock?.to_text()?)?;
        Ok(Some(copy.for_format(context.manifest.format()).to_text()?))
    }

    /// A proposal for the copy at another version than the original's.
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
pub fn advise_on_copied_version(original: Pin, version: &Version, error: Error) -> Error {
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
