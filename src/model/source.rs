use std::fmt;

use url::Url;

use super::{Digest, PackageName, PublishedDigest, Version, WheelName};

/// Where bytes come from: with the version filled in, and before any mirror.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Url(Url),
    Npm {
        package: PackageName,
        version: Version,
    },
    /// A file in a Python package index.
    Wheel(WheelName),
    /// A source archive there.
    Sdist {
        project: String,
        version: String,
        file: String,
    },
}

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

    /// Tells sources apart. Unlike the displayed form it keeps the query, which may be secret.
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
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

/// A URL fit for output: without the user, password and query, where credentials travel.
pub fn redacted(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
}

/// One file to get, and how to recognise it.
#[derive(Debug, Clone)]
pub struct Download {
    pub source: Source,
    pub expected: Expected,
}

#[derive(Debug, Clone)]
pub enum Expected {
    Pin {
        sha256: Digest,
        size: Option<u64>,
    },
    /// The digests of an override, which may cover several targets and sources.
    AnyOf(Vec<Digest>),
    /// Whatever the source serves now, if it agrees with each claim. No cache is asked.
    FirstUse(Vec<PublishedDigest>),
}

impl Download {
    pub fn first_use(source: Source, published_digests: impl IntoIterator<Item = PublishedDigest>) -> Self {
        Self { source, expected: Expected::FirstUse(published_digests.into_iter().collect()) }
    }
}

impl Expected {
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
