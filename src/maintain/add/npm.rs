//! A draft from the per-platform packages that an npm wrapper depends on. Without any, it is a Node tool.

use super::{
    Adding, Found,
    draft::{Candidate, Draft},
    exact,
    locked::PackageDraft,
};
use crate::{
    maintain::{
        edit::Address,
        upstream::{
            Pattern, assets,
            npm::{NpmListing, NpmVersion, OptionalDependency},
            templated,
        },
    },
    model::{Code, PackageName, Result, Source, Target, ToolName, Version},
    registry::npm::MetadataForm,
};

pub fn look_on_npm(adding: &Adding, name: &ToolName, package: &PackageName, wanted: Option<&str>) -> Result<Found> {
    adding.reporter.step(format!("asking npm:{package}"));
    let listing: NpmListing = adding.context.upstreams.npm.metadata(package, MetadataForm::Full, adding.reporter)?;
    let version = match wanted {
        Some(wanted) => listing.tagged(wanted).map_or_else(|| exact(wanted), Ok)?,
        None => {
            let releases = listing.releases(&Pattern::default(), None)?;
            adding.policy.require(&releases, format!("npm:{package}"))?.version.clone()
        }
    };
    let wrapper = listing
        .package(&version)
        .ok_or_else(|| Code::NoRelease.because(format!("npm has no {package}@{version}")).hint("check the version"))?;
    if let Some(reason) = wrapper.deprecation() {
        adding.reporter.warn(format!("{package}@{version} is deprecated: {reason}"));
    }
    // The wrapper of `opencode-ai` knows that the command is `opencode`.
    let command = match wrapper.commands()[..] {
        [command] if adding.options.name.is_none() => command.parse().ok(),
        _ => None,
    };
    let described = PackageDraft::of_npm(name, package, version.clone(), wrapper);
    // One program cannot stand in for several scripts, as `pnpm` cannot for `pnpx`.
    let needs_wrapper =
        (wrapper.has_several_scripts() && adding.options.commands.is_empty()) || !adding.options.with.is_empty();
    let candidates = if needs_wrapper { Vec::new() } else { builds(package, wrapper, &version)? };
    if candidates.is_empty() {
        return Ok(Found::Package(described));
    }
    let keys = wrapper.about().chain([("upstream", format!("npm:{package}"))]).collect();
    let name = command.unwrap_or_else(|| name.clone());
    let draft = Draft { name, version, keys, checksums: None, candidates, commands: Vec::new() };
    let has_script = wrapper.has_lone_script() || !wrapper.commands().is_empty();
    Ok(if has_script { Found::Either(draft, described) } else { Found::Builds(draft) })
}

fn builds(package: &PackageName, wrapper: &NpmVersion, version: &Version) -> Result<Vec<Candidate>> {
    let mut dependencies = wrapper.optional_dependencies();
    // One with a version of its own is a library that the tool uses, and no build of the tool.
    dependencies.retain(|it| assets::names_a_system(&it.alias) && it.version.as_str().starts_with(version.as_str()));
    let candidate = |package: &PackageName, own: &Version, platform, is_guess| {
        let template = format!("{package}@{}", templated(own.as_str(), version));
        let address = Address { template, source: Source::Npm { package: package.clone(), version: own.clone() } };
        Candidate { target: Target::Only(platform), address, is_guess }
    };
    if dependencies.is_empty() {
        let own = assets::platform_in(package.as_str(), version);
        return Ok(Vec::from_iter(own.map(|platform| candidate(package, version, platform, false))));
    }
    let aliases: Vec<_> = dependencies.iter().map(|dependency| dependency.alias.as_str()).collect();
    let picks = assets::choose(&aliases, package.as_str(), version)
        .map_err(|error| error.hint("add one of these packages by its own name"))?;
    let of_pick = |pick: assets::Pick| {
        let OptionalDependency { package, version: own, .. } = dependencies.iter().find(|it| it.alias == pick.file)?;
        Some(candidate(package, own, pick.platform, pick.is_guess))
    };
    Ok(picks.into_iter().filter_map(of_pick).collect())
}
