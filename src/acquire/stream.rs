//! The first stage of the stream: one thread reads, hashes and caches while the consumer works.

use std::{
    io::Read,
    sync::atomic::{AtomicBool, Ordering},
};

use aws_lc_rs::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512};

use crate::{
    model::{Algorithm, Code, Digest, Event, PublishedDigest, Reporter, Result},
    sys::{
        self, interrupt,
        pipe::{PipeReader, PipeWriter, pipe},
    },
};

/// What went by.
pub struct StreamSummary {
    pub sha256: Digest,
    /// The hash for each claim, in its algorithm.
    pub for_claims: Vec<Vec<u8>>,
    pub size: u64,
    pub is_html: bool,
    /// Reading stopped at the limit, so the digest is of a part only.
    pub overflowed: bool,
}

pub struct Stream<'a> {
    pub source: &'a mut (dyn Read + Send),
    pub total: Option<u64>,
    pub limit: u64,
    pub published_digests: &'a [PublishedDigest],
    /// Gets each piece with its offset.
    pub copy: &'a mut (dyn FnMut(u64, &[u8]) + Send),
    pub reporter: Reporter<'a>,
}

impl Stream<'_> {
    /// The outer error is the source's. The consumer's counts only once the digest has matched,
    /// because wrong bytes explain a broken archive better than a decoder can.
    pub fn run<T>(mut self, consume: impl FnOnce(PipeReader) -> Result<T>) -> Result<(StreamSummary, Result<T>)> {
        let (inlet, outlet) = pipe();
        let pointless = AtomicBool::new(false);
        let (seen, consumed) = sys::both(
            || self.feed(inlet, &pointless),
            || consume(outlet).inspect_err(|error| pointless.store(error.code == Code::DiskFull, Ordering::Relaxed)),
        )?;
        match consumed {
            Err(error) if error.code == Code::DiskFull => Err(error),
            consumed => Ok((seen?, consumed)),
        }
    }

    fn feed(&mut self, mut inlet: PipeWriter, pointless: &AtomicBool) -> Result<StreamSummary> {
        // On a CPU without SHA instructions, aws-lc's assembly is twice as fast as `sha2`.
        let (mut hasher, mut size, mut start) = (Context::new(&SHA256), 0, Vec::new());
        let other_hasher = |published_digest: &PublishedDigest| match published_digest.algorithm {
            Algorithm::Sha1 => Some(Context::new(&SHA1_FOR_LEGACY_USE_ONLY)),
            Algorithm::Sha256 | Algorithm::Blake3 => None,
            Algorithm::Sha512 => Some(Context::new(&SHA512)),
        };
        let mut others: Vec<_> = self.published_digests.iter().map(other_hasher).collect();
        let mut blake3 = self
            .published_digests
            .iter()
            .any(|published_digest| published_digest.algorithm == Algorithm::Blake3)
            .then(blake3::Hasher::new);
        while size <= self.limit && !pointless.load(Ordering::Relaxed) {
            interrupt::check()?;
            let bytes = inlet.fill_from(self.source)?;
            if bytes.is_empty() {
                break;
            }
            others.iter_mut().flatten().chain([&mut hasher]).for_each(|hasher| hasher.update(bytes));
            blake3.as_mut().map(|hasher| hasher.update(bytes));
            (self.copy)(size, bytes);
            start.extend(bytes.iter().take(1024 - start.len()));
            size += bytes.len() as u64;
            self.reporter.send(Event::Bytes { done: size, total: self.total });
        }
        let sha256 = hasher.finish();
        let for_claim = |(published_digest, other): (&PublishedDigest, Option<Context>)| match &blake3 {
            Some(blake3) if published_digest.algorithm == Algorithm::Blake3 => blake3.finalize().as_bytes().into(),
            _ => other.map_or(sha256, Context::finish).as_ref().into(),
        };
        let for_claims = self.published_digests.iter().zip(others).map(for_claim).collect();
        Ok(StreamSummary {
            sha256: sha256.into(),
            for_claims,
            size,
            is_html: is_html(&start),
            overflowed: size > self.limit,
        })
    }
}

fn is_html(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).to_lowercase();
    text.trim_start_matches('\u{feff}').trim_start().starts_with('<')
        && ["<!doctype html", "<html", "<head", "<body"].iter().any(|tag| text.contains(tag))
}
