//! Proposals for an npm package: the native builds that it wraps, or the package itself as a Node tool.

use super::{package, request::AddRequest, spec::exact_version};
use crate::{
    maintain::{
        edit::PinDraft,
        pipeline::{Candidate, Proposal},
        upstream::{Pattern, Upstream, assets, npm::NpmVersion, templated},
    },
    model::{Code, PackageName, Platform, Result, Source, Target, ToolName, Version},
    registry::npm::MetadataForm,
};

/// `wanted` is a version or a dist-tag.
pub fn propose(request: &AddRequest, package: &PackageName, wanted: Option<&str>) -> Result<Vec<Proposal<'static>>> {
    let context = request.context;
    let upstream = Upstream::Npm(package.clone(), Pattern::default());
    let version = match wanted {
        Some(wanted) => {
            context.reporter.step(format!("asking {upstream}"));
            let listing = context.upstreams.npm_listing(package, MetadataForm::Full, context.reporter)?;
            listing.tagged(wanted).map_or_else(|| exact_version(wanted), Ok)?
        }
        None => request.version_from(&upstream, None)?,
    };
    let listing = context.upstreams.npm_listing(package, MetadataForm::Full, context.reporter)?;
    let Some(listed) = listing.package(&version) else {
        return Err(Code::NoRelease.because(format!("npm has no {package}@{version}")).hint("check the version"));
    };
    if let Some(reason) = listed.deprecation() {
        context.reporter.warn(format!("{package}@{version} is deprecated: {reason}"));
    }

    // One native program cannot stand in for several scripts, as `pnpm` cannot for `pnpx`.
    let has_several_scripts = listed.has_several_scripts() && request.options.commands.is_empty();
    let needs_node = has_several_scripts || !request.options.with.is_empty();
    let candidates = if needs_node { Vec::new() } else { native_builds(package, listed, &version)? };
    if candidates.is_empty() {
        return Ok(vec![package::propose_node_tool(request, package, &version, listed)?]);
    }

    let mut draft = PinDraft::new(&tool_name(request, listed), &version);
    for (key, text) in listed.about() {
        draft.set(key, text);
    }
    draft.set("upstream", upstream.to_string());
    // The artifacts name only the packages for each platform, and advisories are not about those.
    if !context.is_format_1() && assets::platform_in(package.as_str(), &version).is_none() {
        draft.set("purl", format!("pkg:npm/{package}@{}", Version::PLACEHOLDER));
    }
    let mut proposals = vec![request.propose_builds(draft, version.clone(), candidates, None)?];

    // The builds may turn out to hold only libraries, which the package's own script loads.
    if !listed.commands(package).is_empty() {
        proposals.push(package::propose_node_tool(request, package, &version, listed)?);
    }
    Ok(proposals)
}

/// A tool is named after its one command, so `opencode-ai` becomes `opencode`.
fn tool_name(request: &AddRequest, listed: &NpmVersion) -> ToolName {
    if request.options.name.is_none()
        && let [command] = listed.named_commands()[..]
        && let Ok(name) = command.parse()
    {
        return name;
    }
    request.name.clone()
}

/// The packages with a build for each platform that `listed` depends on, or the package itself if it is one of those.
fn native_builds(package: &PackageName, listed: &NpmVersion, version: &Version) -> Result<Vec<Candidate>> {
    let mut dependencies = listed.optional_dependencies();
    // One with a version of its own is a library that the tool uses, and not a build of the tool.
    dependencies.retain(|dependency| {
        assets::names_a_system(&dependency.alias) && dependency.version.as_str().starts_with(version.as_str())
    });
    if dependencies.is_empty() {
        let platform = assets::platform_in(package.as_str(), version);
        return Ok(platform.map(|platform| candidate(platform, package, version, version)).into_iter().collect());
    }

    let aliases: Vec<_> = dependencies.iter().map(|dependency| dependency.alias.as_str()).collect();
    let picks = assets::choose(&aliases, package.as_str(), version)
        .map_err(|error| error.hint("add one of these packages by its own name"))?;
    let mut candidates = Vec::new();
    for pick in picks {
        if let Some(dependency) = dependencies.iter().find(|dependency| dependency.alias == pick.file) {
            let mut candidate = candidate(pick.platform, &dependency.package, &dependency.version, version);
            candidate.is_guess = pick.is_guess;
            candidates.push(candidate);
        }
    }
    Ok(candidates)
}

fn candidate(platform: Platform, package: &PackageName, own_version: &Version, tool_version: &Version) -> Candidate {
    let template = format!("{package}@{}", templated(own_version.as_str(), tool_version));
    let source = Source::Npm { package: package.clone(), version: own_version.clone() };
    Candidate::new(Target::Only(platform), source, &template)
}
