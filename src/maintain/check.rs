//! Looks for mistakes in a manifest that still parses.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{
    PolicyFlags, digest::Answer, named_or_all, newest::declared_upstream, remote, signer_check::SignerReport,
    upstream::Upstream,
};
use crate::{
    maintain::MaintainContext,
    manifest::{Manifest, Pin},
    model::{Code, Error, Os, Platform, Reporter, Result, Target, ToolName, Version, comma_list},
    ops::{Status, ToolReport},
    plan::Plan,
};

#[derive(Clone, Copy)]
pub struct CheckOptions {
    pub remote: bool,
    /// Warnings fail too.
    pub strict: bool,
}

#[derive(Serialize)]
pub struct Findings {
    findings: Vec<Finding>,
    /// With `--remote`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifacts: Option<Vec<Answer>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signers: Vec<SignerReport>,
}

#[derive(Serialize)]
struct Finding {
    rule: &'static str,
    severity: Severity,
    line: usize,
    message: String,
    help: &'static str,
    #[serde(skip)]
    error: Error,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Warning,
    Error,
}

pub fn check(
    context: &MaintainContext,
    manifest: &Manifest,
    names: &[ToolName],
    options: CheckOptions,
) -> Result<Vec<ToolReport<Findings>>> {
    let (machines, severity) = machines_to_serve(manifest, context.target_filter.named().unwrap_or_default());
    let mut reports = Vec::new();
    for pin in named_or_all(manifest, names)? {
        let mut lint = Lint { pin, findings: Vec::new() };
        lint.lock();
        lint.targets(&machines, severity);
        lint.keys();
        lint.artifacts();
        let findings = lint.findings;

        let fatal = findings.iter().position(|finding| options.strict || finding.severity == Severity::Error);
        for (_, finding) in findings.iter().enumerate().filter(|(index, _)| Some(*index) != fatal) {
            context.reporter.about(pin.name.as_str()).warn(format!("{}; {}", finding.error, finding.help));
        }
        let (artifacts, error) = options.remote.then(|| remote::compare(context, pin)).transpose()?.unzip();
        let signers = match error.flatten() {
            Some(error) => Err(error),
            None => artifacts.as_ref().map_or(Ok(Vec::new()), |answers| remote::confirm_signers(context, pin, answers)),
        };
        let report = match signers.as_ref().err().cloned().or(fatal.map(|index| findings[index].error.clone())) {
            Some(error) => ToolReport::failed(pin, error),
            None => ToolReport::of_pin(pin, Status::Current),
        };
        reports.push(report.with(Findings { findings, artifacts, signers: signers.unwrap_or_default() }));
    }
    Ok(reports)
}

/// Warns of what an edit has brought to a pin's own tables that `check` would find.
pub(super) fn warn_of_new_findings(before: Option<Pin>, pin: Pin, reporter: Reporter) {
    let findings = |pin| {
        let mut lint = Lint { pin, findings: Vec::new() };
        lint.keys();
        lint.artifacts();
        lint.findings
    };
    let known = before.map(findings).unwrap_or_default();
    for finding in findings(pin).iter().filter(|finding| known.iter().all(|old| old.message != finding.message)) {
        reporter.about(pin.name.as_str()).warn(format!("{}; {}", finding.error, finding.help));
    }
}

/// Those of `--target`, else of the manifest's `targets`, else under format 1 the ones that its other tools serve.
fn machines_to_serve(manifest: &Manifest, named: Vec<Platform>) -> (BTreeSet<Platform>, Severity) {
    let required = if named.is_empty() { manifest.served().to_vec() } else { named };
    if !required.is_empty() || manifest.format() > 1 {
        return (required.into_iter().collect(), Severity::Error);
    }
    let usual = manifest.pins().filter(|pin| !pin.tool.optional).flat_map(|pin| pin.targets(None));
    let usual = usual.filter_map(|target| match target {
        Target::Only(platform) => Some(Platform { baseline: false, ..platform }),
        Target::Any => None,
    });
    (usual.collect(), Severity::Warning)
}

struct Lint<'m> {
    pin: Pin<'m>,
    findings: Vec<Finding>,
}

impl Lint<'_> {
    fn lock(&mut self) {
        let plan = |target| Plan::new(self.pin, target, None, None).err();
        if let Some(error) = self.pin.lock().and_then(|_| self.pin.targets(None).into_iter().find_map(plan)) {
            let help = "write it with `hatpin update --refresh TOOL`";
            self.note("bad-lock", Severity::Error, self.header(), error.to_string(), help);
        }
    }

    fn targets(&mut self, machines: &BTreeSet<Platform>, severity: Severity) {
        let missing: Vec<_> = machines.iter().filter(|it| self.pin.target_for(**it, None).is_err()).collect();
        if !missing.is_empty() {
            let message = format!("there is no artifact for {}", comma_list(missing));
            self.note("missing-target", severity, self.header(), message, "add one if the upstream has it");
        }
    }

    fn keys(&mut self) {
        let Pin { tool, .. } = self.pin;
        let at = self.header();
        let mut expectations = tool.probes.iter().filter_map(|probe| probe.get_ref().expect.as_ref());
        // A lock ties each digest to its version.
        if !expectations.any(|expect| expect.as_str().contains(Version::PLACEHOLDER))
            && tool.lock_inputs().is_none()
            && !tool.bin.as_ref().is_some_and(BTreeMap::is_empty)
        {
            let message = "no probe expects `{version}`, so old bytes could pass for a new version";
            let help = r#"add the probe { args = ["--version"], expect = "{version}" }"#;
            self.note("no-version-probe", Severity::Warning, at.clone(), message, help);
        }
        if !PolicyFlags::default().policy(self.pin.manifest, Some(self.pin)).is_in_range(&tool.version) {
            let message = format!("{} is outside the tool's `range`", tool.version);
            self.note("outside-range", Severity::Warning, at.clone(), message, "change one of the two");
        }
        if let Some(upstream) = &tool.upstream {
            if let Err(error) = declared_upstream(self.pin) {
                self.note("bad-upstream", Severity::Error, upstream.span(), error.message, "correct it");
            }
            self.plain_http("upstream", upstream.get_ref(), upstream.span());
        }
        if let Some(checksums) = &tool.checksums {
            self.plain_http("checksums", checksums.as_str(), at);
        }
    }

    fn artifacts(&mut self) {
        let (mut sources, mut digests) = (BTreeSet::new(), BTreeMap::new());
        for spanned in &self.pin.tool.artifacts {
            let (artifact, at) = (spanned.get_ref(), || spanned.span());
            let (target, Ok(source)) = (artifact.target, artifact.source(&self.pin.tool.version)) else {
                continue;
            };
            if !sources.insert((target, source.clone())) {
                let message = format!("{source} is there twice for {target}");
                self.note("duplicate", Severity::Error, at(), message, "remove one");
            }
            let (other, other_source) = digests.entry(artifact.sha256).or_insert((target, source.clone()));
            if *other != target && *other_source != source {
                let severity = if may_share_a_build(*other, target) { Severity::Warning } else { Severity::Error };
                let message = format!("{other} and {target} have one digest, but different sources");
                self.note("shared-digest", severity, at(), message, "if it was copied, run `hatpin update --refresh`");
            }
            if !artifact.follows_version() && !matches!(declared_upstream(self.pin), Ok(Some(Upstream::Acp(_)))) {
                let message = format!("the source for {target} has no `{{version}}`, so it cannot be updated");
                self.note("fixed-source", Severity::Warning, at(), message, "write `{version}` where the version is");
            }
            if let Some(url) = &artifact.url {
                self.plain_http("url", url.as_str(), at());
            }
        }
    }

    fn plain_http(&mut self, key: &str, url: &str, at: Span) {
        if url.trim().to_lowercase().starts_with("http:") {
            let message = format!("`{key}` is plain http, so `update` would trust what anyone on the way sends");
            self.note("plain-http", Severity::Warning, at, message, "use https");
        }
    }

    fn header(&self) -> Span {
        self.pin.manifest.document.tools[self.pin.name].span()
    }

    fn note(
        &mut self,
        rule: &'static str,
        severity: Severity,
        at: Span,
        message: impl Into<String>,
        help: &'static str,
    ) {
        let mut error = self.pin.manifest.fault(at, message).hint(help);
        match rule {
            "missing-target" => error.code = Code::NoArtifact,
            "bad-lock" => error.code = Code::BadLock,
            _ => {}
        }
        let line = error.excerpt.as_ref().map_or(0, |excerpt| excerpt.line);
        self.findings.push(Finding { rule, severity, line, message: error.message.clone(), help, error });
    }
}

type Span = std::ops::Range<usize>;

/// A static or baseline build may be published under two names, and so may a universal one for macOS.
fn may_share_a_build(a: Target, b: Target) -> bool {
    match (a, b) {
        (Target::Only(a), Target::Only(b)) => a.os == b.os && (a.arch == b.arch || a.os == Os::Macos),
        _ => true,
    }
}
