use base64::prelude::*;

use super::Digest;

/// What someone says that a file hashes to. It checks hatpin's own digest, and is never pinned in its place.
#[derive(Debug, Clone)]
pub struct PublishedDigest {
    pub origin: DigestOrigin,
    pub algorithm: Algorithm,
    /// Any of them will do: a list may have the file's name in several directories.
    pub digests: Vec<Vec<u8>>,
}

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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Algorithm {
    Sha1,
    Sha256,
    Sha512,
    Blake3,
}

impl PublishedDigest {
    pub fn sha256(origin: DigestOrigin, digests: &[Digest]) -> Self {
        Self { origin, algorithm: Algorithm::Sha256, digests: digests.iter().map(|it| it.as_bytes().into()).collect() }
    }

    /// Packages from before 2017 may have only SHA-1. Text that cannot be read matches nothing.
    pub fn of_npm(integrity: &str) -> Self {
        let known = [("sha512-", Algorithm::Sha512), ("sha256-", Algorithm::Sha256), ("sha1-", Algorithm::Sha1)];
        let (prefix, algorithm) = known.into_iter().find(|(prefix, _)| integrity.contains(prefix)).unwrap_or(known[0]);
        let stated = integrity.split_whitespace().filter_map(|hash| hash.strip_prefix(prefix)?.split('?').next());
        let digests = stated.filter_map(|text| BASE64_STANDARD.decode(text).ok()).collect();
        Self { origin: DigestOrigin::NpmIntegrity, algorithm, digests }
    }
}

impl DigestOrigin {
    /// Public, as `checked_against`.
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
