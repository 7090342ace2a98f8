//! Finds the digests that an override needs.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::{
    http::RetryPolicy,
    maintain::MaintainContext,
    manifest::Pin,
    model::{Code, Digest, DigestOrigin, Download, Error, PublishedDigest, Result, Source, Target, Version},
    ops::{Status, ToolReport},
    plan::{Override, OverrideNames, Plan, override_names},
};

#[derive(Serialize)]
pub struct Digests {
    /// The two override variables with their values.
    pub variables: IndexMap<String, String>,
    digests: Vec<Answer>,
    missed: Vec<Answer>,
}

/// What one source serves now.
#[derive(Serialize)]
pub struct Answer {
    pub target: Target,
    pub source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

pub fn digest(context: &MaintainContext, pin: Pin, version: &Version) -> Result<ToolReport<Digests>> {
    let (tool, is_pinned) = (pin.name, *version == pin.tool.version);
    let over = Override { version: version.clone(), digests: Vec::new() };
    let mut wanted = Vec::new();
    for target in context.target_filter.targets_of(pin) {
        let plan = Plan::new(pin, target?, context.target_filter.source, Some(&over))?;
        let pinned = Plan::new(pin, plan.target, context.target_filter.source, None)?;
        for alternatives in plan.downloads() {
            let retry_policy = if alternatives.len() > 1 { RetryPolicy::QuickConnect } else { RetryPolicy::Full };
            // What an override leaves to the lock stays a pin.
            for Download { source, .. } in alternatives.into_iter().filter(|download| !download.expected.is_pin()) {
                let same = pinned.downloads().into_iter().flatten().find(|it| is_pinned && it.source == *source);
                let published_digest =
                    same.map(|pinned| PublishedDigest::sha256(DigestOrigin::Pin, pinned.expected.digests()));
                wanted.push((plan.target, Download::first_use(source.clone(), published_digest), retry_policy));
            }
        }
    }
    let subject = |(target, download, _): &(Target, Download, _)| format!("{tool} {target} {}", download.source.kind());
    let outcomes = context.each(&wanted, subject, |(_, download, retry_policy), reporter| {
        context.acquirer.hash(download, *retry_policy, reporter)
    });

    let (mut digests, mut missed) = (Vec::new(), Vec::new());
    for ((target, Download { source, .. }, _), outcome) in wanted.into_iter().zip(outcomes) {
        match outcome {
            Ok(got) => digests.push(Answer { target, source, sha256: Some(got.sha256), error: None }),
            Err(error) if error.code == Code::Interrupted => return Err(error),
            Err(error) if error.code == Code::DigestMismatch => {
                return Err(error.hint("the file has changed since it was pinned, so do not trust it"));
            }
            Err(error) => {
                context.reporter.warn(format!("no digest for {source} ({target}): {error}"));
                missed.push(Answer { target, source, sha256: None, error: Some(error) });
            }
        }
    }
    // A lock's files and the parts are all needed, and no alternatives.
    let is_part = |source: &Source| pin.parts().any(|part| part.source(version).is_ok_and(|own| own == *source));
    let is_covered = |miss: &Answer| {
        let is_other = |found: &Answer| found.target == miss.target && !is_part(&found.source);
        pin.lock().is_none() && !is_part(&miss.source) && digests.iter().any(is_other)
    };
    if let Some(Answer { target, error: Some(error), .. }) = missed.iter().find(|miss| !is_covered(miss)) {
        return Err(Error {
            message: format!("no source of {tool} {version} for {target} could be read"),
            ..error.clone()
        });
    }

    let distinct: IndexSet<_> = digests.iter().filter_map(|found| Some(found.sha256?.to_string())).collect();
    let OverrideNames { version: version_name, sha256: sha256_name } = override_names(pin);
    let variables = [(version_name, version.to_string()), (sha256_name, Vec::from_iter(distinct).join(","))].into();
    Ok(ToolReport { overridden: !is_pinned, ..ToolReport::new(tool, Some(version), Status::Fetched) }.with(Digests {
        variables,
        digests,
        missed,
    }))
}
