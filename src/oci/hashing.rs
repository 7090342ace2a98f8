//! Computes the SHA-256 of a blob while it is written or read.

use std::{
    io::{self, BufReader, Write},
    path::Path,
};

use aws_lc_rs::digest::{Context, SHA256};
use fs_err as fs;

use crate::{model::Digest, sys::interrupt};

pub const BUFFER_BYTES: usize = 128 << 10;

/// Hashes and counts what passes through it.
pub struct HashingWriter<W> {
    inner: W,
    hasher: Context,
    size: u64,
}

/// What a `HashingWriter` has seen.
pub struct Hashed<W> {
    pub inner: W,
    pub digest: Digest,
    pub size: u64,
}

impl<W> HashingWriter<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, hasher: Context::new(&SHA256), size: 0 }
    }

    pub fn finish(self) -> Hashed<W> {
        Hashed { inner: self.inner, digest: self.hasher.finish().into(), size: self.size }
    }
}

impl<W: Write> Write for HashingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        interrupt::check()?;
        let count = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        self.size += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Whether there is a readable file at `path` with this digest.
pub fn file_has_digest(path: &Path, digest: Digest) -> bool {
    let Ok(file) = fs::File::open(path) else {
        return false;
    };
    let mut hasher = HashingWriter::new(io::sink());
    let was_read = io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, file), &mut hasher).is_ok();
    was_read && hasher.finish().digest == digest
}
