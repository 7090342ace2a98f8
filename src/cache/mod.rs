//! Downloads kept by digest. Whoever reads one hashes it again.
//!
//! ```text
//! sha256/DIGEST        a download
//! sources/DIGEST.KEY   empty: the source that hashes to KEY once served DIGEST
//! partial/KEY          a download under way or cut short, and its lock
//! ```

mod partial;
mod prune;

use std::{
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use fs_err as fs;
pub use partial::Partial;
pub use prune::{Pruned, Pruning};

use crate::{
    model::{Digest, Download, Source},
    sys::files,
};

const BLOBS: &str = "sha256";
const SOURCES: &str = "sources";
const PARTIALS: &str = "partial";

pub struct Cache {
    dir: PathBuf,
}

/// Who says that a source serves a digest.
#[derive(Clone, Copy)]
pub enum Witness {
    /// The source itself did.
    Source,
    /// Only the manifest: the bytes came from a shared cache. That is not enough for an override.
    Manifest,
}

impl Cache {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn blob(&self, sha256: Digest) -> PathBuf {
        self.dir.join(BLOBS).join(sha256.to_string())
    }

    /// An entry that this very source is known to serve, so old bytes cannot pass as a new version.
    pub fn find(&self, download: &Download) -> Option<Digest> {
        let is_recorded = |sha256, witness| self.record(sha256, &download.source, witness).exists();
        download.expected.digests().iter().copied().find(|&sha256| {
            let vouched = is_recorded(sha256, Witness::Source)
                || (download.expected.is_pin() && is_recorded(sha256, Witness::Manifest));
            vouched && self.blob(sha256).is_file()
        })
    }

    pub fn open(&self, sha256: Digest) -> io::Result<fs::File> {
        let file = fs::File::open(self.blob(sha256))?;
        // Marks the use for `cache prune`. A read-only cache does without.
        let _ = file.file().set_modified(SystemTime::now());
        Ok(file)
    }

    pub fn discard(&self, sha256: Digest) -> io::Result<()> {
        files::remove(&self.blob(sha256))
    }

    /// The source is hashed because its URL may hold a secret.
    fn record(&self, sha256: Digest, source: &Source, witness: Witness) -> PathBuf {
        let suffix = match witness {
            Witness::Source => "",
            Witness::Manifest => ".shared",
        };
        self.dir.join(SOURCES).join(format!("{sha256}.{}{suffix}", Digest::of(source.identity()).short()))
    }
}
