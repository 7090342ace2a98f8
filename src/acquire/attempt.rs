//! One try at one place: the cache, a shared cache or a source.

use std::io::{self, Read};

use super::{
    Acquired, Acquirer, Consumer, SharedCache,
    stream::{Seen, Stream},
    verdict::{HTML_HINT, Miss, matches, mismatch, too_large},
};
use crate::{
    cache::{Partial, Witness},
    http::{Patience, Trust},
    model::{Code, Download, Error, Expected, Reporter, Result, Source, limits},
};

pub struct Attempt<'a, 'c, T> {
    pub acquirer: &'a Acquirer<'a>,
    pub reporter: Reporter<'a>,
    pub consume: Consumer<'c, T>,
}

/// A finished download that has not been judged yet.
struct Received<T> {
    seen: Seen,
    consumed: Result<T>,
    spliced: bool,
}

impl<'a, T> Attempt<'a, '_, T> {
    pub fn cached(&mut self, index: usize, download: &Download) -> Result<Option<Acquired<T>>> {
        let Ok(cache) = self.acquirer.cache else {
            return Ok(None);
        };
        // An entry can vanish between the look and the opening: `cache prune` may be running.
        let Some((sha256, Ok(mut file))) = cache.find(download).map(|sha256| (sha256, cache.open(sha256))) else {
            return Ok(None);
        };
        self.reporter.step(format!("reading {} from the cache", download.source));
        let total = Some(file.metadata()?.len());
        let stream = Stream {
            source: &mut file,
            total,
            limit: limits::DOWNLOAD_BYTES,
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

    /// Whatever goes wrong at a shared cache is only a warning. Overrides skip it: it knows digests,
    /// and cannot tell which version they belong to.
    pub fn shared(
        &mut self,
        index: usize,
        download: &Download,
        shared: &'a SharedCache,
    ) -> Result<Option<Acquired<T>>> {
        match self.try_shared(index, download, shared).map_err(Error::from) {
            Ok(None) => Ok(None),
            Ok(Some(acquired)) => acquired.map(Some),
            Err(error) if matches!(error.code, Code::Interrupted | Code::DiskFull) => Err(error),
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
    ) -> Result<Option<Result<Acquired<T>>>, Miss> {
        let Download { source, expected: expected @ Expected::Pin { sha256, size } } = download else {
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
        let streamed = self.stream(index, &mut body, 0, total, *size, &mut partial).and_then(|(seen, consumed)| {
            match matches(expected, &seen) {
                true => Ok(Received { seen, consumed, spliced: false }),
                false => Err(Miss::WrongBytes(mismatch(source, expected, &seen))),
            }
        });
        match streamed {
            Ok(received) => Ok(Some(self.keep(index, source, Witness::Manifest, partial, received))),
            // Its bytes must not be resumed from the source.
            Err(miss) => clear(&mut partial).map_err(Miss::from).and(Err(miss)),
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

    pub fn upstream(&mut self, index: usize, download: &Download, patience: Patience) -> Result<Acquired<T>, Miss> {
        let Download { source, expected } = download;
        let mut partial = self.partial(source)?;
        if let Some(acquired) = self.cached_meanwhile(index, download, &partial)? {
            return Ok(acquired);
        }
        let mut received = self.receive(index, source, expected.size(), patience, Trust::Pinned, &mut partial)?;
        if received.spliced && !matches(expected, &received.seen) {
            self.reporter.step("the resumed download does not match; starting from zero");
            clear(&mut partial)?;
            received = self.receive(index, source, expected.size(), Patience::Full, Trust::Pinned, &mut partial)?;
        }
        if !matches(expected, &received.seen) {
            clear(&mut partial)?;
            return Err(Miss::WrongBytes(mismatch(source, expected, &received.seen)));
        }
        Ok(self.keep(index, source, Witness::Source, partial, received)?)
    }

    pub fn unknown(&mut self, source: &Source, patience: Patience) -> Result<Acquired<T>, Miss> {
        let mut partial = self.partial(source)?;
        // With no digest to check against, pieces of different answers cannot be trusted to fit.
        for _ in 0..3 {
            clear(&mut partial)?;
            let received = self.receive(0, source, None, patience, Trust::FirstUse, &mut partial)?;
            if received.seen.is_html {
                clear(&mut partial)?;
                let error = Code::Unreachable.because(format!("{source}: got an HTML page, not a download"));
                return Err(error.hint(HTML_HINT).into());
            }
            if !received.spliced {
                return Ok(self.keep(0, source, Witness::Source, partial, received)?);
            }
        }
        Err(Code::Unreachable
            .because(format!("{source}: the transfer keeps breaking off"))
            .hint("try again later")
            .into())
    }

    fn partial(&self, source: &Source) -> Result<Option<Partial<'a>>> {
        match self.acquirer.cache.map(|cache| cache.partial(source, self.reporter)) {
            Ok(Ok(partial)) => Ok(Some(partial)),
            Ok(Err(error)) => self.do_without_cache(error).map(|()| None),
            Err(why) => {
                self.reporter.detail(format!("not caching: {why}"));
                Ok(None)
            }
        }
    }

    fn do_without_cache(&self, error: Error) -> Result<()> {
        if self.acquirer.must_cache || error.code == Code::Interrupted {
            return Err(error);
        }
        self.reporter.warn(format!("not caching: {error}; --cache-dir chooses another place"));
        Ok(())
    }

    /// Streams what `partial` holds, and then the rest from the source.
    fn receive(
        &mut self,
        index: usize,
        source: &Source,
        size: Option<u64>,
        patience: Patience,
        trust: Trust,
        partial: &mut Option<Partial>,
    ) -> Result<Received<T>, Miss> {
        let held = partial.as_ref().map_or(Ok(0), Partial::held)?;
        self.reporter.step(match held {
            0 => format!("downloading {source}"),
            _ => format!("resuming {source} at byte {held}"),
        });
        let mut transfer = self.acquirer.open(source, held, patience, trust, self.reporter)?;
        transfer.total = transfer.total.or(size);
        let total = transfer.total;
        let before: Box<dyn Read + Send> = match partial {
            Some(partial) => Box::new(partial.reread()?),
            None => Box::new(io::empty()),
        };
        let (seen, consumed) = self.stream(index, &mut before.chain(&mut transfer), held, total, size, partial)?;
        Ok(Received { seen, consumed, spliced: transfer.spliced })
    }

    /// Runs the stream, adding to `partial` all that comes after its first `held` bytes.
    fn stream(
        &mut self,
        index: usize,
        source: &mut (dyn Read + Send),
        held: u64,
        total: Option<u64>,
        size: Option<u64>,
        partial: &mut Option<Partial>,
    ) -> Result<(Seen, Result<T>), Miss> {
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
        let limit = size.unwrap_or(u64::MAX).min(limits::DOWNLOAD_BYTES);
        let stream = Stream { source, total, limit, copy: &mut copy, reporter: self.reporter };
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
        witness: Witness,
        partial: Option<Partial>,
        received: Received<T>,
    ) -> Result<Acquired<T>> {
        let Seen { sha256, size, .. } = received.seen;
        if let Some(Err(error)) = partial.map(|partial| partial.store(sha256, source, witness)) {
            self.do_without_cache(error.into())?;
        }
        Ok(Acquired { index, sha256, size, cached: false, value: received.consumed? })
    }
}

fn clear(partial: &mut Option<Partial>) -> io::Result<()> {
    partial.as_mut().map_or(Ok(()), Partial::clear)
}
