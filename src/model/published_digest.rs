//! Digests that a publisher or a registry states for a file.

use base64::prelude::*;

use super::Digest;

/// A digest that someone else states for a file. A first download is checked against it, but the pin always holds the
/// SHA-256 that hatpin computed itself.
#[derive(Debug, Clone)]
pub struct PublishedDigest {
    pub origin: DigestOrigin,
    pub algorithm: Algorithm,
    /// The file must match one of these. A checksum file may list the same name in several directories.
    pub digests: Vec<Vec<u8>>,
}

/// Where a published digest was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DigestOrigin {
    /// The manifest or a lock, for a file that is downloaded anew.
    Pin,
    GithubDigest,
    NpmIntegrity,
    IndexDigest,
    ChecksumFile,
    AcpRegistry,
    MiseLock,
    /// `add --sha256`.
    Given,
}

/// The hash function of a published digest.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    Sha1,
    Sha256,
    Sha512,
    Blake3,
}

impl PublishedDigest {
    pub fn sha256(origin: DigestOrigin, digests: &[Digest]) -> Self {
        let digests = digests.iter().map(|digest| digest.as_bytes().to_vec()).collect();
        Self { origin, algorithm: Algorithm::Sha256, digests }
    }

    /// Parses npm's `integrity` field, and keeps the digests of the strongest algorithm in it. Packages from before
    /// 2017 may have only SHA-1. If the text cannot be parsed, no file matches the result.
    pub fn of_npm(integrity: &str) -> Self {
        const STRONGEST_FIRST: [(&str, Algorithm); 3] =
            [("sha512-", Algorithm::Sha512), ("sha256-", Algorithm::Sha256), ("sha1-", Algorithm::Sha1)];

        let strongest = STRONGEST_FIRST.into_iter().find(|(prefix, _)| integrity.contains(prefix));
        let (prefix, algorithm) = strongest.unwrap_or(STRONGEST_FIRST[0]);

        let mut digests = Vec::new();
        for hash in integrity.split_whitespace() {
            let Some(value) = hash.strip_prefix(prefix) else {
                continue;
            };
            // Options may follow a question mark.
            let encoded = value.split('?').next().unwrap_or_default();
            if let Ok(digest) = BASE64_STANDARD.decode(encoded) {
                digests.push(digest);
            }
        }
        Self { origin: DigestOrigin::NpmIntegrity, algorithm, digests }
    }
}

impl DigestOrigin {
    /// The name that the JSON field `checked_against` uses.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pin => "pin",
            Self::GithubDigest => "github-digest",
            Self::NpmIntegrity => "npm-integrity",
            Self::IndexDigest => "index-digest",
            Self::ChecksumFile => "checksum-file",
            Self::AcpRegistry => "acp-registry",
            Self::MiseLock => "mise-lock",
            Self::Given => "given-sha256",
        }
    }
}
