//! Proposals for an agent of the ACP registry. It is pinned like any other build or package, with its arguments.

use super::{npm, options::AddOptions, pypi, request::AddRequest, spec::PypiSpec};
use crate::{
    maintain::{
        edit::{PinDraft, require_absent},
        pipeline::{Candidate, CandidateLayout, Proposal, WantedCommand},
        upstream::{
            Upstream,
            acp::{AcpBuild, AcpLaunch, Agent, unusable},
        },
    },
    model::{Code, PackageName, Result, SourceKind, Version},
};

pub fn propose(request: &AddRequest, id: &str, wanted: Option<&str>) -> Result<Vec<Proposal<'static>>> {
    let context = request.context;
    require_absent(context.manifest, request.name)?;
    let upstream = Upstream::Acp(id.to_owned());
    let version = request.version_from(&upstream, wanted)?;
    let agent = context.upstreams.acp.agent(id, context.reporter)?;

    // The tool keeps the registry's name, whatever its package calls the command.
    let options = AddOptions { name: Some(request.name.clone()), ..request.options.clone() };
    let request = &AddRequest { options: &options, main_command_only: true, ..*request };
    let (mut proposals, launch) = propose_distribution(request, &agent, version)?;

    if context.is_format_1() {
        context.reporter.warn(
            "left out `acp`, `env` and the registry as `upstream`, which format 1 lacks; `format = 2` turns them on",
        );
    }
    for Proposal { draft, .. } in &mut proposals {
        for (key, text) in agent.about() {
            draft.set_if_absent(key, text);
        }
        if !context.is_format_1() {
            draft.set("upstream", upstream.to_string());
            draft.set("acp", launch.args.clone());
            draft.add_variables(&launch.env);
        }
    }
    Ok(proposals)
}

/// Takes the agent's native builds, or else its package. Also returns how that is started.
fn propose_distribution(
    request: &AddRequest,
    agent: &Agent,
    version: Version,
) -> Result<(Vec<Proposal<'static>>, AcpLaunch)> {
    let builds = agent.builds()?;
    let allows_urls = request.context.run.target_filter.source.is_none_or(|kind| kind == SourceKind::Url);
    if let Some(first) = builds.first()
        && allows_urls
    {
        let launch = first.launch.clone();
        return Ok((vec![propose_builds(request, agent, version, builds, &launch)?], launch));
    }
    if let Some(npx) = &agent.distribution.npx {
        let package: PackageName = npx.name().parse().map_err(unusable)?;
        return Ok((npm::propose(request, &package, Some(version.as_str()))?, npx.launch.clone()));
    }
    if let Some(uvx) = &agent.distribution.uvx {
        let project: PypiSpec = uvx.name().parse().map_err(unusable)?;
        return Ok((vec![pypi::propose(request, &project, Some(version.as_str()))?], uvx.launch.clone()));
    }
    Err(unusable("it has no npx or uvx package, and no binary that --source allows for a known target"))
}

fn propose_builds(
    request: &AddRequest,
    agent: &Agent,
    version: Version,
    builds: Vec<AcpBuild>,
    tool_launch: &AcpLaunch,
) -> Result<Proposal<'static>> {
    let (context, name) = (request.context, request.name);
    if version != agent.version {
        return Err(Code::NoRelease
            .because(format!("the ACP registry lists only the newest version, which is {}", agent.version))
            .hint(format!(
                "add that one; `hatpin update {name}@{version}` then moves it, if its URLs hold the version"
            )));
    }

    let mut candidates = Vec::new();
    for AcpBuild { target, source, template, published_digest, command, launch } in builds {
        let mut candidate = Candidate::new(target, source, &template);
        candidate.stated_digests.extend(published_digest);
        candidate.layout = CandidateLayout::Search(vec![WantedCommand { command: name.into(), file: command }]);
        // Some entries give one machine's build to another that can emulate it.
        candidate.is_guess = true;

        if launch.args != tool_launch.args && !context.is_format_1() {
            candidate.draft.set("acp", launch.args);
        }
        if launch.env != tool_launch.env {
            context.reporter.warn(format!("the registry gives {target} other variables, but `env` is for all targets"));
        }
        candidates.push(candidate);
    }
    request.propose_builds(PinDraft::new(name, &version), version, candidates, None)
}
