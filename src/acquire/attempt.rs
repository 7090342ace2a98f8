//! One attempt to get a download from one place: the cache, a shared cache or a source.

use std::io::{self, Read};

use super::{
    acquirer::{Acquired, Acquirer, CacheMode, Consumer},
    shared::SharedCache,
    stream::{Stream, Streamed},
    verdict::{HTML_HINT, SourceFailure, confirm_published, matches, mismatch, too_large},
};
use crate::{
    cache::{Partial, ServedBy},
    http::{Integrity, RetryPolicy},
    model::{Code, DigestOrigin, Download, Error, Expected, Reporter, Result, Source, limits},
};

/// How often a download that has no digest yet is started, if it keeps breaking off.
const MAX_FIRST_USE_ATTEMPTS: usize = 3;

/// Tries places for one file. In each method, `index` says which of the file's alternatives `download` is.
pub struct Attempt<'a, 'c, T> {
    pub acquirer: &'a Acquirer<'a>,
    pub reporter: Reporter<'a>,
    pub consume: Consumer<'c, T>,
}

/// A finished transfer whose digest has not been checked yet.
struct Received<T> {
    streamed: Streamed<T>,
    /// Whether the bytes come from several answers, which may not have been of the same file.
    is_spliced: bool,
}

/// The bytes of a download, ready to be read.
struct Body<'r> {
    reader: &'r mut (dyn Read + Send),
    /// How many bytes at the start come from the partial file, and so must not be added to it again.
    resumed_at: u64,
    total: Option<u64>,
}

/// Why an attempt at a shared cache has failed.
enum SharedCacheFailure {
    /// The file did not arrive intact, so another place may still serve it.
    Transfer(Error),
    /// The right bytes arrived but could not be used. It would be the same from any other place.
    Fatal(Error),
}

impl<E: Into<SourceFailure>> From<E> for SharedCacheFailure {
    fn from(error: E) -> Self {
        Self::Transfer(error.into().into())
    }
}

impl<'a, T> Attempt<'a, '_, T> {
    /// Returns `None` if the cache has no intact copy.
    pub fn try_cache(&mut self, index: usize, download: &Download) -> Result<Option<Acquired<T>>> {
        let Some(cache) = self.acquirer.cache_mode.cache() else {
            return Ok(None);
        };
        let (sha256, mut file) = match cache.find(download) {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(None),
            // Offline there is nothing else to try, so the cause must not be lost.
            Err(error) if self.acquirer.http.offline => return Err(error.into()),
            Err(error) => {
                self.tolerate_cache_error(error.into())?;
                return Ok(None);
            }
        };

        self.reporter.step(format!("reading {} from the cache", download.source));
        let stream = Stream {
            total: Some(file.metadata()?.len()),
            source: &mut file,
            limit: limits::DOWNLOAD_BYTES,
            published_digests: &[],
            copy: &mut |_, _| {},
            reporter: self.reporter,
        };
        let Streamed { summary, consumed } = stream.run(|bytes| (self.consume)(index, bytes))?;
        if summary.sha256 == sha256 {
            return Ok(Some(Acquired { index, sha256, size: summary.size, cached: true, value: consumed? }));
        }

        let action = if cache.discard(sha256).is_ok() { "dropped" } else { "ignored" };
        self.reporter.warn(format!("the cache entry {sha256} is corrupt, and was {action}"));
        Ok(None)
    }

    /// Returns `None` if the shared cache does not serve the file. Any failure of the transfer is only a warning, even
    /// if its unverified bytes have filled the disk.
    pub fn try_shared_cache(
        &mut self,
        index: usize,
        download: &Download,
        shared: &'a SharedCache,
    ) -> Result<Option<Acquired<T>>> {
        // An error is ignored here, because `try_cache` has already warned of it.
        if let Some(cache) = self.acquirer.cache_mode.cache()
            && matches!(cache.has_from_elsewhere(download), Ok(true))
        {
            let source = &download.source;
            self.reporter
                .step(format!("not asking {}: the digest of {source} is known as another file's", shared.name));
            return Ok(None);
        }

        match self.receive_from_shared_cache(index, download, shared) {
            Ok(acquired) => Ok(acquired),
            Err(SharedCacheFailure::Fatal(error)) => Err(error),
            Err(SharedCacheFailure::Transfer(error)) if error.code == Code::Interrupted => Err(error),
            Err(SharedCacheFailure::Transfer(error)) => {
                let hint = error.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
                self.reporter.warn(format!("doing without the shared cache {}: {error}{hint}", shared.name));
                Ok(None)
            }
        }
    }

    fn receive_from_shared_cache(
        &mut self,
        index: usize,
        download: &Download,
        shared: &'a SharedCache,
    ) -> Result<Option<Acquired<T>>, SharedCacheFailure> {
        let Download { source, expected } = download;
        // A shared cache knows only digests. It cannot vouch that an override's digest belongs to that version.
        let Expected::Pin { sha256, .. } = expected else {
            return Ok(None);
        };
        let Some((mut reader, total)) = shared.open(*sha256, self.acquirer.http, self.reporter)? else {
            self.reporter.detail(format!("the shared cache {} does not have {sha256}", shared.name));
            return Ok(None);
        };
        let mut partial = self.open_partial(source)?;
        if let Some(acquired) = self.retry_cache(index, download, &partial).map_err(SharedCacheFailure::Fatal)? {
            return Ok(Some(acquired));
        }

        self.reporter.step(format!("downloading {source} from the shared cache {}", shared.name));
        clear(&mut partial)?;
        let body = Body { reader: &mut reader, resumed_at: 0, total };
        let failure = match self.stream(index, body, expected, &mut partial) {
            Ok(streamed) if matches(expected, &streamed.summary) => {
                let accepted = self.accept(index, source, ServedBy::SharedCache, partial, streamed);
                return accepted.map(Some).map_err(SharedCacheFailure::Fatal);
            }
            Ok(streamed) => SourceFailure::WrongBytes(mismatch(source, expected, &streamed.summary)),
            Err(failure) => failure,
        };
        // The download from the source must not resume after these bytes.
        clear(&mut partial)?;
        Err(failure.into())
    }

    /// Downloads a file whose digest is known, and resumes an earlier transfer if the cache holds one.
    pub fn try_source(
        &mut self,
        index: usize,
        download: &Download,
        retry_policy: RetryPolicy,
    ) -> Result<Acquired<T>, SourceFailure> {
        let Download { source, expected } = download;
        let mut partial = self.open_partial(source)?;
        if let Some(acquired) = self.retry_cache(index, download, &partial)? {
            return Ok(acquired);
        }

        let mut received = self.receive(index, download, retry_policy, &mut partial)?;
        if received.is_spliced && !matches(expected, &received.streamed.summary) {
            self.reporter.note("the resumed download does not match; starting from zero");
            clear(&mut partial)?;
            received = self.receive(index, download, RetryPolicy::Full, &mut partial)?;
        }
        if !matches(expected, &received.streamed.summary) {
            clear(&mut partial)?;
            return Err(SourceFailure::WrongBytes(mismatch(source, expected, &received.streamed.summary)));
        }
        Ok(self.accept(index, source, ServedBy::Source, partial, received.streamed)?)
    }

    /// Downloads a file that is not pinned yet. No digest can show that the pieces of a resumed transfer belong
    /// together, so such a transfer is started again.
    pub fn try_first_use(
        &mut self,
        download: &Download,
        retry_policy: RetryPolicy,
    ) -> Result<Acquired<T>, SourceFailure> {
        let Download { source, expected } = download;
        let mut partial = self.open_partial(source)?;

        for _ in 0..MAX_FIRST_USE_ATTEMPTS {
            clear(&mut partial)?;
            let Received { streamed, is_spliced } = self.receive(0, download, retry_policy, &mut partial)?;
            if streamed.summary.is_html {
                clear(&mut partial)?;
                let error = Code::Unreachable.because(format!("{source}: got an HTML page, not a download"));
                return Err(error.hint(HTML_HINT).into());
            }
            if is_spliced {
                continue;
            }
            if let Err(error) = confirm_published(source, expected.published_digests(), &streamed.summary) {
                clear(&mut partial)?;
                return Err(error.into());
            }
            return Ok(self.accept(0, source, ServedBy::Source, partial, streamed)?);
        }
        let error = Code::Unreachable.because(format!("{source}: the transfer keeps breaking off"));
        Err(error.hint("try again later").into())
    }

    /// Locks the file in the cache that takes the download as it arrives. Returns `None` if nothing is cached.
    fn open_partial(&self, source: &Source) -> Result<Option<Partial<'a>>> {
        let cache = match self.acquirer.cache_mode {
            CacheMode::WherePossible(cache) | CacheMode::Required(cache) => cache,
            CacheMode::Off(why) => {
                self.reporter.detail(format!("not caching: {why}"));
                return Ok(None);
            }
        };
        match cache.partial(source, self.reporter) {
            Ok(partial) => Ok(Some(partial)),
            Err(error) => {
                self.tolerate_cache_error(error)?;
                Ok(None)
            }
        }
    }

    /// Looks in the cache again, because the process that held the partial file's lock before may have filled it.
    fn retry_cache(
        &mut self,
        index: usize,
        download: &Download,
        partial: &Option<Partial>,
    ) -> Result<Option<Acquired<T>>> {
        if partial.is_some() { self.try_cache(index, download) } else { Ok(None) }
    }

    /// Turns an error of the cache into a warning, unless the cache is required.
    fn tolerate_cache_error(&self, error: Error) -> Result<()> {
        if matches!(self.acquirer.cache_mode, CacheMode::Required(_)) || error.code == Code::Interrupted {
            return Err(error);
        }
        self.reporter.warn(format!("not caching: {error}; --cache-dir chooses another place"));
        Ok(())
    }

    /// Streams what `partial` already holds, and then the rest from the source.
    fn receive(
        &mut self,
        index: usize,
        download: &Download,
        retry_policy: RetryPolicy,
        partial: &mut Option<Partial>,
    ) -> Result<Received<T>, SourceFailure> {
        let Download { source, expected } = download;
        let resumed_at = match partial {
            Some(partial) => partial.held()?,
            None => 0,
        };
        self.reporter.step(match resumed_at {
            0 => format!("downloading {source}"),
            _ => format!("resuming {source} at byte {resumed_at}"),
        });

        let mut transfer =
            self.acquirer.open(source, resumed_at, retry_policy, integrity_of(expected), self.reporter)?;
        transfer.total = transfer.total.or(expected.size());
        let total = transfer.total;
        let earlier_bytes: Box<dyn Read + Send> = match partial {
            Some(partial) => Box::new(partial.reread()?),
            None => Box::new(io::empty()),
        };

        let body = Body { reader: &mut earlier_bytes.chain(&mut transfer), resumed_at, total };
        let streamed = self.stream(index, body, expected, partial)?;
        Ok(Received { streamed, is_spliced: transfer.spliced })
    }

    /// Streams `body` to the consumer, and appends its new bytes to `partial`. If that fails, `partial` is given up.
    fn stream(
        &mut self,
        index: usize,
        body: Body,
        expected: &Expected,
        partial: &mut Option<Partial>,
    ) -> Result<Streamed<T>, SourceFailure> {
        if body.total.is_some_and(|total| total > limits::DOWNLOAD_BYTES) {
            return Err(too_large().into());
        }

        let mut cache_error = None;
        let mut append_to_partial = |offset, bytes: &[u8]| {
            if offset >= body.resumed_at
                && let Some(file) = partial
                && let Err(error) = file.append(bytes)
            {
                // On a full disk, the install needs the room more than the cache does.
                let _ = file.clear();
                *partial = None;
                cache_error = Some(error);
            }
        };
        let stream = Stream {
            source: body.reader,
            total: body.total,
            limit: expected.size().unwrap_or(u64::MAX).min(limits::DOWNLOAD_BYTES),
            published_digests: expected.published_digests(),
            copy: &mut append_to_partial,
            reporter: self.reporter,
        };
        let streamed = stream.run(|bytes| (self.consume)(index, bytes))?;

        if streamed.summary.size > limits::DOWNLOAD_BYTES {
            clear(partial)?;
            return Err(too_large().into());
        }
        if let Some(error) = cache_error {
            self.tolerate_cache_error(error.into())?;
        }
        Ok(streamed)
    }

    /// Stores a verified download in the cache, and hands over the consumer's result.
    fn accept(
        &self,
        index: usize,
        source: &Source,
        served_by: ServedBy,
        partial: Option<Partial>,
        streamed: Streamed<T>,
    ) -> Result<Acquired<T>> {
        let Streamed { summary, consumed } = streamed;
        if let Some(partial) = partial
            && let Err(error) = partial.store(summary.sha256, source, served_by)
        {
            self.tolerate_cache_error(error.into())?;
        }
        Ok(Acquired { index, sha256: summary.sha256, size: summary.size, cached: false, value: consumed? })
    }
}

fn integrity_of(expected: &Expected) -> Integrity {
    let is_pinned = !expected.digests().is_empty()
        || expected.published_digests().iter().any(|published| published.origin == DigestOrigin::Pin);
    if is_pinned { Integrity::Pinned } else { Integrity::FirstUse }
}

fn clear(partial: &mut Option<Partial>) -> io::Result<()> {
    match partial {
        Some(partial) => partial.clear(),
        None => Ok(()),
    }
}
