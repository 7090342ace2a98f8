//! Gets verified bytes: from the cache, a shared cache or the sources, in that order. Every decision of trust is here.

mod attempt;
mod batch;
mod open;
mod shared;
mod stream;
mod verdict;

pub use batch::{acquire_all, hash_all};
pub use shared::SharedCache;
pub use verdict::{accept_change, require_locked, require_same_programs, require_tree};

use self::{attempt::Attempt, verdict::SourceFailure};
use crate::{
    cache::Cache,
    http::{FailureKind, Http, RetryPolicy},
    model::{Code, Digest, Download, Error, Expected, Reporter, Result, Source},
    registry::npm::Npm,
    registry::pypi::PythonIndex,
    sys::{files, pipe::PipeReader},
};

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

#[derive(Clone, Copy)]
pub enum CacheMode<'a> {
    /// With the reason.
    Off(&'static str),
    WherePossible(&'a Cache),
    /// It is an error when a download cannot be kept.
    Required(&'a Cache),
}

impl<'a> CacheMode<'a> {
    pub fn cache(self) -> Option<&'a Cache> {
        match self {
            Self::Off(_) => None,
            Self::WherePossible(cache) | Self::Required(cache) => Some(cache),
        }
    }

    pub fn require(self) -> Result<&'a Cache> {
        match self {
            Self::Off(why) => Err(Code::Usage
                .because(format!("this needs a cache, but {why}"))
                .hint("pass --cache-dir DIR, and not --no-cache")),
            Self::WherePossible(cache) | Self::Required(cache) => Ok(cache),
        }
    }
}

pub struct Acquired<T> {
    /// Which of the alternatives it was.
    pub index: usize,
    pub sha256: Digest,
    pub size: u64,
    pub cached: bool,
    /// What the consumer made of the bytes.
    pub value: T,
}

/// Takes the bytes of the alternative with this index while they arrive. It may be called again
/// for another try, and what it returns is dropped unless the digest then matches.
pub type Consumer<'c, T> = &'c mut dyn FnMut(usize, PipeReader) -> Result<T>;

impl Acquirer<'_> {
    pub fn acquire<T>(
        &self,
        alternatives: &[&Download],
        reporter: Reporter,
        consume: Consumer<T>,
    ) -> Result<Acquired<T>> {
        let mut attempt = Attempt { acquirer: self, reporter, consume };
        if let [download @ Download { expected: Expected::FirstUse(_), .. }] = alternatives {
            return Ok(attempt.first_use(download, RetryPolicy::Full)?);
        }
        for (index, download) in alternatives.iter().enumerate() {
            if let Some(acquired) = attempt.cached(index, download)? {
                return Ok(acquired);
            }
        }
        for shared in self.shared {
            for (index, download) in alternatives.iter().enumerate() {
                if let Some(acquired) = attempt.shared(index, download, shared)? {
                    return Ok(acquired);
                }
            }
        }
        if self.http.offline && !alternatives.iter().any(|download| self.is_local(&download.source)) {
            return Err(self.not_cached(alternatives));
        }

        let last = alternatives.len() - 1;
        let retry_policy = |index| if index == last { RetryPolicy::Full } else { RetryPolicy::QuickConnect };
        let mut queue: std::collections::VecDeque<_> = (0..=last).map(|index| (index, retry_policy(index))).collect();
        let mut misses = Vec::new();
        while let Some((index, retry_policy)) = queue.pop_front() {
            let error = match attempt.upstream(index, alternatives[index], retry_policy) {
                Ok(acquired) => return Ok(acquired),
                Err(SourceFailure::Fatal(error)) => return Err(error),
                // Wrong bytes for a pin are never passed over. An override's digest may be another source's.
                Err(SourceFailure::WrongBytes(error)) if alternatives[index].expected.is_pin() => return Err(error),
                Err(SourceFailure::WrongBytes(error)) => error,
                Err(SourceFailure::Unreachable(failure)) => {
                    if matches!(failure.cause, FailureKind::SlowConnection) && retry_policy != RetryPolicy::Full {
                        // It may only be slow, so it gets the full time if the others fail.
                        queue.push_back((index, RetryPolicy::Full));
                    }
                    failure.error
                }
            };
            if !queue.is_empty() {
                reporter.step(format!("{error}; trying the next source"));
            }
            misses.retain(|(earlier, _)| *earlier != index);
            misses.push((index, error));
        }
        Err(all_missed(misses.into_iter().map(|(_, error)| error).collect()))
    }

    /// The digest and size of a download on its first use, whose bytes are only for the cache.
    pub fn hash(&self, download: &Download, retry_policy: RetryPolicy, reporter: Reporter) -> Result<Acquired<()>> {
        Ok(Attempt { acquirer: self, reporter, consume: &mut |_, _| Ok(()) }.first_use(download, retry_policy)?)
    }

    /// Whether the source is a file on this machine, by its own URL or by a mirror's.
    fn is_local(&self, source: &Source) -> bool {
        let request = match source {
            Source::Url(url) => self.http.request(url),
            Source::Npm { package, version } => self.npm.usual_tarball(package, version),
            _ => return false,
        };
        request.is_ok_and(|request| request.url.scheme() == "file")
    }

    fn not_cached(&self, alternatives: &[&Download]) -> Error {
        let place = match self.cache_mode {
            CacheMode::Off(why) => why.to_owned(),
            CacheMode::WherePossible(cache) | CacheMode::Required(cache) => {
                format!("{} lacks it", cache.dir().display())
            }
        };
        let wanted = alternatives.iter().map(|download| {
            let digests: Vec<_> = download.expected.digests().iter().map(Digest::to_string).collect();
            let has_bytes = |cache: &Cache| {
                download.expected.digests().iter().any(|sha256| files::is_file(&cache.blob(*sha256)).is_ok_and(|it| it))
            };
            let caveat = if self.cache_mode.cache().is_some_and(has_bytes) {
                ": those bytes are cached, but from another source"
            } else {
                ""
            };
            format!("{} (sha256 {}){caveat}", download.source, digests.join(" or "))
        });
        Code::NotCached
            .because(format!("offline, and {place}:\n  {}", wanted.collect::<Vec<_>>().join("\n  or ")))
            .hint("where there is a network, run `hatpin fetch` for this target, and bring its cache here")
    }
}

/// One unreachable source outweighs any mismatch: it may have had the right bytes.
fn all_missed(errors: Vec<Error>) -> Error {
    let outcomes: String = errors.iter().map(|error| format!("\n  {error}")).collect();
    let several = errors.len() > 1;
    let weightiest = errors.into_iter().max_by_key(|error| error.code.exit_status());
    let mut error = weightiest.unwrap_or_else(|| Code::Unreachable.because("there is no source"));
    if several {
        error.message = format!("no source gave the file:{outcomes}");
    }
    error
}
