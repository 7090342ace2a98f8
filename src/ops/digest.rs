//! Finds the digests that an override needs.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Context, Report, Status, ToolReport};
use crate::{
    http::Patience,
    manifest::Variables,
    model::{Code, Digest, Result, Source, Target, ToolName, Version},
};

/// The two override variables with their values.
pub type Assignments = [(String, String); 2];

struct Candidate {
    target: Target,
    source: Source,
    pinned: Digest,
    patience: Patience,
}

pub fn digest(context: &Context, tool: &ToolName, version: &Version, report: &mut Report) -> Result<Assignments> {
    let manifest = context.manifest(report)?;
    let pin = manifest.pin(tool)?;
    let mut candidates = Vec::new();
    for target in context.targets_of(pin) {
        let target = target?;
        let artifacts = pin.alternatives(target, context.settings.source, version)?;
        let patience = if artifacts.len() > 1 { Patience::QuickConnect } else { Patience::Full };
        for artifact in artifacts {
            candidates.push(Candidate { target, source: artifact.source(version)?, pinned: artifact.sha256, patience });
        }
    }

    let subject = |candidate: &Candidate| format!("{tool} {} {}", candidate.target, candidate.source.kind());
    let outcomes = context.each(&candidates, subject, |candidate, reporter| {
        context
            .acquirer
            .measure(&candidate.source, candidate.patience, reporter, &mut |_, _| Ok(()))
            .map(|got| got.sha256)
    });

    let (mut found, mut missed) = (Vec::new(), Vec::new());
    for (candidate, outcome) in candidates.iter().zip(outcomes) {
        match outcome {
            Ok(sha256) if *version == pin.tool.version && sha256 != candidate.pinned => {
                return Err(Code::DigestMismatch
                    .because(format!("{} is pinned as {}, but now has {sha256}", candidate.source, candidate.pinned))
                    .hint("the file has changed since it was pinned, so do not trust it"));
            }
            Ok(sha256) => found.push((candidate, sha256)),
            Err(error) if error.code == Code::Interrupted => return Err(error),
            Err(error) => {
                context.reporter.warn(format!("no digest for {} ({}): {error}", candidate.source, candidate.target));
                missed.push((candidate, error));
            }
        }
    }
    let is_covered = |target| found.iter().any(|(candidate, _)| candidate.target == target);
    if let Some((candidate, error)) = missed.iter().find(|(candidate, _)| !is_covered(candidate.target)) {
        let message = format!("no source of {tool} {version} for {} could be read", candidate.target);
        return Err(crate::model::Error { message, ..error.clone() });
    }

    let mut seen = BTreeSet::new();
    let digests: Vec<_> =
        found.iter().filter(|(_, sha256)| seen.insert(*sha256)).map(|(_, sha256)| sha256.to_string()).collect();
    let Variables { version: version_name, sha256: sha256_name } = manifest.variables(tool);
    let assignments = [(version_name, version.to_string()), (sha256_name, digests.join(","))];

    let found = found
        .iter()
        .map(|(at, sha256)| json!({ "target": at.target, "source": at.source.to_string(), "sha256": sha256 }));
    let missed = missed
        .iter()
        .map(|(at, error)| json!({ "target": at.target, "source": at.source.to_string(), "error": error }));
    let row = ToolReport {
        overridden: *version != pin.tool.version,
        ..ToolReport::new(tool, Some(version), Status::Fetched)
    };
    report.tools.push(
        row.with("variables", assignments.iter().cloned().collect::<std::collections::BTreeMap<_, _>>())
            .with("digests", found.collect::<Vec<_>>())
            .with("missed", missed.collect::<Vec<_>>()),
    );
    Ok(assignments)
}
