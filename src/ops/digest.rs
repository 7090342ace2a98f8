//! Finds the digests that an override needs.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Context, Report, Status, ToolReport};
use crate::{
    http::Patience,
    manifest::{Override, Pin, Variables},
    model::{Code, Digest, Result, Source, Target, ToolName, Version, listed},
};

/// The two override variables with their values.
pub type Assignments = [(String, String); 2];

struct Candidate {
    target: Target,
    source: Source,
    pinned: Vec<Digest>,
    patience: Patience,
}

pub fn digest(context: &Context, tool: &ToolName, version: &Version, report: &mut Report) -> Result<Assignments> {
    let manifest = context.manifest(report)?;
    let pin = manifest.pin(tool)?;
    let mut candidates = Vec::new();
    for target in context.targets_of(pin) {
        let target = target?;
        if pin.lock().is_some() {
            candidates.extend(own_packages(pin, target, version)?);
            continue;
        }
        let artifacts = pin.alternatives(target, context.settings.source, version)?;
        let patience = if artifacts.len() > 1 { Patience::QuickConnect } else { Patience::Full };
        for artifact in artifacts {
            candidates.push(Candidate {
                target,
                source: artifact.source(version)?,
                pinned: vec![artifact.sha256],
                patience,
            });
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
            Ok(sha256) if *version == pin.tool.version && !candidate.pinned.contains(&sha256) => {
                return Err(Code::DigestMismatch
                    .because(format!(
                        "{} is pinned as {}, but now has {sha256}",
                        candidate.source,
                        listed(&candidate.pinned)
                    ))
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
    // A lock's files are all needed, and no alternatives.
    let is_covered = |target| pin.lock().is_none() && found.iter().any(|(candidate, _)| candidate.target == target);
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

/// The files of a Python or Node tool that an override replaces.
fn own_packages(pin: Pin, target: Target, version: &Version) -> Result<Vec<Candidate>> {
    let pinned = pin.plan(target, None, None)?;
    let pinned: Vec<_> =
        pinned.downloads().into_iter().flatten().flat_map(|file| file.expected.digests()).copied().collect();
    let plan = pin.plan(target, None, Some(&Override { version: version.clone(), digests: Vec::new() }))?;
    let own = plan.downloads().into_iter().flatten().filter(|file| !file.expected.is_pin());
    let candidate = |source| Candidate { target, source, pinned: pinned.clone(), patience: Patience::Full };
    Ok(own.map(|file| candidate(file.source.clone())).collect())
}
