//! Weighs the attestations of a set of files, and decides what they mean for a known or an unknown signer.

use std::io::BufRead;

use sha2::{Digest as _, Sha512};

use crate::{
    maintain::{
        context::ToolContext,
        own_files::HashedFile,
        report::SignerStatus,
        upstream::provenance::{Attestation, Provenance},
    },
    model::{Algorithm, Code, Download, Error, Expected, Result, Signer, Source, comma_list},
    sys::pipe::PipeReader,
};

/// What is published about who built a file.
#[derive(Debug, Clone)]
pub enum Evidence {
    /// There is at least one signer.
    Signed(Vec<Signer>),
    /// It has no attestation at all.
    NoAttestation,
    /// It has attestations, but they do not say who built it, for this reason.
    Unusable(String),
    /// An attestation fails verification, for this reason.
    Invalid(String),
    /// The server answers, but not this question, as some mirrors do.
    Withheld(Error),
    Unreachable(Error),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass(SignerStatus),
    Refuse,
    CannotTell,
}

/// The evidence for a set of files, with the file that decided it.
pub struct FileEvidence {
    pub evidence: Evidence,
    pub file: String,
}

/// Whether an attestation must be about the very bytes of its file.
#[derive(Clone, Copy, PartialEq)]
pub enum DigestCheck {
    Required,
    /// The old version is asked about only to learn its signer, so it is not downloaded again. Forging a statement
    /// about other bytes is no easier.
    Skipped,
}

impl Evidence {
    pub fn signers(&self) -> &[Signer] {
        match self {
            Self::Signed(signers) => signers,
            _ => &[],
        }
    }

    pub fn verdict(&self, known: Option<&Signer>) -> Verdict {
        match (self, known) {
            (Self::Invalid(_), _) => Verdict::Refuse,
            (Self::Unreachable(_), _) | (Self::Withheld(_), Some(_)) => Verdict::CannotTell,
            (Self::Withheld(_), None) => Verdict::Pass(SignerStatus::Unknown),
            (Self::Signed(_), None) => Verdict::Pass(SignerStatus::New),
            (Self::NoAttestation | Self::Unusable(_), None) => Verdict::Pass(SignerStatus::Unsigned),
            (Self::Signed(signers), Some(known)) if signers.iter().any(|signer| signer.is(known)) => {
                Verdict::Pass(SignerStatus::Same)
            }
            (Self::Signed(_) | Self::NoAttestation | Self::Unusable(_), Some(_)) => Verdict::Refuse,
        }
    }
}

/// Finds the signers that all of `files` have in common. It stops at the first file that has none of them.
pub fn gather(
    context: &ToolContext,
    provenance: &Provenance,
    files: &[&HashedFile],
    digest_check: DigestCheck,
) -> Result<FileEvidence> {
    let mut finding = FileEvidence { evidence: Evidence::NoAttestation, file: String::new() };
    for file in files {
        let evidence = match provenance.attestations(&file.source, file.sha256) {
            Ok(attestations) => weigh(context, file, attestations, digest_check)?,
            Err(failure) => match (failure.status(), failure.error.code) {
                (Some(400..=407 | 501), _) => Evidence::Withheld(failure.error),
                (_, Code::Unreachable | Code::RateLimited) => Evidence::Unreachable(failure.error),
                _ => return Err(failure.error),
            },
        };
        finding = FileEvidence { evidence: combine(&finding.evidence, evidence), file: file.source.to_string() };
        if finding.evidence.signers().is_empty() {
            break;
        }
    }
    Ok(finding)
}

/// One good attestation is enough, since anyone who may write to a repository can add bad ones.
fn weigh(
    context: &ToolContext,
    file: &HashedFile,
    attestations: Vec<Attestation>,
    digest_check: DigestCheck,
) -> Result<Evidence> {
    let mut signers = Vec::new();
    let mut invalid = None;
    let mut unusable = None;
    for attestation in attestations {
        match attestation {
            Attestation::Valid { signer, digest } => {
                if digest_check == DigestCheck::Skipped || has_digest(context, file, &digest)? {
                    signers.push(signer);
                } else {
                    invalid = Some(Evidence::Invalid("it is for other bytes".to_owned()));
                }
            }
            Attestation::Invalid(why) => invalid = Some(Evidence::Invalid(why)),
            Attestation::Irrelevant(why) => {
                unusable = Some(Evidence::Unusable(format!("its attestation does not count: {why}")));
            }
        }
    }
    if !signers.is_empty() {
        return Ok(Evidence::Signed(signers));
    }
    Ok(invalid.or(unusable).unwrap_or(Evidence::NoAttestation))
}

/// Adds the evidence for one more file to that for the files before it.
fn combine(before: &Evidence, next: Evidence) -> Evidence {
    let (Evidence::Signed(earlier), Evidence::Signed(signers)) = (before, &next) else {
        return next;
    };
    let common: Vec<_> =
        signers.iter().filter(|signer| earlier.iter().any(|other| other.is(signer))).cloned().collect();
    if common.is_empty() {
        let (signers, earlier) = (comma_list(signers), comma_list(earlier));
        return Evidence::Unusable(format!("it is signed by {signers}, and another file by {earlier}"));
    }
    Evidence::Signed(common)
}

/// npm signs a SHA-512, so a package is read again unless it has matched that very digest already.
fn has_digest(context: &ToolContext, file: &HashedFile, digest: &[u8]) -> Result<bool> {
    if !matches!(file.source, Source::Npm { .. }) {
        return Ok(digest == file.sha256.as_bytes());
    }
    let mut matched = file.published_digests.iter();
    if matched.any(|published| published.algorithm == Algorithm::Sha512 && published.digests == [digest]) {
        return Ok(true);
    }

    let download =
        Download { source: file.source.clone(), expected: Expected::Pin { sha256: file.sha256, size: None } };
    let acquired = context.acquirer().acquire(&[&download], context.reporter, &mut |_, bytes| sha512(bytes))?;
    Ok(acquired.value == digest)
}

fn sha512(mut bytes: PipeReader) -> Result<Vec<u8>> {
    let mut hasher = Sha512::new();
    loop {
        let chunk = bytes.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hasher.finalize().to_vec());
        }
        hasher.update(chunk);
        let length = chunk.len();
        bytes.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use super::{Evidence::*, SignerStatus, Verdict::*, *};

    #[test]
    fn each_verdict() {
        let signer = |repository: &str, id, workflow: &str| Signer {
            repository: repository.to_owned(),
            id,
            workflow: workflow.to_owned(),
        };
        let (ours, renamed) = (signer("acme/demo", 1, "release.yml"), signer("acme/new", 1, "release.yml"));
        let (namesake, sibling) = (signer("acme/demo", 2, "release.yml"), signer("acme/demo", 1, "test.yml"));
        let cases = [
            (Signed(vec![ours.clone()]), Pass(SignerStatus::Same), Pass(SignerStatus::New)),
            (Signed(vec![sibling.clone(), renamed]), Pass(SignerStatus::Same), Pass(SignerStatus::New)),
            (Signed(vec![namesake, sibling]), Refuse, Pass(SignerStatus::New)),
            (NoAttestation, Refuse, Pass(SignerStatus::Unsigned)),
            (Unusable(String::new()), Refuse, Pass(SignerStatus::Unsigned)),
            (Invalid(String::new()), Refuse, Refuse),
            (Withheld(Code::Unreachable.because("")), CannotTell, Pass(SignerStatus::Unknown)),
            (Unreachable(Code::Unreachable.because("")), CannotTell, CannotTell),
        ];
        for (evidence, if_known, if_unknown) in cases {
            assert_eq!(evidence.verdict(Some(&ours)), if_known, "{evidence:?}");
            assert_eq!(evidence.verdict(None), if_unknown, "{evidence:?}");
        }
    }
}
