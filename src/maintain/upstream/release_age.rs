//! Applies npm's and uv's own limits on the age of a release to the tools that come from their registries.

use std::{collections::BTreeSet, time::SystemTime};

use super::{clients::Upstreams, kinds::Upstream, policy::Policy};
use crate::{
    manifest::Pin,
    model::{Code, Reporter, Result, Source, Version},
    registry::{ReleaseCutoff, npm::MetadataForm},
};

impl Upstreams<'_> {
    /// Adds to `policy` the cutoff of each registry that the pin's versions or files come from.
    pub fn policy_for_pin(&self, policy: &Policy, pin: Pin) -> Result<Policy> {
        let mut upstreams = self.of_pin(pin)?;
        upstreams.extend(self.implied_by_sources(pin));
        self.policy_for(policy, &upstreams)
    }

    /// Adds to `policy` the earliest cutoff of any of `upstreams`.
    pub fn policy_for(&self, policy: &Policy, upstreams: &[Upstream]) -> Result<Policy> {
        let mut cutoffs = Vec::new();
        for upstream in upstreams {
            cutoffs.extend(self.cutoff_for(upstream)?);
        }
        Ok(Policy { cutoff: cutoffs.into_iter().min_by_key(|cutoff| cutoff.time), ..policy.clone() })
    }

    /// Refuses files that their package manager would refuse as too new.
    pub fn require_sources_before_cutoff<'s>(
        &self,
        sources: impl Iterator<Item = &'s Source>,
        reporter: Reporter,
    ) -> Result<()> {
        // The builds of a release are published together, so one of each kind stands for the rest.
        let mut kinds = BTreeSet::new();
        for source in sources.filter(|source| kinds.insert(source.kind())) {
            let version = match source {
                Source::Npm { version, .. } => Some(version.clone()),
                Source::Wheel(wheel) => wheel.version().parse().ok(),
                Source::Url(_) | Source::Sdist { .. } => None,
            };
            if let (Some(package), Some(version)) = (Upstream::of_registry_source(source), version) {
                self.require_before_cutoff(&package, &version, reporter)?;
            }
        }
        Ok(())
    }

    pub fn require_before_cutoff(&self, package: &Upstream, version: &Version, reporter: Reporter) -> Result<()> {
        let Some(cutoff) = self.cutoff_for(package)? else {
            return Ok(());
        };
        match cutoff.objection(self.upload_time(package, version, reporter)?) {
            Some(objection) => Err(Code::NoRelease
                .because(format!("{package}@{version} {objection}"))
                .hint(format!("wait, choose an older version, or {}", cutoff.how_to_lift))),
            None => Ok(()),
        }
    }

    fn cutoff_for(&self, upstream: &Upstream) -> Result<Option<ReleaseCutoff>> {
        match upstream {
            Upstream::Npm(package, _) => self.npm.cutoff_for(package),
            Upstream::Pypi(project) => self.index.cutoff_for(project),
            Upstream::Github(..) | Upstream::Acp(_) | Upstream::Url(_) => Ok(None),
        }
    }

    fn upload_time(&self, package: &Upstream, version: &Version, reporter: Reporter) -> Result<Option<SystemTime>> {
        match package {
            Upstream::Npm(name, _) => {
                Ok(self.npm_listing(name, MetadataForm::Full, reporter)?.published_at(version.as_str()))
            }
            Upstream::Pypi(project) => {
                let wheels = self.wheels_of(project.as_ref(), version, reporter)?;
                let page = self.index.project_page(project.as_ref(), reporter)?;
                Ok(wheels.iter().filter_map(|wheel| page.file_named(wheel.as_str())?.uploaded_at()).min())
            }
            Upstream::Github(..) | Upstream::Acp(_) | Upstream::Url(_) => Ok(None),
        }
    }
}
