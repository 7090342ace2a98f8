//! Downloads kept by digest. Whoever reads one hashes it again.
//!
//! ```text
//! sha256/DIGEST        a download
//! sources/DIGEST.KEY   empty: the source that hashes to KEY once served DIGEST
//! partial/KEY          a download under way or cut short, and its lock
//! trees/NAME           a tool that is kept unpacked
//! ```

mod partial;
mod prune;
mod trees;

use std::{
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use fs_err as fs;
pub use partial::Partial;
pub use prune::{Pruned, Pruning, Removed};
pub use trees::TreeName;

use crate::{
    model::{Digest, Download, Source},
    sys::files,
};

const BLOBS: &str = "sha256";
const SOURCES: &str = "sources";
const TREES: &str = "trees";
const PARTIALS: &str = "partial";

pub struct Cache {
    dir: PathBuf,
}

#[derive(Clone, Copy)]
pub enum ServedBy {
    Source,
    /// Then only the manifest says that the source serves it, which is not enough for an override.
    SharedCache,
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

    /// Whether it has the download's bytes only from other sources, as it would those of another version.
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
        // Marks the use for `cache prune`. A read-only cache does without.
        let _ = file.file().set_modified(SystemTime::now());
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
