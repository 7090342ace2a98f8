//! Finds the digests that an override needs.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::{
    context::MaintainContext,
    hints::with_message,
    pipeline::{TargetDownload, hash_sources},
    report::SourceReport,
};
use crate::{
    manifest::Pin,
    model::{Code, DigestOrigin, Download, PublishedDigest, Result, Source, Version},
    ops::{Status, ToolReport},
    plan::{Override, Plan, override_names},
};

#[derive(Serialize)]
pub struct Digests {
    /// The two override variables, with their values.
    pub variables: IndexMap<String, String>,
    digests: Vec<SourceReport>,
    missed: Vec<SourceReport>,
}

pub fn digest(context: &MaintainContext, pin: Pin, version: &Version) -> Result<ToolReport<Digests>> {
    let downloads = downloads_for(context, pin, version)?;
    let reports = hash_sources(context, &context.acquirer, pin.name, &downloads)?;
    let (digests, missed): (Vec<_>, Vec<_>) = reports.into_iter().partition(|report| report.error.is_none());

    for SourceReport { target, source, error, .. } in &missed {
        let Some(error) = error else {
            continue;
        };
        if error.code == Code::DigestMismatch {
            return Err(error.clone().hint("the file has changed since it was pinned, so do not trust it"));
        }
        context.reporter.warn(format!("no digest for {source} ({target}): {error}"));
    }
    for miss in &missed {
        if let Some(error) = &miss.error
            && !has_alternative(pin, version, miss, &digests)
        {
            let message = format!("no source of {} {version} for {} could be read", pin.name, miss.target);
            return Err(with_message(error.clone(), message));
        }
    }

    let distinct: IndexSet<_> = digests.iter().filter_map(|report| report.sha256).collect();
    let distinct: Vec<_> = distinct.iter().map(ToString::to_string).collect();
    let names = override_names(pin);
    let variables = IndexMap::from([(names.version, version.to_string()), (names.sha256, distinct.join(","))]);

    let mut report = ToolReport::new(pin.name, Some(version), Status::Fetched);
    report.overridden = *version != pin.tool.version;
    Ok(report.with(Digests { variables, digests, missed }))
}

/// The files whose digests an override to `version` must give.
fn downloads_for(context: &MaintainContext, pin: Pin, version: &Version) -> Result<Vec<TargetDownload>> {
    let source_kind = context.target_filter.source;
    let without_digests = Override { version: version.clone(), digests: Vec::new() };

    let mut downloads = Vec::new();
    for target in context.target_filter.targets_of(pin) {
        let target = target?;
        let overridden = Plan::new(pin, target, source_kind, Some(&without_digests))?;
        let pinned = Plan::new(pin, target, source_kind, None)?;
        let pinned_downloads = pinned.downloads().concat();

        for download in overridden.downloads().concat() {
            // The lock goes on pinning the dependencies.
            if download.expected.is_pin() {
                continue;
            }
            // At the pinned version, the files must still be the pinned ones.
            let mut expected = Vec::new();
            if *version == pin.tool.version
                && let Some(same) = pinned_downloads.iter().find(|other| other.source == download.source)
            {
                expected.push(PublishedDigest::sha256(DigestOrigin::Pin, same.expected.digests()));
            }
            let download = Download::first_use(download.source.clone(), expected);
            downloads.push(TargetDownload { target, download, size: None });
        }
    }
    Ok(downloads)
}

/// Whether another source can stand in for one that could not be read. Parts and a lock's files are all needed.
fn has_alternative(pin: Pin, version: &Version, miss: &SourceReport, found: &[SourceReport]) -> bool {
    let is_part = |source: &Source| pin.parts().any(|part| part.source(version).is_ok_and(|own| own == *source));
    if pin.lock().is_some() || is_part(&miss.source) {
        return false;
    }
    found.iter().any(|other| other.target == miss.target && !is_part(&other.source))
}
