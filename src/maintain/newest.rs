//! Finds a pinned tool's upstream, and asks it for releases.

use super::upstream::{Pattern, Policy, Release, Upstream, Upstreams, github::Repo};
use crate::{
    http::{Http, github::ReleaseAsset},
    lock::Ecosystem,
    maintain::MaintainContext,
    manifest::{Age, Manifest, Pin},
    model::{Code, Error, Reporter, Result, Source, Version},
};

/// The command line's part of the policy, which goes before the manifest's.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct PolicyFlags {
    /// Stay within this semver range, such as ^1.50
    #[arg(long)]
    pub range: Option<semver::VersionReq>,
    /// Pass over releases younger than this, such as 3d or 12h
    #[arg(long, value_name = "AGE")]
    pub min_age: Option<Age>,
    /// Take prereleases too
    #[arg(long)]
    pub prerelease: bool,
}

impl PolicyFlags {
    pub fn policy(&self, manifest: &Manifest, pin: Option<Pin>) -> Policy {
        let tool = pin.map(|pin| pin.tool);
        let min_age = self.min_age.or(tool.and_then(|tool| tool.min_age)).or(manifest.document.min_age);
        Policy {
            range: self.range.clone().or_else(|| tool?.range.clone()),
            min_age: min_age.map(|age| age.0).unwrap_or_default(),
            prerelease: self.prerelease || tool.is_some_and(|tool| tool.prerelease),
        }
    }
}

pub fn declared_upstream(pin: Pin) -> Result<Option<Upstream>> {
    let parse = |text: &toml::Spanned<String>| {
        text.get_ref().parse().map_err(|why| pin.manifest.fault(text.span(), why).hint("correct it, or leave it out"))
    };
    pin.tool.upstream.as_ref().map(parse).transpose()
}

/// Where to ask, in order. Empty if nothing tells.
pub fn upstreams_of(context: &MaintainContext, pin: Pin) -> Result<Vec<Upstream>> {
    let allowed = pin.artifacts(context.target_filter.source);
    let own_url = |version: &Version| pin.tool.url.as_ref()?.get_ref().fill(version).ok().map(Source::Url);
    let implied: Vec<_> = allowed
        .filter_map(|artifact| implied_by(|version| artifact.source(version).ok(), context.acquirer.http))
        .chain(implied_by(own_url, context.acquirer.http))
        .collect();
    let on_github = implied.iter().find(|upstream| matches!(upstream, Upstream::Github(..)));
    let on_registry = implied.iter().find(|upstream| matches!(upstream, Upstream::Npm(..) | Upstream::Pypi(_)));
    Ok(match (declared_upstream(pin)?, on_github) {
        // The URLs know what the tags look like.
        (Some(Upstream::Github(repo, _)), Some(Upstream::Github(implied, tags))) => {
            vec![Upstream::Github(Repo { site: implied.site, ..repo }, tags.clone())]
        }
        (Some(declared), _) => vec![declared],
        (None, _) => on_github.into_iter().chain(on_registry).cloned().chain(package_of(pin)).collect(),
    })
}

/// A Python or Node tool's own package. One from a URL is not its namesake in a registry.
pub fn package_of(pin: Pin) -> Option<Upstream> {
    let inputs = pin.tool.lock_inputs().filter(|inputs| inputs.url.is_none())?;
    match inputs.ecosystem {
        Ecosystem::Python { requirements, .. } => {
            Some(Upstream::Pypi(requirements.first()?.fill(&inputs.version).ok()?.name))
        }
        Ecosystem::Node { package, .. } => Some(Upstream::Npm(package, Pattern::default())),
    }
}

fn implied_by(source: impl Fn(&Version) -> Option<Source>, http: &Http) -> Option<Upstream> {
    // Unlike the pinned version, this cannot be in the source by chance.
    let marker: Version = "9182736450".parse().ok()?;
    let pattern = |text: &str| Pattern::of_template(&text.replace(marker.as_str(), Version::PLACEHOLDER));
    match source(&marker)? {
        Source::Npm { package, version } => Some(Upstream::Npm(package, pattern(version.as_str())?)),
        Source::Wheel(wheel) => wheel.project().parse().ok().map(Upstream::Pypi),
        Source::Sdist { .. } => None,
        Source::Url(url) => {
            let asset = ReleaseAsset::from_url(&url).filter(|_| http.is_on_github(&url))?;
            Some(Upstream::Github(Repo::from(&asset), Some(pattern(&asset.tag)?)))
        }
    }
}

/// The releases of the first upstream that answers.
pub fn ask<'u>(
    clients: &Upstreams,
    upstreams: &'u [Upstream],
    pin: Pin,
    policy: &Policy,
    reporter: Reporter,
) -> Result<(&'u Upstream, Vec<Release>)> {
    let (upstream, others) = upstreams.split_first().ok_or_else(|| no_upstream(pin))?;
    match clients.releases(upstream, Some(&pin.tool.version), policy, reporter) {
        Err(error) if !others.is_empty() && matches!(error.code, Code::Unreachable | Code::RateLimited) => {
            reporter.warn(format!("{error}; asking {} instead", others[0]));
            ask(clients, others, pin, policy, reporter)
        }
        answer => Ok((upstream, answer?)),
    }
}

pub fn no_upstream(pin: Pin) -> Error {
    Code::NoRelease
        .because("nothing in the manifest tells where its versions are listed")
        .hint(format!("set `upstream`, or name the version: hatpin update {}@VERSION", pin.name))
}
