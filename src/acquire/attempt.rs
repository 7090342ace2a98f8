//! One try at one place: the cache, a shared cache or a source.

use std::io::{self, Read};

use super::{
    Acquired, Acquirer, CacheMode, Consumer, SharedCache,
    stream::{Stream, StreamSummary},
    verdict::{HTML_HINT, SourceFailure, confirm, matches, mismatch, too_large},
};
use crate::{
    cache::{Partial, ServedBy},
    http::{Integrity, RetryPolicy},
    model::{Code, DigestOrigin, Download, Error, Expected, Reporter, Result, Source, limits},
};

pub struct Attempt<'a, 'c, T> {
    pub acquirer: &'a Acquirer<'a>,
    pub reporter: Reporter<'a>,
    pub consume: Consumer<'c, T>,
}

/// A finished download that has not been judged yet.
struct Received<T> {
    seen: StreamSummary,
    consumed: Result<T>,
    spliced: bool,
}

impl<'a, T> Attempt<'a, '_, T> {
    pub fn cached(&mut self, index: usize, download: &Download) -> Result<Option<Acquired<T>>> {
        let Some(cache) = self.acquirer.cache_mode.cache() else {
            return Ok(None);
        };
        let (sha256, mut file) = match cache.find(download) {
            Ok(Some(found)) => found,
            Ok(None) => return Ok(None),
            // Offline there is nothing else to try, so the cause must not be lost.
            Err(error) if self.acquirer.http.offline => return Err(error.into()),
            Err(error) => return self.do_without_cache(error.into()).map(|()| None),
        };
        self.reporter.step(format!("reading {} from the cache", download.source));
        let total = Some(file.metadata()?.len());
        let stream = Stream {
            source: &mut file,
            total,
            limit: limits::DOWNLOAD_BYTES,
            published_digests: &[],
            copy: &mut |_, _| {},
            reporter: self.reporter,
        };
        let (seen, consumed) = stream.run(|bytes| (self.consume)(index, bytes))?;
        if seen.sha256 == sha256 {
            return Ok(Some(Acquired { index, sha256, size: seen.size, cached: true, value: consumed? }));
        }
        let fate = if cache.discard(sha256).is_ok() { "dropped" } else { "ignored" };
        self.reporter.warn(format!("the cache entry {sha256} is corrupt, and was {fate}"));
        Ok(None)
    }

    /// Whatever goes wrong at a shared cache is only a warning, even a disk that its unverified bytes fill.
    /// Overrides skip it: it knows digests, and cannot tell which version they belong to.
    pub fn shared(
        &mut self,
        index: usize,
        download: &Download,
        shared: &'a SharedCache,
    ) -> Result<Option<Acquired<T>>> {
        // A cache that cannot be read has had its warning.
        if self.acquirer.cache_mode.cache().is_some_and(|cache| cache.has_from_elsewhere(download).is_ok_and(|it| it)) {
            let source = &download.source;
            self.reporter
                .step(format!("not asking {}: the digest of {source} is known as another file's", shared.name));
            return Ok(None);
        }
        match self.try_shared(index, download, shared).map_err(Error::from) {
            Ok(None) => Ok(None),
            Ok(Some(acquired)) => acquired.map(Some),
            Err(error) if error.code == Code::Interrupted => Err(error),
            Err(error) => {
                let hint = error.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
                self.reporter.warn(format!("doing without the shared cache {}: {error}{hint}", shared.name));
                Ok(None)
            }
        }
    }

    /// The inner error is not the shared cache's fault.
    fn try_shared(
        &mut self,
        index: usize,
        download: &Download,
        shared: &'a SharedCache,
    ) -> Result<Option<Result<Acquired<T>>>, SourceFailure> {
        let Download { source, expected: expected @ Expected::Pin { sha256, .. } } = download else {
            return Ok(None);
        };
        let Some((mut body, total)) = shared.open(*sha256, self.acquirer.http, self.reporter)? else {
            self.reporter.detail(format!("the shared cache {} does not have {sha256}", shared.name));
            return Ok(None);
        };
        let mut partial = self.partial(source)?;
        if let Some(acquired) = self.cached_meanwhile(index, download, &partial).transpose() {
            return Ok(Some(acquired));
        }
        self.reporter.step(format!("downloading {source} from the shared cache {}", shared.name));
        clear(&mut partial)?;
        let streamed =
            self.stream(index, &mut body, 0, total, expected, &mut partial).and_then(|(seen, consumed)| match matches(
                expected, &seen,
            ) {
                true => Ok(Received { seen, consumed, spliced: false }),
                false => Err(SourceFailure::WrongBytes(mismatch(source, expected, &seen))),
            });
        match streamed {
            Ok(received) => Ok(Some(self.keep(index, source, ServedBy::SharedCache, partial, received))),
            // Its bytes must not be resumed from the source.
            Err(miss) => clear(&mut partial).map_err(SourceFailure::from).and(Err(miss)),
        }
    }

    /// Whoever held the partial file's lock before us may have fetched it.
    fn cached_meanwhile(
        &mut self,
        index: usize,
        download: &Download,
        partial: &Option<Partial>,
    ) -> Result<Option<Acquired<T>>> {
        if partial.is_some() { self.cached(index, download) } else { Ok(None) }
    }

    pub fn upstream(
        &mut self,
        index: usize,
        download: &Download,
        retry_policy: RetryPolicy,
    ) -> Result<Acquired<T>, SourceFailure> {
        let Download { source, expected } = download;
        let mut partial = self.partial(source)?;
        if let Some(acquired) = self.cached_meanwhile(index, download, &partial)? {
            return Ok(acquired);
        }
        let mut received = self.receive(index, download, retry_policy, &mut partial)?;
        if received.spliced && !matches(expected, &received.seen) {
            self.reporter.step("the resumed download does not match; starting from zero");
            clear(&mut partial)?;
            received = self.receive(index, download, RetryPolicy::Full, &mut partial)?;
        }
        if !matches(expected, &received.seen) {
            clear(&mut partial)?;
            return Err(SourceFailure::WrongBytes(mismatch(source, expected, &received.seen)));
        }
        Ok(self.keep(index, source, ServedBy::Source, partial, received)?)
    }

    pub fn first_use(&mut self, download: &Download, retry_policy: RetryPolicy) -> Result<Acquired<T>, SourceFailure> {
        let Download { source, expected } = download;
        let mut partial = self.partial(source)?;
        // With no digest to check against, pieces of different answers cannot be trusted to fit.
        for _ in 0..3 {
            clear(&mut partial)?;
            let received = self.receive(0, download, retry_policy, &mut partial)?;
            if received.seen.is_html {
                clear(&mut partial)?;
                let error = Code::Unreachable.because(format!("{source}: got an HTML page, not a download"));
                return Err(error.hint(HTML_HINT).into());
            }
            if !received.spliced {
                if let Err(error) = confirm(source, expected.published_digests(), &received.seen) {
                    clear(&mut partial)?;
                    return Err(error.into());
                }
                return Ok(self.keep(0, source, ServedBy::Source, partial, received)?);
            }
        }
        Err(Code::Unreachable
            .because(format!("{source}: the transfer keeps breaking off"))
            .hint("try again later")
            .into())
    }

    fn partial(&self, source: &Source) -> Result<Option<Partial<'a>>> {
        match self.acquirer.cache_mode {
            CacheMode::WherePossible(cache) | CacheMode::Required(cache) => cache
                .partial(source, self.reporter)
                .map(Some)
                .or_else(|error| self.do_without_cache(error).map(|()| None)),
            CacheMode::Off(why) => {
                self.reporter.detail(format!("not caching: {why}"));
                Ok(None)
            }
        }
    }

    fn do_without_cache(&self, error: Error) -> Result<()> {
        if matches!(self.acquirer.cache_mode, CacheMode::Required(_)) || error.code == Code::Interrupted {
            return Err(error);
        }
        self.reporter.warn(format!("not caching: {error}; --cache-dir chooses another place"));
        Ok(())
    }

    /// Streams what `partial` holds, and then the rest from the source.
    fn receive(
        &mut self,
        index: usize,
        Download { source, expected }: &Download,
        retry_policy: RetryPolicy,
        partial: &mut Option<Partial>,
    ) -> Result<Received<T>, SourceFailure> {
        let held = partial.as_ref().map_or(Ok(0), Partial::held)?;
        self.reporter.step(match held {
            0 => format!("downloading {source}"),
            _ => format!("resuming {source} at byte {held}"),
        });
        let is_pinned = !expected.digests().is_empty()
            || expected.published_digests().iter().any(|it| it.origin == DigestOrigin::Pin);
        let integrity = if is_pinned { Integrity::Pinned } else { Integrity::FirstUse };
        let mut transfer = self.acquirer.open(source, held, retry_policy, integrity, self.reporter)?;
        transfer.total = transfer.total.or(expected.size());
        let total = transfer.total;
        let before: Box<dyn Read + Send> = match partial {
            Some(partial) => Box::new(partial.reread()?),
            None => Box::new(io::empty()),
        };
        let (seen, consumed) = self.stream(index, &mut before.chain(&mut transfer), held, total, expected, partial)?;
        Ok(Received { seen, consumed, spliced: transfer.spliced })
    }

    /// Runs the stream, adding to `partial` all that comes after its first `held` bytes.
    fn stream(
        &mut self,
        index: usize,
        source: &mut (dyn Read + Send),
        held: u64,
        total: Option<u64>,
        expected: &Expected,
        partial: &mut Option<Partial>,
    ) -> Result<(StreamSummary, Result<T>), SourceFailure> {
        if total.is_some_and(|total| total > limits::DOWNLOAD_BYTES) {
            return Err(too_large().into());
        }
        let mut write_error = None;
        let mut copy = |offset, bytes: &[u8]| {
            if let Some(file) = partial.as_mut().filter(|_| offset >= held)
                && let Err(error) = file.append(bytes)
            {
                // On a full disk, the install needs the room more than the cache does.
                let _ = file.clear();
                (*partial, write_error) = (None, Some(error));
            }
        };
        let limit = expected.size().unwrap_or(u64::MAX).min(limits::DOWNLOAD_BYTES);
        let stream = Stream {
            source,
            total,
            limit,
            published_digests: expected.published_digests(),
            copy: &mut copy,
            reporter: self.reporter,
        };
        let (seen, consumed) = stream.run(|bytes| (self.consume)(index, bytes))?;
        if seen.size > limits::DOWNLOAD_BYTES {
            clear(partial)?;
            return Err(too_large().into());
        }
        write_error.map_or(Ok(()), |error| self.do_without_cache(error.into()))?;
        Ok((seen, consumed))
    }

    fn keep(
        &self,
        index: usize,
        source: &Source,
        served_by: ServedBy,
        partial: Option<Partial>,
        received: Received<T>,
    ) -> Result<Acquired<T>> {
        let StreamSummary { sha256, size, .. } = received.seen;
        if let Some(Err(error)) = partial.map(|partial| partial.store(sha256, source, served_by)) {
            self.do_without_cache(error.into())?;
        }
        Ok(Acquired { index, sha256, size, cached: false, value: received.consumed? })
    }
}

fn clear(partial: &mut Option<Partial>) -> io::Result<()> {
    partial.as_mut().map_or(Ok(()), Partial::clear)
}
