//! The second step of the pipeline: check that a release comes from the workflow that built the one before.

use std::collections::BTreeSet;

use toml::Value;

use super::{
    download::Downloaded,
    evidence::{self, DigestCheck, Evidence, FileEvidence, Verdict},
};
use crate::{
    maintain::{
        context::ToolContext,
        own_files::{self, HashedFile},
        report::{SignerReport, SignerStatus},
        upstream::provenance::{Provenance, ROOTS_VARIABLE},
    },
    model::{Code, Error, Publisher, Result, Signer, Signers, ToolName, comma_list},
};

/// Proof that the signer of a download has been checked. Only `Downloaded::check_signer` can make one.
pub struct SignerChecked<'p>(Downloaded<'p>);

impl<'p> SignerChecked<'p> {
    pub fn into_signers(self) -> Vec<SignerReport> {
        self.0.details.signers
    }

    pub(super) fn into_inner(self) -> Downloaded<'p> {
        self.0
    }
}

impl<'p> Downloaded<'p> {
    pub fn check_signer(mut self, context: &ToolContext) -> Result<SignerChecked<'p>> {
        // Format 1 cannot record a signer, so there is none to hold a release to.
        if context.is_format_1() {
            return Ok(SignerChecked(self));
        }
        let check = SignerCheck {
            context,
            provenance: Provenance::new(&context.upstreams, context.reporter),
            tool: &self.draft.name,
            recorded: self.previous.map(|pin| pin.tool.signers()).unwrap_or_default(),
            pinned_files: match self.previous {
                Some(pin) => own_files::of_pin(pin)?,
                None => Vec::new(),
            },
        };
        let reports = check.run(&self.own_files)?;

        let mut signers = check.recorded.clone();
        for report in &reports {
            match &report.signer {
                Some(signer) => signers.insert(report.publisher, signer.clone()),
                None => signers.remove(&report.publisher),
            };
        }
        if signers != check.recorded {
            self.write_signers(&signers)?;
        }
        self.details.signers = reports;
        Ok(SignerChecked(self))
    }

    fn write_signers(&mut self, signers: &Signers) -> Result<()> {
        if signers.is_empty() {
            self.draft.keys.remove("signer");
            return Ok(());
        }
        let value = Value::try_from(signers)
            .map_err(|error| Code::WrongSigner.because(format!("its signer cannot be recorded: {error}")))?;
        self.draft.set("signer", value);
        Ok(())
    }
}

struct SignerCheck<'a> {
    context: &'a ToolContext<'a>,
    provenance: Provenance<'a>,
    tool: &'a ToolName,
    recorded: Signers,
    /// The files of the version that is pinned now. A new tool has none.
    pinned_files: Vec<HashedFile>,
}

impl SignerCheck<'_> {
    fn run(&self, files: &[HashedFile]) -> Result<Vec<SignerReport>> {
        let mut publishers: BTreeSet<_> = files.iter().filter_map(|file| self.publisher_of(file)).collect();
        // Moving the files to a server that keeps no attestations must not get rid of the signer.
        let on_plain_server = files.iter().find(|file| self.publisher_of(file).is_none());
        if on_plain_server.is_some() {
            publishers.extend(self.recorded.keys());
        }

        let mut reports = Vec::new();
        for publisher in publishers {
            let mut own = self.files_from(publisher, files);
            if own.is_empty() {
                own.extend(on_plain_server);
            }
            reports.push(self.check_publisher(publisher, &own)?);
        }
        Ok(reports)
    }

    fn check_publisher(&self, publisher: Publisher, files: &[&HashedFile]) -> Result<SignerReport> {
        let reporter = self.context.reporter;
        reporter.step(format!("asking {publisher} who built it"));
        let known = self.known_signers(publisher)?;
        let finding = evidence::gather(self.context, &self.provenance, files, DigestCheck::Required)?;

        // Either version may have several signers. One that both have is preferred.
        let found = finding.evidence.signers();
        let previous = first_shared(&known, found).or(known.first()).cloned();
        let signer = first_shared(found, previous.as_slice()).or(found.first()).cloned();

        let mut reason = None;
        let status = match (finding.evidence.verdict(previous.as_ref()), &finding.evidence) {
            (Verdict::Pass(status), Evidence::Withheld(error)) => {
                reporter.warn(format!("could not ask who built it, so no signer is recorded: {error}"));
                status
            }
            (Verdict::Pass(status), Evidence::Unusable(why)) => {
                reporter.warn(format!("no signer is recorded for {}, because {why}", finding.file));
                reason = Some(why.clone());
                status
            }
            (Verdict::Pass(status), _) => status,
            (_, Evidence::Withheld(error) | Evidence::Unreachable(error)) => {
                return Err(could_not_ask(&format!("who built {}", finding.file), error));
            }
            _ => {
                self.refuse_unless_accepted(publisher, &finding, previous.as_ref())?;
                SignerStatus::Accepted
            }
        };
        Ok(SignerReport { publisher, status, signer, previous, reason })
    }

    /// The recorded signer. If there is none, those who signed the pinned version.
    fn known_signers(&self, publisher: Publisher) -> Result<Vec<Signer>> {
        if let Some(recorded) = self.recorded.get(&publisher) {
            return Ok(vec![recorded.clone()]);
        }
        match self.evidence_for_pinned(publisher)? {
            Evidence::Unreachable(error) => Err(could_not_ask("who built the pinned version", &error)),
            evidence => Ok(evidence.signers().to_vec()),
        }
    }

    fn refuse_unless_accepted(
        &self,
        publisher: Publisher,
        finding: &FileEvidence,
        known: Option<&Signer>,
    ) -> Result<()> {
        let FileEvidence { evidence, file } = finding;
        let expected = comma_list(known);
        let problem = match evidence {
            Evidence::Invalid(why) => format!("{file} has a bad signature: {why}"),
            Evidence::NoAttestation => format!("{file} should be signed by {expected}, but it has no attestation"),
            Evidence::Unusable(why) => format!("{file} should be signed by {expected}, but {why}"),
            _ => format!("{file} is signed by {}, not by {expected}", comma_list(evidence.signers())),
        };
        if self.context.allow.accept_signer {
            self.context.reporter.warn(format!("accepted: {problem}"));
            return Ok(());
        }

        let mut hint = "do not trust it until its publisher explains".to_owned();
        if matches!(evidence, Evidence::Invalid(_)) {
            hint += &format!("; newer trust roots can be named in {ROOTS_VARIABLE}");
        } else if evidence.signers().is_empty() && self.evidence_for_pinned(publisher)?.signers().is_empty() {
            hint += "; the pinned version shows none here either, so a mirror may have stripped them";
        }
        if known.is_some() || !self.files_from(publisher, &self.pinned_files).is_empty() {
            hint += &format!("; `hatpin update --accept-signer {}` takes it anyway", self.tool);
        }
        Err(Code::WrongSigner.because(problem).hint(hint))
    }

    fn evidence_for_pinned(&self, publisher: Publisher) -> Result<Evidence> {
        let files = self.files_from(publisher, &self.pinned_files);
        Ok(evidence::gather(self.context, &self.provenance, &files, DigestCheck::Skipped)?.evidence)
    }

    fn files_from<'f>(&self, publisher: Publisher, files: &'f [HashedFile]) -> Vec<&'f HashedFile> {
        files.iter().filter(|file| self.publisher_of(file) == Some(publisher)).collect()
    }

    fn publisher_of(&self, file: &HashedFile) -> Option<Publisher> {
        self.context.upstreams.publisher_of(&file.source)
    }
}

/// The first of `signers` that is also among `others`.
fn first_shared<'s>(signers: &'s [Signer], others: &[Signer]) -> Option<&'s Signer> {
    signers.iter().find(|signer| others.iter().any(|other| signer.is(other)))
}

fn could_not_ask(question: &str, error: &Error) -> Error {
    error.code.because(format!("could not ask {question}: {error}")).hint(
        "try again later, or where attestations can be read: \
         a mirror may not pass them on, and a token may need access",
    )
}
