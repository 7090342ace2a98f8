//! Where a file is downloaded from, and what it must hash to.

use std::fmt;

use url::Url;

use super::{Digest, PackageName, PublishedDigest, Version, WheelName};

/// Where a file comes from. The version is already filled in, and no mirror has been applied yet.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Url(Url),
    Npm {
        package: PackageName,
        version: Version,
    },
    /// A file in a Python package index.
    Wheel(WheelName),
    /// A source distribution in a Python package index.
    Sdist {
        project: String,
        version: String,
        file: String,
    },
}

/// The kinds of source that `--source` chooses between.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum SourceKind {
    Url,
    Npm,
    Pypi,
}

impl Source {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Url(_) => "url",
            Self::Npm { .. } => "npm",
            Self::Wheel(_) | Self::Sdist { .. } => "pypi",
        }
    }

    /// Text that tells sources apart. Never print it: unlike the displayed form, it keeps the query, which may be
    /// secret.
    pub fn identity(&self) -> String {
        match self {
            Self::Url(url) => {
                format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterQuery])
            }
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => f.write_str(&redacted(url)),
            Self::Npm { package, version } => write!(f, "npm:{package}@{version}"),
            Self::Wheel(wheel) => write!(f, "pypi:{wheel}"),
            Self::Sdist { file, .. } => write!(f, "pypi:{file}"),
        }
    }
}

impl serde::Serialize for Source {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Formats a URL for output. The user, password and query are left out, because they may hold credentials.
pub fn redacted(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
}

/// One file to download, and how to verify it.
#[derive(Debug, Clone)]
pub struct Download {
    pub source: Source,
    pub expected: Expected,
}

/// What a download is verified against.
#[derive(Debug, Clone)]
pub enum Expected {
    /// The digest in a manifest or a lock.
    Pin { sha256: Digest, size: Option<u64> },
    /// The digests of an override, which may cover several targets and sources.
    AnyOf(Vec<Digest>),
    /// Whatever the source serves now, provided that it matches every published digest. Caches are not used.
    FirstUse(Vec<PublishedDigest>),
}

impl Download {
    pub fn first_use(source: Source, published_digests: impl IntoIterator<Item = PublishedDigest>) -> Self {
        Self { source, expected: Expected::FirstUse(published_digests.into_iter().collect()) }
    }
}

impl Expected {
    /// The SHA-256 digests that are acceptable. On first use there are none.
    pub fn digests(&self) -> &[Digest] {
        match self {
            Self::Pin { sha256, .. } => std::slice::from_ref(sha256),
            Self::AnyOf(digests) => digests,
            Self::FirstUse(_) => &[],
        }
    }

    pub fn published_digests(&self) -> &[PublishedDigest] {
        match self {
            Self::FirstUse(published_digests) => published_digests,
            _ => &[],
        }
    }

    pub fn size(&self) -> Option<u64> {
        match self {
            Self::Pin { size, .. } => *size,
            _ => None,
        }
    }

    pub fn is_pin(&self) -> bool {
        matches!(self, Self::Pin { .. })
    }
}
