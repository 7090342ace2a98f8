//! The order in which places are tried, and the error when none of them has the file.

use std::collections::VecDeque;

use super::{
    acquirer::{Acquired, Acquirer, CacheMode, Consumer},
    attempt::Attempt,
    verdict::SourceFailure,
};
use crate::{
    http::{FailureKind, RetryPolicy},
    model::{Code, Digest, Download, Error, Expected, Reporter, Result, Source},
    sys::files,
};

impl Acquirer<'_> {
    /// Gets one of `alternatives`, which all hold the same program, and streams it through `consume`.
    pub fn acquire<T>(
        &self,
        alternatives: &[&Download],
        reporter: Reporter,
        consume: Consumer<T>,
    ) -> Result<Acquired<T>> {
        let mut attempt = Attempt { acquirer: self, reporter, consume };
        if let [download] = alternatives
            && matches!(download.expected, Expected::FirstUse(_))
        {
            return Ok(attempt.try_first_use(download, RetryPolicy::Full)?);
        }

        for (index, download) in alternatives.iter().enumerate() {
            if let Some(acquired) = attempt.try_cache(index, download)? {
                return Ok(acquired);
            }
        }
        for shared in self.shared {
            for (index, download) in alternatives.iter().enumerate() {
                if let Some(acquired) = attempt.try_shared_cache(index, download, shared)? {
                    return Ok(acquired);
                }
            }
        }
        if self.http.offline && !alternatives.iter().any(|download| self.is_local(&download.source)) {
            return Err(self.not_cached(alternatives));
        }
        try_each_source(&mut attempt, alternatives)
    }

    /// Finds the digest and size of a download that is not pinned yet. Its bytes go only into the cache.
    pub fn hash(&self, download: &Download, retry_policy: RetryPolicy, reporter: Reporter) -> Result<Acquired<()>> {
        let mut attempt = Attempt { acquirer: self, reporter, consume: &mut |_, _| Ok(()) };
        Ok(attempt.try_first_use(download, retry_policy)?)
    }

    /// Whether the source is a file on this machine, either by its own URL or through a mirror.
    fn is_local(&self, source: &Source) -> bool {
        let request = match source {
            Source::Url(url) => self.http.request(url),
            Source::Npm { package, version } => self.npm.usual_tarball(package, version),
            Source::Wheel(_) | Source::Sdist { .. } => return false,
        };
        request.is_ok_and(|request| request.url.scheme() == "file")
    }

    /// The error for an offline run that needs a file that is not in the cache.
    fn not_cached(&self, alternatives: &[&Download]) -> Error {
        let reason = match self.cache_mode {
            CacheMode::Off(why) => why.to_owned(),
            CacheMode::WherePossible(cache) | CacheMode::Required(cache) => {
                format!("{} lacks it", cache.dir().display())
            }
        };

        let mut wanted = Vec::new();
        for Download { source, expected } in alternatives {
            let digests: Vec<_> = expected.digests().iter().map(Digest::to_string).collect();
            let mut line = format!("{source} (sha256 {})", digests.join(" or "));
            if expected.digests().iter().any(|sha256| self.has_cached_bytes(*sha256)) {
                line += ": those bytes are cached, but from another source";
            }
            wanted.push(line);
        }
        Code::NotCached
            .because(format!("offline, and {reason}:\n  {}", wanted.join("\n  or ")))
            .hint("where there is a network, run `hatpin fetch` for this target, and bring its cache here")
    }

    fn has_cached_bytes(&self, sha256: Digest) -> bool {
        self.cache_mode.cache().is_some_and(|cache| matches!(files::is_file(&cache.blob(sha256)), Ok(true)))
    }
}

/// A source that is yet to be tried.
struct QueuedSource {
    index: usize,
    retry_policy: RetryPolicy,
}

/// The latest error of one source.
struct Miss {
    index: usize,
    error: Error,
}

/// Tries the sources in order. Each one but the last gets only a short time to connect.
fn try_each_source<T>(attempt: &mut Attempt<T>, alternatives: &[&Download]) -> Result<Acquired<T>> {
    let mut queue: VecDeque<_> =
        (0..alternatives.len()).map(|index| QueuedSource { index, retry_policy: RetryPolicy::QuickConnect }).collect();
    if let Some(last) = queue.back_mut() {
        last.retry_policy = RetryPolicy::Full;
    }

    let mut misses = Vec::<Miss>::new();
    while let Some(QueuedSource { index, retry_policy }) = queue.pop_front() {
        let download = alternatives[index];
        let error = match attempt.try_source(index, download, retry_policy) {
            Ok(acquired) => return Ok(acquired),
            Err(SourceFailure::Fatal(error)) => return Err(error),
            // Wrong bytes for a pin are an alarm, and must not be hidden by another source that works.
            Err(SourceFailure::WrongBytes(error)) if download.expected.is_pin() => return Err(error),
            // An override may give only the digest of another source.
            Err(SourceFailure::WrongBytes(error)) => error,
            Err(SourceFailure::Unreachable(failure)) => {
                if matches!(failure.cause, FailureKind::SlowConnection) && retry_policy != RetryPolicy::Full {
                    // The host may only be slow, so it gets the full time if the others fail.
                    queue.push_back(QueuedSource { index, retry_policy: RetryPolicy::Full });
                }
                failure.error
            }
        };
        if !queue.is_empty() {
            attempt.reporter.note(format!("{error}; trying the next source"));
        }
        misses.retain(|earlier| earlier.index != index);
        misses.push(Miss { index, error });
    }
    Err(combine(&misses))
}

/// One error for all the sources. An unreachable source decides its code, rather than a mismatch, because that source
/// may have had the right bytes.
fn combine(misses: &[Miss]) -> Error {
    let Some(decisive) = misses.iter().max_by_key(|miss| miss.error.code.exit_status()) else {
        return Code::Unreachable.because("there is no source");
    };
    let mut error = decisive.error.clone();
    if misses.len() > 1 {
        let outcomes: String = misses.iter().map(|miss| format!("\n  {}", miss.error)).collect();
        error.message = format!("no source gave the file:{outcomes}");
    }
    error
}
