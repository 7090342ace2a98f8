//! Gives a pin the settings that the catalog has for the same package, whatever the pin is called.

use std::collections::BTreeSet;

use crate::{
    maintain::{
        context::ToolContext,
        edit::PinDraft,
        pipeline::{Content, Proposal},
        upstream::{Upstream, package_of},
    },
    manifest::{self, Pin},
    model::{Result, Source},
};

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
