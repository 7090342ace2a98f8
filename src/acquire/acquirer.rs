//! The places that a download can come from, and the result of getting one.

use super::shared::SharedCache;
use crate::{
    cache::Cache,
    http::Http,
    model::{Code, Digest, Result},
    registry::{npm::Npm, pypi::PythonIndex},
    sys::pipe::PipeReader,
};

/// Everything that is needed to get a download.
#[derive(Clone, Copy)]
pub struct Acquirer<'a> {
    pub http: &'a Http<'a>,
    pub npm: &'a Npm<'a>,
    pub index: &'a PythonIndex<'a>,
    pub cache_mode: CacheMode<'a>,
    pub shared: &'a [SharedCache],
    /// How many files to get at once.
    pub jobs: usize,
}

/// Whether downloads go through the local cache.
#[derive(Clone, Copy)]
pub enum CacheMode<'a> {
    /// There is no cache, for this reason.
    Off(&'static str),
    /// A download that cannot be cached gets a warning.
    WherePossible(&'a Cache),
    /// A download that cannot be cached is an error.
    Required(&'a Cache),
}

impl<'a> CacheMode<'a> {
    pub fn cache(self) -> Option<&'a Cache> {
        match self {
            Self::Off(_) => None,
            Self::WherePossible(cache) | Self::Required(cache) => Some(cache),
        }
    }

    /// The cache, for a command that cannot work without one.
    pub fn require(self) -> Result<&'a Cache> {
        match self {
            Self::Off(why) => Err(Code::Usage
                .because(format!("this needs a cache, but {why}"))
                .hint("pass --cache-dir DIR, and not --no-cache")),
            Self::WherePossible(cache) | Self::Required(cache) => Ok(cache),
        }
    }
}

/// A download that has been verified.
pub struct Acquired<T> {
    /// Which of the alternatives it was.
    pub index: usize,
    pub sha256: Digest,
    pub size: u64,
    /// Whether it came from the local cache.
    pub cached: bool,
    /// What the consumer made of the bytes.
    pub value: T,
}

/// Takes the index of an alternative, and its bytes as they arrive. The bytes are not verified yet: the result is
/// dropped unless their digest turns out to match, and the consumer may then be called again for another attempt.
pub type Consumer<'c, T> = &'c mut dyn FnMut(usize, PipeReader) -> Result<T>;
