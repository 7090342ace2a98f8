//! Finds out where a pinned tool's releases are listed, and asks there.

use std::{sync::Arc, time::SystemTime};

use super::{
    clients::{Listing, Upstreams},
    github::Repo,
    kinds::Upstream,
    policy::Policy,
    versions::Pattern,
};
use crate::{
    lock::Ecosystem,
    manifest::Pin,
    model::{Code, Error, Reporter, Result, Source, Version},
};

/// A version that no source holds by chance. Filling it into a template shows where the version goes.
const MARKER_VERSION: &str = "9182736450";

/// The pin's key `upstream`.
pub fn declared_upstream(pin: Pin) -> Result<Option<Upstream>> {
    let Some(text) = &pin.tool.upstream else {
        return Ok(None);
    };
    match text.get_ref().parse() {
        Ok(upstream) => Ok(Some(upstream)),
        Err(why) => Err(pin.manifest.fault(text.span(), why).hint("correct it, or leave it out")),
    }
}

/// A Python or Node tool's own package in its registry. A package from a URL has none, whatever its name.
pub fn package_of(pin: Pin) -> Option<Upstream> {
    let inputs = pin.tool.lock_inputs()?;
    if inputs.url.is_some() {
        return None;
    }
    match inputs.ecosystem {
        Ecosystem::Python { requirements, .. } => {
            Some(Upstream::Pypi(requirements.first()?.fill(&inputs.version).ok()?.name))
        }
        Ecosystem::Node { package, .. } => Some(Upstream::Npm(package, Pattern::default())),
    }
}

pub fn no_upstream(pin: Pin) -> Error {
    Code::NoRelease
        .because("nothing in the manifest tells where its versions are listed")
        .hint(format!("set `upstream`, or name the version: hatpin update {}@VERSION", pin.name))
}

impl Upstreams<'_> {
    /// The upstreams to ask about a pin, in order. It is empty if nothing in the pin points to one.
    pub fn of_pin(&self, pin: Pin) -> Result<Vec<Upstream>> {
        let implied = self.implied_by_sources(pin);
        let on_github = implied.iter().find(|upstream| matches!(upstream, Upstream::Github(..)));
        let in_registry = implied.iter().find(|upstream| matches!(upstream, Upstream::Npm(..) | Upstream::Pypi(_)));
        Ok(match (declared_upstream(pin)?, on_github) {
            // The URLs show which host it is, and what the tags look like.
            (Some(Upstream::Github(repo, _)), Some(Upstream::Github(implied, tags))) => {
                vec![Upstream::Github(Repo { site: implied.site, ..repo }, tags.clone())]
            }
            (Some(declared), _) => vec![declared],
            (None, _) => on_github.into_iter().chain(in_registry).cloned().chain(package_of(pin)).collect(),
        })
    }

    /// The releases of the first of the pin's upstreams that answers.
    pub fn listing_for(&self, pin: Pin, policy: &Policy, reporter: Reporter) -> Result<Arc<Listing>> {
        self.first_listing(&self.of_pin(pin)?, pin, policy, reporter)
    }

    /// When `version` was released, if an upstream tells.
    pub fn published_at(&self, pin: Pin, version: &Version, reporter: Reporter) -> Result<Option<SystemTime>> {
        let mut upstreams = self.of_pin(pin)?;
        // The ACP registry has no dates, but the registry of the agent's package has.
        if matches!(upstreams[..], [Upstream::Acp(_)]) {
            upstreams = package_of(pin).into_iter().collect();
        }
        if upstreams.is_empty() {
            return Ok(None);
        }
        let listing = self.first_listing(&upstreams, pin, &Policy::default(), reporter)?;
        Ok(listing.releases.iter().find(|release| release.version == *version).and_then(|release| release.published))
    }

    /// The upstream that each of the pin's sources comes from, as far as `--source` allows.
    pub(super) fn implied_by_sources(&self, pin: Pin) -> Vec<Upstream> {
        let Ok(marker) = MARKER_VERSION.parse() else {
            return Vec::new();
        };
        let mut sources: Vec<_> =
            pin.artifacts(self.source_kind).filter_map(|artifact| artifact.source(&marker).ok()).collect();
        if let Some(template) = &pin.tool.url
            && let Ok(url) = template.get_ref().fill(&marker)
        {
            sources.push(Source::Url(url));
        }
        sources.iter().filter_map(|source| self.implied_by(source)).collect()
    }

    fn implied_by(&self, source: &Source) -> Option<Upstream> {
        let pattern_in = |text: &str| Pattern::of_template(&text.replace(MARKER_VERSION, Version::PLACEHOLDER));
        match source {
            Source::Npm { package, version } => Some(Upstream::Npm(package.clone(), pattern_in(version.as_str())?)),
            Source::Url(url) => {
                let asset = self.github_asset(url)?;
                Some(Upstream::Github(Repo::from(&asset), Some(pattern_in(&asset.tag)?)))
            }
            Source::Wheel(_) | Source::Sdist { .. } => Upstream::of_registry_source(source),
        }
    }

    fn first_listing(
        &self,
        upstreams: &[Upstream],
        pin: Pin,
        policy: &Policy,
        reporter: Reporter,
    ) -> Result<Arc<Listing>> {
        let key = upstreams.iter().map(ToString::to_string).collect();
        self.listings.get_or_try(key, || {
            for (index, upstream) in upstreams.iter().enumerate() {
                let error = match self.releases(upstream, Some(&pin.tool.version), policy, reporter) {
                    Ok(releases) => return Ok(Listing { upstream: upstream.clone(), releases }),
                    Err(error) => error,
                };
                let is_outage = matches!(error.code, Code::Unreachable | Code::RateLimited);
                match upstreams.get(index + 1) {
                    Some(next) if is_outage => {
                        reporter.warn(format!("{error}; asking {next} instead, which may lag behind"))
                    }
                    _ => return Err(error),
                }
            }
            Err(no_upstream(pin))
        })
    }
}
