//! Gets verified bytes: from the cache, a shared cache or the sources, in that order.

mod attempt;
mod open;
mod shared;
mod stream;
mod verdict;

pub use shared::SharedCache;

use self::{attempt::Attempt, verdict::Miss};
use crate::{
    cache::Cache,
    http::{Cause, Http, Patience},
    model::{Code, Digest, Download, Error, Reporter, Result, Source},
    registry::npm::Npm,
    registry::pypi::Index,
    sys::pipe::Outlet,
};

pub struct Acquirer<'a> {
    pub http: &'a Http<'a>,
    pub npm: &'a Npm<'a>,
    pub index: &'a Index<'a>,
    /// The error says why there is none.
    pub cache: Result<&'a Cache, &'a str>,
    pub shared: &'a [SharedCache],
    /// Makes it an error when a download cannot be kept.
    pub must_cache: bool,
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
pub type Consumer<'c, T> = &'c mut dyn FnMut(usize, Outlet) -> Result<T>;

impl Acquirer<'_> {
    pub fn acquire<T>(
        &self,
        alternatives: &[&Download],
        reporter: Reporter,
        consume: Consumer<T>,
    ) -> Result<Acquired<T>> {
        let mut attempt = Attempt { acquirer: self, reporter, consume };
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
        let patience = |index| if index == last { Patience::Full } else { Patience::QuickConnect };
        let mut queue: std::collections::VecDeque<_> = (0..=last).map(|index| (index, patience(index))).collect();
        let mut misses = Vec::new();
        while let Some((index, patience)) = queue.pop_front() {
            let error = match attempt.upstream(index, alternatives[index], patience) {
                Ok(acquired) => return Ok(acquired),
                Err(Miss::Fatal(error)) => return Err(error),
                // Wrong bytes for a pin are never passed over. An override's digest may be another source's.
                Err(Miss::WrongBytes(error)) if alternatives[index].expected.is_pin() => return Err(error),
                Err(Miss::WrongBytes(error)) => error,
                Err(Miss::Unreachable(failure)) => {
                    if matches!(failure.cause, Cause::SlowConnection) && patience != Patience::Full {
                        // It may only be slow, so it gets the full time if the others fail.
                        queue.push_back((index, Patience::Full));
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

    /// Downloads from a source whose digest is not known yet. The cache is filled but never asked.
    pub fn measure<T>(
        &self,
        source: &Source,
        patience: Patience,
        reporter: Reporter,
        consume: Consumer<T>,
    ) -> Result<Acquired<T>> {
        Attempt { acquirer: self, reporter, consume }.unknown(source, patience).map_err(Error::from)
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
        let place = self.cache.map_or_else(str::to_owned, |cache| format!("{} lacks it", cache.dir().display()));
        let wanted = alternatives.iter().map(|download| {
            let digests: Vec<_> = download.expected.digests().iter().map(Digest::to_string).collect();
            let has_bytes =
                |cache: &Cache| download.expected.digests().iter().any(|sha256| cache.blob(*sha256).is_file());
            let caveat =
                if self.cache.is_ok_and(has_bytes) { ": those bytes are cached, but from another source" } else { "" };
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
