//! Looks for mistakes in a manifest that still parses, and with `--remote` compares it with its sources.

pub(super) mod lint;
mod remote;

use std::collections::BTreeSet;

use serde::Serialize;

use self::lint::{Finding, Lint, Severity};
use super::{
    context::MaintainContext,
    flags::PolicyFlags,
    report::{SignerReport, SourceReport},
};
use crate::{
    manifest::{Manifest, Pin},
    model::{Event, Platform, Result, Target, ToolName},
    ops::{Status, ToolReport},
};

#[derive(Clone, Copy)]
pub struct CheckOptions {
    pub remote: bool,
    /// Whether warnings fail the check too.
    pub strict: bool,
}

#[derive(Serialize)]
pub struct CheckDetails {
    findings: Vec<Finding>,
    /// What each source serves. Only `--remote` asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifacts: Option<Vec<SourceReport>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signers: Vec<SignerReport>,
}

/// The machines that every tool should have a build for.
struct ExpectedMachines {
    machines: BTreeSet<Platform>,
    /// How bad it is if one is missing.
    severity: Severity,
}

pub fn check(
    context: &MaintainContext,
    manifest: &Manifest,
    names: &[ToolName],
    options: CheckOptions,
) -> Result<Vec<ToolReport<CheckDetails>>> {
    let expected = ExpectedMachines::of(manifest, context.target_filter.named().unwrap_or_default());
    for warning in manifest.misspelled_denials() {
        context.reporter.warn(warning);
    }
    let pins = manifest.select_own(names)?;
    pins.into_iter().map(|pin| check_pin(context, pin, &expected, options)).collect()
}

fn check_pin(
    context: &MaintainContext,
    pin: Pin,
    expected: &ExpectedMachines,
    options: CheckOptions,
) -> Result<ToolReport<CheckDetails>> {
    let reporter = context.reporter.about(pin.name.as_str());
    let mut lint = Lint::new(pin);
    lint.check_denial();
    lint.check_lock();
    lint.check_targets(&expected.machines, expected.severity);
    lint.check_keys();
    lint.check_artifacts();

    let mut details = CheckDetails { findings: Vec::new(), artifacts: None, signers: Vec::new() };
    let mut error = None;
    if options.remote {
        let policy = PolicyFlags::default().policy(pin.manifest, pin.name);
        let tool_context = context.for_tool(pin.manifest, policy, reporter);
        let sources = remote::download_sources(&tool_context, pin)?;
        match remote::require_pinned_bytes(&sources).and_then(|()| remote::check_signers(&tool_context, pin, &sources))
        {
            Ok(signers) => details.signers = signers,
            Err(failure) => error = Some(failure),
        }
        if let Some(withdrawn) = remote::find_withdrawal(&tool_context, pin)? {
            lint.note_withdrawal(withdrawn.message, withdrawn.advice);
        }
        details.artifacts = Some(sources);
        reporter.send(Event::Done);
    }

    // A tool fails with one error. All other findings are shown as warnings.
    details.findings = lint.into_findings();
    for finding in &details.findings {
        if error.is_none() && (options.strict || finding.severity == Severity::Error) {
            error = Some(finding.error.clone());
        } else {
            finding.warn(reporter);
        }
    }
    let report = match error {
        Some(error) => ToolReport::failed(pin, error),
        None => ToolReport::of_pin(pin, Status::Current),
    };
    Ok(report.with(details))
}

impl ExpectedMachines {
    /// Those of `--target`, or else the manifest's `targets`. Format 1 lacks that key, so there the machines that
    /// its other tools serve are a hint.
    fn of(manifest: &Manifest, named: Vec<Platform>) -> Self {
        let required = if named.is_empty() { manifest.served().to_vec() } else { named };
        if !required.is_empty() || manifest.format() > 1 {
            return Self { machines: required.into_iter().collect(), severity: Severity::Error };
        }

        let mut machines = BTreeSet::new();
        for pin in manifest.pins().filter(|pin| !pin.tool.optional) {
            for target in pin.targets(None) {
                if let Target::Only(platform) = target {
                    machines.insert(Platform { baseline: false, ..platform });
                }
            }
        }
        Self { machines, severity: Severity::Warning }
    }
}
