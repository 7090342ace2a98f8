//! Brings a pin in line with what the ACP registry now says about its agent.

use std::collections::BTreeMap;

use toml::Table;

use crate::{
    maintain::{
        context::ToolContext,
        edit::{ArtifactDraft, PinDraft},
        upstream::{
            Upstream,
            acp::{AcpBuild, AcpLaunch, AcpPackage},
            declared_upstream, templated,
        },
    },
    manifest::{Artifact, Pin},
    model::{Code, PublishedDigest, Result, Source, Version},
};

/// The sources that the registry names, each with its digest if it states one.
pub type StatedDigests = BTreeMap<Source, Option<PublishedDigest>>;

/// The registry knows only an agent's newest version. Any other is left to the pin's own templates.
pub fn follow_registry(
    context: &ToolContext,
    pin: Pin,
    version: &Version,
    draft: &mut PinDraft,
) -> Result<StatedDigests> {
    let mut stated_digests = StatedDigests::new();
    let Some(Upstream::Acp(id)) = declared_upstream(pin)? else {
        return Ok(stated_digests);
    };
    let agent = context.upstreams.acp.agent(&id, context.reporter)?;
    if agent.release().version != *version {
        return Ok(stated_digests);
    }
    let package = if pin.tool.python.is_some() { &agent.distribution.uvx } else { &agent.distribution.npx };
    require_same_package(pin, package.as_ref())?;

    let before = draft.clone();
    let builds = agent.builds()?;
    let mut tool_launch: Option<&AcpLaunch> = None;
    for (artifact, artifact_draft) in pin.artifacts(None).zip(&mut draft.artifacts) {
        let Some(build) = build_for(artifact, &builds) else {
            continue;
        };
        follow_build(pin, artifact, build, version, artifact_draft)?;
        stated_digests.insert(build.source.clone(), build.published_digest.clone());

        // The first build's arguments are the tool's. Another artifact has its own only where they differ.
        if build.launch.args == tool_launch.get_or_insert(&build.launch).args {
            artifact_draft.keys.remove("acp");
        } else {
            artifact_draft.set("acp", build.launch.args.clone());
        }
    }

    if let Some(launch) = tool_launch.or(package.as_ref().map(|package| &package.launch))
        && !context.is_format_1()
    {
        draft.set("acp", launch.args.clone());
        draft.add_variables(&launch.env);
    }
    // A new argument or variable can change what an agent may do, so it is never taken silently.
    for change in draft.changes_to_review(&before) {
        if change.key != "url" && change.key != "bin" {
            context.reporter.warn(format!("the ACP registry changes how it starts: {change}"));
        }
    }
    Ok(stated_digests)
}

fn require_same_package(pin: Pin, listed: Option<&AcpPackage>) -> Result<()> {
    match (&pin.tool.package, listed.map(AcpPackage::name)) {
        (Some(pinned), Some(listed)) if pinned.as_str() != listed => Err(Code::NoRelease
            .because(format!("the ACP registry now names the package {listed}, not {pinned}"))
            .hint(format!("if you trust it, run `hatpin remove {}` and add it again", pin.name))),
        _ => Ok(()),
    }
}

fn build_for<'b>(artifact: &Artifact, builds: &'b [AcpBuild]) -> Option<&'b AcpBuild> {
    artifact.url.as_ref()?;
    let rank = |build: &&AcpBuild| build.target.rank_for(artifact.target);
    builds.iter().filter(|build| rank(build).is_some()).min_by_key(rank)
}

fn follow_build(
    pin: Pin,
    artifact: &Artifact,
    build: &AcpBuild,
    version: &Version,
    draft: &mut ArtifactDraft,
) -> Result<()> {
    if artifact.source(version)? != build.source {
        draft.set("url", build.template.as_str());
    }

    // Only a lone command is known to be the registry's. Without `bin`, the command is found wherever it is.
    let commands = artifact.layout(pin.tool, version)?.bin.unwrap_or_default();
    if let Some((command, path)) = commands.first_key_value()
        && commands.len() == 1
        && *path != build.command
        && path.as_str().strip_suffix(".exe") != Some(build.command.as_str())
    {
        let path = templated(build.command.as_str(), version);
        draft.set("bin", Table::from_iter([(command.to_string(), path.into())]));
    }
    Ok(())
}
