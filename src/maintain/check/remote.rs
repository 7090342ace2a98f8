//! `check --remote`: proves that each source still serves its pinned bytes, from the recorded signer.

use std::collections::BTreeSet;

use crate::{
    acquire::{Acquirer, CacheMode},
    maintain::{
        context::ToolContext,
        hints::with_message,
        newest, own_files,
        pipeline::{Downloaded, TargetDownload, hash_sources},
        report::{SignerReport, SourceReport},
        withdrawal,
    },
    manifest::Pin,
    model::{Code, DigestOrigin, Download, PublishedDigest, Result, Target},
    plan::{Plan, advise_refresh},
};

pub struct WithdrawnPin {
    pub message: String,
    pub advice: String,
}

/// Downloads every pinned file from its source. No cache takes part.
pub fn download_sources(context: &ToolContext, pin: Pin) -> Result<Vec<SourceReport>> {
    let mut pinned_digests = Vec::new();
    let mut downloads = Vec::new();
    for (target, Download { source, expected }) in pinned_downloads(context, pin) {
        pinned_digests.push(expected.digests().first().copied());
        let download = Download::first_use(source, [PublishedDigest::sha256(DigestOrigin::Pin, expected.digests())]);
        downloads.push(TargetDownload { target, download, size: expected.size() });
    }

    let acquirer = Acquirer { cache_mode: CacheMode::Off("this is a check of the sources"), ..context.acquirer() };
    let mut reports = hash_sources(context.run, &acquirer, pin.name, &downloads)?;
    for (report, sha256) in reports.iter_mut().zip(pinned_digests) {
        report.sha256 = sha256;
        report.error = report.error.take().map(|error| advise_refresh(pin.name, error));
    }
    Ok(reports)
}

fn pinned_downloads(context: &ToolContext, pin: Pin) -> Vec<(Target, Download)> {
    let filter = &context.run.target_filter;
    let targets: Vec<_> = if filter.targets.is_empty() {
        pin.targets(filter.source).into_iter().collect()
    } else {
        filter.targets_of(pin).into_iter().flatten().collect()
    };

    let mut downloads = Vec::new();
    let mut seen = BTreeSet::new();
    for target in targets {
        // The offline rules have reported a missing target or a bad lock already.
        let Ok(plan) = Plan::new(pin, target, filter.source, None) else {
            continue;
        };
        let Some(packages) = plan.locked() else {
            downloads.extend(plan.downloads().concat().into_iter().map(|download| (target, download.clone())));
            continue;
        };
        // The runtime has a pin of its own. A file that several targets share is listed under the first.
        let of_packages = packages.packages().into_iter().map(|package| &package.download);
        for download in of_packages.chain(plan.parts.iter().map(|part| &part.choice.download)) {
            if seen.insert(download.source.clone()) {
                downloads.push((target, download.clone()));
            }
        }
    }
    downloads
}

/// Fails with one error that names every source that failed.
pub fn require_pinned_bytes(sources: &[SourceReport]) -> Result<()> {
    let mut errors = Vec::new();
    let mut lines = String::new();
    for source in sources {
        if let Some(error) = &source.error {
            errors.push(error);
            lines += &format!("\n  {}: {error}", source.target);
        }
    }
    // Wrong bytes matter more than an outage.
    let Some(&worst) = errors.iter().find(|error| error.code == Code::DigestMismatch).or(errors.first()) else {
        return Ok(());
    };
    let message = format!("{} of {} sources do not serve the pinned bytes{lines}", errors.len(), sources.len());
    Err(with_message(worst.clone(), message))
}

/// Has the pipeline check the recorded signers of the files that were downloaded.
pub fn check_signers(context: &ToolContext, pin: Pin, sources: &[SourceReport]) -> Result<Vec<SignerReport>> {
    let recorded = pin.tool.signers();
    let publisher_of = |source| context.upstreams.publisher_of(source);
    let all_files = own_files::of_pin(pin)?;

    // If no file comes from a recorded publisher any more, the files on plain servers must answer for it.
    let publishers: BTreeSet<_> = all_files.iter().filter_map(|file| publisher_of(&file.source)).collect();
    let has_left_a_publisher = recorded.keys().any(|publisher| !publishers.contains(publisher));

    let mut files = Vec::new();
    for file in &all_files {
        let needs_check = match publisher_of(&file.source) {
            Some(publisher) => recorded.contains_key(&publisher),
            None => has_left_a_publisher,
        };
        if needs_check && sources.iter().any(|report| report.source == file.source) {
            files.push(file.clone());
        }
    }
    Ok(Downloaded::as_pinned(pin, files)?.check_signer(context)?.into_signers())
}

pub fn find_withdrawal(context: &ToolContext, pin: Pin) -> Result<Option<WithdrawnPin>> {
    let Some(withdrawal) = withdrawal::of_pin(context, pin)? else {
        return Ok(None);
    };
    // The withdrawal stands even if no replacement can be looked up.
    let replacement = newest::replacement_for(context, pin).unwrap_or_default();
    let advice = newest::advice_for_withdrawn(pin.name, replacement.as_ref());
    Ok(Some(WithdrawnPin { message: withdrawal.to_string(), advice }))
}
