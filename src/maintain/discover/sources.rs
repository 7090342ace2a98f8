//! Sends a request for a new tool to the place that it names.

use super::{
    acp, catalog_settings, github, npm, package_url, pypi,
    request::AddRequest,
    spec::{Spec, ToolOrigin},
    urls,
};
use crate::{maintain::pipeline::Proposal, model::Result};

/// Returns the ways to pin the tool, the preferred one first. There is at least one.
pub fn propose(request: &AddRequest, spec: &Spec) -> Result<Vec<Proposal<'static>>> {
    let wanted = spec.wanted();
    let has_urls = !request.options.urls.is_empty();
    let mut proposals = match &spec.origin {
        ToolOrigin::Named(_) => vec![urls::propose(request, wanted)?],
        ToolOrigin::Github(repo) => vec![github::propose(request, repo, wanted)?],
        ToolOrigin::Npm(package) if has_urls => vec![package_url::propose_tarball(request, package, wanted)?],
        ToolOrigin::Npm(package) => npm::propose(request, package, wanted)?,
        ToolOrigin::Pypi(project) if has_urls => vec![package_url::propose_wheel(request, project, wanted)?],
        ToolOrigin::Pypi(project) => vec![pypi::propose(request, project, wanted)?],
        ToolOrigin::Acp(id) => acp::propose(request, id, wanted)?,
    };
    for proposal in &mut proposals {
        request.options.write_policy(&mut proposal.draft);
        catalog_settings::copy_settings(request.context, proposal)?;
    }
    Ok(proposals)
}
