//! Proposals for an entry of `mise.lock`.

use super::{
    catalog_settings,
    mise_lock::{MiseFile, MiseSource, MiseTool},
    request::AddRequest,
    sources,
    spec::{Spec, ToolOrigin, exact_version},
    urls::TemplatedUrl,
};
use crate::{
    maintain::{
        edit::{PinDraft, require_absent},
        pipeline::Proposal,
        upstream::{Upstream, declared_upstream, package_of},
    },
    manifest::Pin,
    model::{Code, Error, Result, Source, Target, ToolName, comma_list},
};

pub fn propose(request: &AddRequest, tool: &MiseTool) -> Result<Vec<Proposal<'static>>> {
    require_absent(request.context.manifest, request.name)?;
    let origin = match &tool.source {
        Ok(MiseSource::Files { files, skipped }) => return Ok(vec![propose_files(request, tool, files, skipped)?]),
        Ok(MiseSource::Npm(package)) => package.parse().map(ToolOrigin::Npm),
        Ok(MiseSource::Pypi(project)) => project.parse().map(ToolOrigin::Pypi),
        Err(reason) => Err(reason.clone()),
    };
    let origin = origin.map_err(|reason| {
        Code::NoArtifact
            .because(format!("not carried over: {reason}"))
            .hint("`hatpin add` can take it from a release, npm, PyPI or a URL")
    })?;
    sources::propose(request, &Spec { origin, version: Some(tool.version.clone()) })
}

fn propose_files(
    request: &AddRequest,
    tool: &MiseTool,
    files: &[MiseFile],
    skipped: &[String],
) -> Result<Proposal<'static>> {
    let reporter = request.context.reporter;
    let version = exact_version(&tool.version)?;
    for reason in skipped {
        reporter.warn(format!("left out {reason}"));
    }
    let unreviewed: Vec<_> = files.iter().filter(|file| file.checksums.is_empty()).map(|file| file.platform).collect();
    if !unreviewed.is_empty() {
        reporter.warn(format!("the lock has no checksum for {}, so nobody has reviewed those", comma_list(unreviewed)));
    }

    let mut candidates = Vec::new();
    for file in files {
        let mut candidate = TemplatedUrl::new(file.url.as_str(), &version)?.into_candidate(Target::Only(file.platform));
        candidate.stated_digests = file.checksums.clone();
        // mise also lists a file for machines that only emulate it, or cannot run it at all.
        candidate.is_guess = true;
        candidates.push(candidate);
    }
    let mut proposal = request.propose_builds(PinDraft::new(request.name, &version), version, candidates, None)?;
    catalog_settings::copy_settings(request.context, &mut proposal)?;
    Ok(proposal)
}

/// A pin that only shares its name and version with the entry must not pass for it.
pub fn require_same_tool(pin: Pin, tool: &MiseTool) -> Result<()> {
    let sources: Vec<_> = pin.artifacts(None).filter_map(|artifact| artifact.source(&pin.tool.version).ok()).collect();
    let mut packages: Vec<_> = package_of(pin).into_iter().chain(declared_upstream(pin)?).collect();
    packages.extend(sources.iter().filter_map(Upstream::of_registry_source));
    let has_package = |wanted: String| {
        let wanted = wanted.parse::<Upstream>().map(|upstream| upstream.to_string());
        packages.iter().any(|package| Ok(package.to_string()) == wanted)
    };

    let is_same = match &tool.source {
        Ok(MiseSource::Files { files, .. }) => {
            files.iter().any(|file| sources.contains(&Source::Url(file.url.clone())))
        }
        Ok(MiseSource::Npm(package)) => has_package(format!("npm:{package}")),
        Ok(MiseSource::Pypi(project)) => has_package(format!("pypi:{}", project.split('[').next().unwrap_or_default())),
        // The user has pinned by hand what could not be carried over.
        Err(_) => true,
    };
    if is_same {
        return Ok(());
    }
    Err(Code::Usage
        .because(format!("not carried over: the manifest's `{}` comes from another source than {tool}", pin.name))
        .hint(format!("if the two differ, add it with `hatpin add --name`, or run `hatpin remove {}` first", pin.name)))
}

/// `import` has no `--bin`, so the advice names the `add` that has.
pub fn advise(name: &ToolName, tool: &MiseTool, error: Error) -> Error {
    let has_files = matches!(tool.source, Ok(MiseSource::Files { .. }));
    if !has_files || !matches!(error.code, Code::Ambiguous | Code::NotInArchive) {
        return error;
    }
    error.hint(format!("choose its commands: hatpin add {name}@{} --url URL --sha256 DIGEST --bin FILE", tool.version))
}
