//! Whether a release comes from the workflow that built the one before.

use std::{collections::BTreeSet, io::BufRead};

use serde::Serialize;
use sha2::{Digest as _, Sha512};

use super::upstream::{
    Upstreams,
    provenance::{Attestation, Provenance, ROOTS_VARIABLE},
};
use crate::{
    acquire::Acquirer,
    model::{
        Algorithm, Code, Digest, Download, Error, Expected, PublishedDigest, Publisher, Reporter, Result, Signer,
        Signers, Source, ToolName, comma_list,
    },
    sys::pipe::PipeReader,
};

/// One of a tool's own files.
#[derive(Clone)]
pub struct HashedFile {
    pub source: Source,
    pub sha256: Digest,
    /// Those that its bytes were found to match.
    pub published_digests: Vec<PublishedDigest>,
}

/// What one publisher's attestations came to.
#[derive(Serialize)]
pub struct SignerReport {
    pub publisher: Publisher,
    pub status: SignerStatus,
    /// The one to record.
    pub signer: Option<Signer>,
    /// The one that was recorded, or that signed the pinned version.
    pub previous: Option<Signer>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SignerStatus {
    /// The signer is the one that was known.
    Same,
    /// It is signed, and no signer was known.
    New,
    /// Not by the known signer, and the user has accepted that.
    Accepted,
    Unsigned,
    /// The server would not say, and no signer was known.
    Unknown,
}

/// What is published about a file.
#[derive(Debug, Clone)]
enum Evidence {
    /// Never empty.
    Signed(Vec<Signer>),
    /// With the reason.
    Unsigned(String),
    Invalid(String),
    /// The server answers, but not this question, as some mirrors do.
    Withheld(Error),
    Unreachable(Error),
}

#[derive(Debug, PartialEq, Eq)]
enum Verdict {
    Pass(SignerStatus),
    Refuse,
    CannotTell,
}

fn judge(known: Option<&Signer>, found: &Evidence) -> Verdict {
    match (known, found) {
        (Some(known), Evidence::Signed(by)) if by.iter().any(|by| by.is(known)) => Verdict::Pass(SignerStatus::Same),
        (Some(_), Evidence::Signed(_) | Evidence::Unsigned(_)) | (_, Evidence::Invalid(_)) => Verdict::Refuse,
        (Some(_), Evidence::Withheld(_)) | (_, Evidence::Unreachable(_)) => Verdict::CannotTell,
        (None, Evidence::Signed(_)) => Verdict::Pass(SignerStatus::New),
        (None, Evidence::Unsigned(_)) => Verdict::Pass(SignerStatus::Unsigned),
        (None, Evidence::Withheld(_)) => Verdict::Pass(SignerStatus::Unknown),
    }
}

/// The check of one tool's files.
pub struct SignerCheck<'a> {
    pub tool: &'a ToolName,
    pub recorded: &'a Signers,
    /// The files of the version that is being left, if any.
    pub pinned: &'a [HashedFile],
    /// The user takes another signer, or none.
    pub is_waived: bool,
    pub acquirer: &'a Acquirer<'a>,
    pub upstreams: &'a Upstreams<'a>,
    pub reporter: Reporter<'a>,
}

impl SignerCheck<'_> {
    pub fn run(&self, files: &[HashedFile]) -> Result<Vec<SignerReport>> {
        let provenance = Provenance::new(self.upstreams, self.reporter);
        let publisher = |file: &HashedFile| provenance.publisher(&file.source);
        let mut publishers: BTreeSet<_> = files.iter().filter_map(publisher).collect();
        // A move to a server that keeps no attestations must not shed the signer.
        let stray = files.iter().find(|file| publisher(file).is_none());
        publishers.extend(self.recorded.keys().filter(|_| stray.is_some()));

        let mut vouched = Vec::new();
        for at in publishers {
            let pinned = Vec::from_iter(self.pinned.iter().filter(|file| publisher(file) == Some(at)));
            let mut files = Vec::from_iter(files.iter().filter(|file| publisher(file) == Some(at)));
            files.extend(stray.filter(|_| files.is_empty()));
            vouched.push(self.at_publisher(&provenance, at, &pinned, &files)?);
        }
        Ok(vouched)
    }

    fn at_publisher(
        &self,
        provenance: &Provenance,
        publisher: Publisher,
        pinned: &[&HashedFile],
        files: &[&HashedFile],
    ) -> Result<SignerReport> {
        self.reporter.step(format!("asking {publisher} who built it"));
        // The pinned bytes are not downloaded for this: a statement of any digest costs a forger the same.
        let of_pinned = || self.evidence(provenance, pinned, false).map(|(found, _)| found);
        let recorded = self.recorded.get(&publisher).cloned();
        let learnt = match recorded.is_none().then(of_pinned).transpose()? {
            Some(Evidence::Signed(by)) => by,
            Some(Evidence::Unreachable(error)) => return Err(could_not_ask("who built the pinned version", &error)),
            _ => Vec::new(),
        };
        let (found, source) = self.evidence(provenance, files, true)?;
        let by = if let Evidence::Signed(by) = &found { &by[..] } else { &[] };
        let previous = recorded.or_else(|| learnt.into_iter().min_by_key(|old| !by.iter().any(|new| new.is(old))));
        let signer = by.iter().min_by_key(|new| !previous.as_ref().is_some_and(|old| new.is(old))).cloned();

        let (known, tool) = (comma_list(&previous), self.tool);
        let status = match (judge(previous.as_ref(), &found), &found) {
            (Verdict::Pass(standing), Evidence::Withheld(error)) => {
                self.reporter.warn(format!("could not ask who built it, so no signer is recorded: {error}"));
                standing
            }
            (Verdict::Pass(standing), _) => standing,
            (_, Evidence::Withheld(error) | Evidence::Unreachable(error)) => {
                return Err(could_not_ask(&format!("who built {source}"), error));
            }
            (_, found) => {
                let problem = match found {
                    Evidence::Invalid(why) => format!("{source} has a bad signature: {why}"),
                    Evidence::Unsigned(why) => format!("{source} should be signed by {known}, but {why}"),
                    _ => format!("{source} is signed by {}, not by {known}", comma_list(by)),
                };
                if !self.is_waived {
                    let doubt = match found {
                        Evidence::Invalid(_) => format!("; newer trust roots can be named in {ROOTS_VARIABLE}"),
                        Evidence::Unsigned(_) if !matches!(of_pinned()?, Evidence::Signed(_)) => {
                            "; the pinned version shows none here either, so a mirror may have stripped them".to_owned()
                        }
                        _ => String::new(),
                    };
                    let way = match previous.is_some() || !pinned.is_empty() {
                        true => format!("; `hatpin update --accept-signer {tool}` takes it anyway"),
                        false => String::new(),
                    };
                    let hint = format!("do not trust it until its publisher explains{doubt}{way}");
                    return Err(Code::WrongSigner.because(problem).hint(hint));
                }
                self.reporter.warn(format!("accepted: {problem}"));
                SignerStatus::Accepted
            }
        };
        Ok(SignerReport { publisher, status, signer, previous })
    }

    /// Who signed all of `files`, and the last one that was asked about. It stops at the first that breaks the row.
    fn evidence(
        &self,
        provenance: &Provenance,
        files: &[&HashedFile],
        binds_bytes: bool,
    ) -> Result<(Evidence, String)> {
        let mut so_far = (Evidence::Unsigned("there is no file".to_owned()), String::new());
        for file in files {
            let found = match provenance.attestations(&file.source, file.sha256) {
                Ok(attestations) => self.weigh(file, attestations, binds_bytes)?,
                Err(failure) => match (failure.status(), failure.error.code) {
                    (Some(400..=407 | 501), _) => Evidence::Withheld(failure.error),
                    (_, Code::Unreachable | Code::RateLimited) => Evidence::Unreachable(failure.error),
                    _ => return Err(failure.error),
                },
            };
            so_far = (together(so_far.0, found), file.source.to_string());
            if !matches!(so_far.0, Evidence::Signed(_)) {
                break;
            }
        }
        Ok(so_far)
    }

    /// One good statement is enough, since anyone who may write to a repository can add others.
    fn weigh(&self, file: &HashedFile, attestations: Vec<Attestation>, binds_bytes: bool) -> Result<Evidence> {
        let (mut signers, mut otherwise) = (Vec::new(), Evidence::Unsigned("it has no attestation".to_owned()));
        for attestation in attestations {
            match attestation {
                Attestation::BuiltTree { by, digest } if !binds_bytes || self.has_digest(file, &digest)? => {
                    signers.push(by)
                }
                Attestation::BuiltTree { .. } => otherwise = Evidence::Invalid("it is for other bytes".to_owned()),
                Attestation::Invalid(why) => otherwise = Evidence::Invalid(why),
                Attestation::Irrelevant(_) if matches!(otherwise, Evidence::Invalid(_)) => {}
                Attestation::Irrelevant(why) => {
                    otherwise = Evidence::Unsigned(format!("its attestation does not count: {why}"))
                }
            }
        }
        Ok(if signers.is_empty() { otherwise } else { Evidence::Signed(signers) })
    }

    /// npm signs a SHA-512. The file is read again unless it has matched one already.
    fn has_digest(&self, HashedFile { source, sha256, published_digests }: &HashedFile, digest: &[u8]) -> Result<bool> {
        if !matches!(source, Source::Npm { .. }) {
            return Ok(digest == sha256.as_bytes());
        }
        if published_digests.iter().any(|published_digest| {
            published_digest.algorithm == Algorithm::Sha512 && published_digest.digests == [digest]
        }) {
            return Ok(true);
        }
        let mut hash = |_, mut bytes: PipeReader| {
            let mut hasher = Sha512::new();
            while let chunk @ [_, ..] = bytes.fill_buf()? {
                hasher.update(chunk);
                let count = chunk.len();
                bytes.consume(count);
            }
            Ok(hasher.finalize())
        };
        let download = Download { source: source.clone(), expected: Expected::Pin { sha256: *sha256, size: None } };
        Ok(self.acquirer.acquire(&[&download], self.reporter, &mut hash)?.value[..] == *digest)
    }
}

fn could_not_ask(what: &str, error: &Error) -> Error {
    let error = error.code.because(format!("could not ask {what}: {error}"));
    error.hint("try again later, or where attestations can be read: a mirror may not pass them on, and a token may need access")
}

/// The evidence for the files so far, and one more.
fn together(before: Evidence, next: Evidence) -> Evidence {
    let (Evidence::Signed(before), Evidence::Signed(by)) = (&before, &next) else {
        return next;
    };
    let common = Vec::from_iter(by.iter().filter(|by| before.iter().any(|it| it.is(by))).cloned());
    match common.is_empty() {
        false => Evidence::Signed(common),
        true => Evidence::Unsigned(format!(
            "it is signed by {}, and another file by {}",
            comma_list(by),
            comma_list(before)
        )),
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
            (Unsigned(String::new()), Refuse, Pass(SignerStatus::Unsigned)),
            (Invalid(String::new()), Refuse, Refuse),
            (Withheld(Code::Unreachable.because("")), CannotTell, Pass(SignerStatus::Unknown)),
            (Unreachable(Code::Unreachable.because("")), CannotTell, CannotTell),
        ];
        for (found, if_known, if_not) in cases {
            assert_eq!((judge(Some(&ours), &found), judge(None, &found)), (if_known, if_not), "{found:?}");
        }
    }
}
