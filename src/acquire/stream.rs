//! The first stage of a download: one thread reads, hashes and caches the bytes while the consumer works on them.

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

/// How many bytes at the start of a download are searched for signs of a web page.
const SNIFFED_BYTES: usize = 1024;

pub struct Stream<'a> {
    pub source: &'a mut (dyn Read + Send),
    /// The expected size, for progress reports.
    pub total: Option<u64>,
    /// Reading stops once more than this many bytes have arrived.
    pub limit: u64,
    pub published_digests: &'a [PublishedDigest],
    /// Called with the offset and the bytes of each chunk.
    pub copy: &'a mut (dyn FnMut(u64, &[u8]) + Send),
    pub reporter: Reporter<'a>,
}

/// A stream that has ended.
pub struct Streamed<T> {
    pub summary: StreamSummary,
    /// The consumer's result. Check the digest first, because wrong bytes explain a broken archive better than a
    /// decoder can.
    pub consumed: Result<T>,
}

/// What is known about the bytes of a stream.
pub struct StreamSummary {
    pub sha256: Digest,
    /// For each of the published digests, the hash of the bytes in its algorithm.
    pub hashes: Vec<Vec<u8>>,
    pub size: u64,
    pub is_html: bool,
    /// Whether reading stopped at the limit. The hashes then cover only a part of the file.
    pub overflowed: bool,
}

impl Stream<'_> {
    /// Runs the stream to its end. An error is either the source's, or a full disk.
    pub fn run<T>(mut self, consume: impl FnOnce(PipeReader) -> Result<T>) -> Result<Streamed<T>> {
        let (writer, reader) = pipe();
        // After any other error of the consumer, the download goes on, so that its digest can be checked.
        let disk_is_full = AtomicBool::new(false);
        let (summary, consumed) = sys::both(
            || self.feed(writer, &disk_is_full),
            || consume(reader).inspect_err(|error| disk_is_full.store(error.code == Code::DiskFull, Ordering::Relaxed)),
        )?;
        match consumed {
            Err(error) if error.code == Code::DiskFull => Err(error),
            consumed => Ok(Streamed { summary: summary?, consumed }),
        }
    }

    /// Reads the source into the pipe, until it ends, passes the limit, or `should_stop` is set.
    fn feed(&mut self, mut pipe: PipeWriter, should_stop: &AtomicBool) -> Result<StreamSummary> {
        // On a CPU without SHA instructions, aws-lc's assembly is twice as fast as `sha2`.
        let mut sha256 = Context::new(&SHA256);
        let mut extra_hashers: Vec<_> =
            self.published_digests.iter().map(|published| ExtraHasher::new(published.algorithm)).collect();
        let mut size = 0;
        let mut start = Vec::new();

        while size <= self.limit && !should_stop.load(Ordering::Relaxed) {
            interrupt::check()?;
            let bytes = pipe.fill_from(self.source)?;
            if bytes.is_empty() {
                break;
            }
            sha256.update(bytes);
            for hasher in &mut extra_hashers {
                hasher.update(bytes);
            }
            (self.copy)(size, bytes);
            start.extend(bytes.iter().take(SNIFFED_BYTES - start.len()));
            size += bytes.len() as u64;
            self.reporter.send(Event::Bytes { done: size, total: self.total });
        }

        let sha256 = Digest::from(sha256.finish());
        Ok(StreamSummary {
            sha256,
            hashes: extra_hashers.into_iter().map(|hasher| hasher.finish(sha256)).collect(),
            size,
            is_html: is_html(&start),
            overflowed: size > self.limit,
        })
    }
}

/// Computes the hash that a published digest is compared with.
enum ExtraHasher {
    /// SHA-256 is computed anyway.
    Sha256,
    OtherSha(Box<Context>),
    Blake3(Box<blake3::Hasher>),
}

impl ExtraHasher {
    fn new(algorithm: Algorithm) -> Self {
        match algorithm {
            Algorithm::Sha256 => Self::Sha256,
            Algorithm::Sha1 => Self::OtherSha(Box::new(Context::new(&SHA1_FOR_LEGACY_USE_ONLY))),
            Algorithm::Sha512 => Self::OtherSha(Box::new(Context::new(&SHA512))),
            Algorithm::Blake3 => Self::Blake3(Box::default()),
        }
    }

    fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Sha256 => {}
            Self::OtherSha(context) => context.update(bytes),
            Self::Blake3(hasher) => {
                hasher.update(bytes);
            }
        }
    }

    fn finish(self, sha256: Digest) -> Vec<u8> {
        match self {
            Self::Sha256 => sha256.as_bytes().to_vec(),
            Self::OtherSha(context) => context.finish().as_ref().to_vec(),
            Self::Blake3(hasher) => hasher.finalize().as_bytes().to_vec(),
        }
    }
}

fn is_html(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).to_lowercase();
    text.trim_start_matches('\u{feff}').trim_start().starts_with('<')
        && ["<!doctype html", "<html", "<head", "<body"].iter().any(|tag| text.contains(tag))
}
