//! The download cache. Files are kept by their digests, and whoever reads one hashes it again. The unpacked tools in the
//! same directory belong to `tool_cache`.
//!
//! ```text
//! sha256/DIGEST        a download
//! sources/DIGEST.KEY   an empty record that the source whose hash is KEY has served DIGEST
//! partial/KEY          a download that is under way or was cut short, which is also its lock
//! images/DIGEST        a layer that `hatpin image` has built or pulled, or the record of one
//! projects/KEY         the path of a manifest that has used the cache
//! ```

mod contents;
mod partial;
mod projects;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use contents::CachedDownload;
use fs_err as fs;
pub use partial::Partial;

use crate::{
    model::{Digest, Download, Source},
    sys::files,
};

const BLOBS: &str = "sha256";
const SOURCES: &str = "sources";
const IMAGES: &str = "images";
const PARTIALS: &str = "partial";

pub struct Cache {
    dir: PathBuf,
}

/// Where the bytes of a download came from.
#[derive(Clone, Copy)]
pub enum ServedBy {
    Source,
    /// Only the manifest then says that the source serves these bytes, which is not enough for an override.
    SharedCache,
}

impl Cache {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn images_dir(&self) -> PathBuf {
        self.dir.join(IMAGES)
    }

    pub fn blob(&self, sha256: Digest) -> PathBuf {
        self.dir.join(BLOBS).join(sha256.to_string())
    }

    /// Opens the download, if its own source is known to have served it. Going by the digest alone would let an old
    /// version's bytes pass as a new version whose digest was not updated.
    pub fn find(&self, download: &Download) -> io::Result<Option<(Digest, fs::File)>> {
        let is_recorded = |sha256, served_by| files::is_present(&self.record(sha256, &download.source, served_by));
        for &sha256 in download.expected.digests() {
            if (is_recorded(sha256, ServedBy::Source)?
                || (download.expected.is_pin() && is_recorded(sha256, ServedBy::SharedCache)?))
                && let Some(file) = files::if_present(self.open(sha256))?
            {
                return Ok(Some((sha256, file)));
            }
        }
        Ok(None)
    }

    /// Whether the cache has the download's bytes, but only from other sources. They may then be another version's.
    pub fn has_from_elsewhere(&self, download: &Download) -> io::Result<bool> {
        for &sha256 in download.expected.digests() {
            if files::is_file(&self.blob(sha256))? && self.find(download)?.is_none() {
                let records = files::names_in(&self.dir.join(SOURCES))?;
                return Ok(records.iter().any(|record| record.starts_with(&sha256.to_string())));
            }
        }
        Ok(false)
    }

    pub fn open(&self, sha256: Digest) -> io::Result<fs::File> {
        let file = fs::File::open(self.blob(sha256))?;
        // Records the use for `cache prune`. A read-only cache does without.
        let _ = files::touch(&self.blob(sha256));
        Ok(file)
    }

    pub fn discard(&self, sha256: Digest) -> io::Result<()> {
        files::remove(&self.blob(sha256))
    }

    /// The source is hashed because its URL may hold a secret.
    fn record(&self, sha256: Digest, source: &Source, served_by: ServedBy) -> PathBuf {
        let suffix = match served_by {
            ServedBy::Source => "",
            ServedBy::SharedCache => ".shared",
        };
        self.dir.join(SOURCES).join(format!("{sha256}.{}{suffix}", Digest::of(source.identity()).short()))
    }
}
