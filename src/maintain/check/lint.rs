//! The rules of `check` that need no network.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use serde::Serialize;

use crate::{
    maintain::{
        edit::Editor,
        flags::PolicyFlags,
        report::{EditOutcome, PinDetails},
        self_updaters,
        upstream::{Upstream, declared_upstream},
    },
    manifest::{Manifest, Pin},
    model::{Code, Error, Os, Platform, Reporter, Source, Target, Version, comma_list},
    ops::{Status, ToolReport},
    plan::Plan,
};

#[derive(Serialize)]
pub struct Finding {
    rule: Rule,
    pub severity: Severity,
    line: usize,
    message: String,
    help: String,
    /// The same, with the line of the manifest.
    #[serde(skip)]
    pub error: Error,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Rule {
    BadLock,
    BadUpstream,
    Denied,
    Duplicate,
    FixedSource,
    MissingTarget,
    NoVersionProbe,
    OutsideRange,
    PlainHttp,
    SharedDigest,
    Withdrawn,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

/// Collects the findings about one pin.
pub struct Lint<'m> {
    pin: Pin<'m>,
    findings: Vec<Finding>,
}

impl Finding {
    pub fn warn(&self, reporter: Reporter) {
        reporter.warn(format!("{}; {}", self.error, self.help));
    }
}

/// Saves the last edits, and warns of each mistake that they have brought. `before` is the manifest as it was.
pub fn save_and_lint(
    mut editor: Editor,
    before: Option<&Manifest>,
    reports: Vec<ToolReport<PinDetails>>,
    reporter: Reporter,
) -> EditOutcome {
    editor.flush();
    let manifest = editor.manifest();
    for report in reports.iter().filter(|report| matches!(report.status, Status::Added | Status::Updated)) {
        let Some(pin) = manifest.find(&report.name) else {
            continue;
        };
        if let Some(warning) = self_updaters::warning_for(pin) {
            reporter.about(pin.name.as_str()).warn(warning);
        }
        let known = before.and_then(|before| before.find(pin.name)).map(findings_in_tables).unwrap_or_default();
        for finding in findings_in_tables(pin) {
            if known.iter().all(|old| old.message != finding.message) {
                finding.warn(reporter.about(pin.name.as_str()));
            }
        }
    }
    editor.finish(reports)
}

fn findings_in_tables(pin: Pin) -> Vec<Finding> {
    let mut lint = Lint::new(pin);
    lint.check_keys();
    lint.check_artifacts();
    lint.into_findings()
}

impl<'m> Lint<'m> {
    pub fn new(pin: Pin<'m>) -> Self {
        Self { pin, findings: Vec::new() }
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.findings
    }

    pub fn check_denial(&mut self) {
        let Pin { name, tool, .. } = self.pin;
        if let Some(denial) = self.pin.denial(name, &tool.version) {
            let help = denial.hint.clone().unwrap_or_default();
            self.note(Rule::Denied, Severity::Error, self.header(), denial.message.clone(), &help);
            // The error shows the line that denies the version, which may be in another file.
            if let Some(finding) = self.findings.last_mut() {
                finding.error = denial;
            }
        }
    }

    pub fn check_lock(&mut self) {
        if self.pin.lock().is_none() {
            return;
        }
        let mut plans = self.pin.targets(None).into_iter().map(|target| Plan::new(self.pin, target, None, None));
        if let Some(error) = plans.find_map(Result::err) {
            let help = "write it with `hatpin update --refresh TOOL`";
            self.note(Rule::BadLock, Severity::Error, self.header(), error.to_string(), help);
        }
    }

    pub fn check_targets(&mut self, machines: &BTreeSet<Platform>, severity: Severity) {
        let missing: Vec<_> = machines.iter().filter(|machine| self.pin.target_for(**machine, None).is_err()).collect();
        if !missing.is_empty() {
            let message = format!("there is no artifact for {}", comma_list(missing));
            self.note(Rule::MissingTarget, severity, self.header(), message, "add one if the upstream has it");
        }
    }

    pub fn check_keys(&mut self) {
        let tool = self.pin.tool;
        if self.needs_version_probe() {
            let message = "no probe expects `{version}`, so old bytes could pass for a new version";
            let help = r#"add the probe { args = ["--version"], expect = "{version}" }"#;
            self.note(Rule::NoVersionProbe, Severity::Warning, self.header(), message, help);
        }
        if !PolicyFlags::default().policy(self.pin.manifest, self.pin.name).is_in_range(&tool.version) {
            let message = format!("{} is outside the tool's `range`", tool.version);
            self.note(Rule::OutsideRange, Severity::Warning, self.header(), message, "change one of the two");
        }
        if let Some(upstream) = &tool.upstream {
            if let Err(error) = declared_upstream(self.pin) {
                self.note(Rule::BadUpstream, Severity::Error, upstream.span(), error.message, "correct it");
            }
            self.check_scheme("upstream", upstream.get_ref(), upstream.span());
        }
        if let Some(checksums) = &tool.checksums {
            self.check_scheme("checksums", checksums.as_str(), self.header());
        }
    }

    pub fn check_artifacts(&mut self) {
        // The ACP registry gives the URLs of each new version, so its tools need no templates.
        let needs_templates = !matches!(declared_upstream(self.pin), Ok(Some(Upstream::Acp(_))));
        let mut sources = BTreeSet::new();
        let mut first_with_digest = BTreeMap::<_, (Target, Source)>::new();

        for spanned in &self.pin.tool.artifacts {
            let (artifact, target) = (spanned.get_ref(), spanned.get_ref().target);
            let Ok(source) = artifact.source(&self.pin.tool.version) else {
                continue;
            };
            if !sources.insert((target, source.clone())) {
                let message = format!("{source} is there twice for {target}");
                self.note(Rule::Duplicate, Severity::Error, spanned.span(), message, "remove one");
            }

            let (other, other_source) = first_with_digest.entry(artifact.sha256).or_insert((target, source.clone()));
            if *other != target && *other_source != source {
                let severity = if may_share_a_build(*other, target) { Severity::Warning } else { Severity::Error };
                let message = format!("{other} and {target} have one digest, but different sources");
                let help = "if it was copied, run `hatpin update --refresh`";
                self.note(Rule::SharedDigest, severity, spanned.span(), message, help);
            }
            if needs_templates && !artifact.follows_version() {
                let message = format!("the source for {target} has no `{{version}}`, so it cannot be updated");
                let help = "write `{version}` where the version is";
                self.note(Rule::FixedSource, Severity::Warning, spanned.span(), message, help);
            }
            if let Some(url) = &artifact.url {
                self.check_scheme("url", url.as_str(), spanned.span());
            }
        }
    }

    pub fn note_withdrawal(&mut self, message: String, advice: String) {
        self.note(Rule::Withdrawn, Severity::Warning, self.header(), message, &advice);
    }

    /// A lock ties each digest to its version by itself, and a tree without a command cannot be probed. A server is
    /// probed through `stdin` because it has no `--version`.
    fn needs_version_probe(&self) -> bool {
        let tool = self.pin.tool;
        let mut expectations = tool.probes.iter().filter_map(|probe| probe.get_ref().expect.as_ref());
        let has_one = expectations.any(|expect| expect.contains(Version::PLACEHOLDER));
        let is_server = tool.probes.iter().any(|probe| probe.get_ref().stdin.is_some());
        !has_one && !is_server && tool.lock_inputs().is_none() && !tool.bin.as_ref().is_some_and(BTreeMap::is_empty)
    }

    fn check_scheme(&mut self, key: &str, url: &str, span: Range<usize>) {
        if url.trim().to_lowercase().starts_with("http:") {
            let message = format!("`{key}` is plain http, so `update` would trust what anyone on the way sends");
            self.note(Rule::PlainHttp, Severity::Warning, span, message, "use https");
        }
    }

    /// The position of the tool's table.
    fn header(&self) -> Range<usize> {
        self.pin.manifest.document.tools[self.pin.name].span()
    }

    fn note(&mut self, rule: Rule, severity: Severity, span: Range<usize>, message: impl Into<String>, help: &str) {
        let mut error = self.pin.manifest.fault(span, message).hint(help);
        error.code = match rule {
            Rule::MissingTarget => Code::NoArtifact,
            Rule::BadLock => Code::BadLock,
            _ => Code::BadManifest,
        };
        let line = error.excerpt.as_ref().map_or(0, |excerpt| excerpt.line);
        let message = error.message.clone();
        self.findings.push(Finding { rule, severity, line, message, help: help.to_owned(), error });
    }
}

/// A static or baseline build may be published under two names, and so may a universal one for macOS.
fn may_share_a_build(a: Target, b: Target) -> bool {
    match (a, b) {
        (Target::Only(a), Target::Only(b)) => a.os == b.os && (a.arch == b.arch || a.os == Os::Macos),
        _ => true,
    }
}
