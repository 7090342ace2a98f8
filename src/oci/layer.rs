//! Packs a directory into a compressed layer. The same files, modes and times always give the same bytes.

use std::{
    io::{self, BufReader, BufWriter, Write},
    path::{Path, PathBuf},
    str::FromStr,
    time::UNIX_EPOCH,
};

use fs_err as fs;
use serde::{Deserialize, Serialize};
use tar::{EntryType, Header};

use super::{
    BlobStore, Descriptor, Directory,
    blob_store::mark_used,
    hashing::{BUFFER_BYTES, Hashed, HashingWriter},
    media_type,
};
use crate::{
    model::{Digest, Result},
    sys::{self, os},
};

/// The time of the directories that lead to a layer's content: 2000-01-01.
const PARENT_TIME: u64 = 946_684_800;

#[derive(Debug, Clone, Copy, Serialize)]
pub enum LayerCompression {
    Zstd,
    Gzip,
}

/// A layer that hatpin has built, and whose blob is in a `BlobStore`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layer {
    pub blob: Descriptor,
    /// The digest of the tar before compression, which the image's configuration lists.
    pub(super) diff_id: Digest,
    /// Checks the stored blob several times as fast as its SHA-256 would.
    #[serde(with = "const_hex::serde::no_prefix")]
    blake3: [u8; 32],
}

impl Layer {
    /// Packs the content of `dir`, which appears in the image as the last of `parents`. `include` is asked about
    /// each path relative to `dir`, and leaving out a directory leaves out all that it holds.
    pub fn build(
        dir: &Path,
        include: &dyn Fn(&Path) -> bool,
        parents: &[Directory],
        compression: LayerCompression,
        store: &BlobStore,
    ) -> Result<Self> {
        let content = LayerContent { dir, include, parents };
        let file = HashingWriter::new(store.new_file()?);
        let (media_type, diff_id, file) = match compression {
            LayerCompression::Zstd => {
                let tar = content.write_tar(zstd_encoder(file)?)?;
                (media_type::ZSTD_LAYER, tar.digest, tar.inner.finish()?)
            }
            LayerCompression::Gzip => {
                let tar = content.write_tar(flate2::write::GzEncoder::new(file, flate2::Compression::default()))?;
                (media_type::GZIP_LAYER, tar.digest, tar.inner.finish()?)
            }
        };

        let Hashed { inner: file, digest, size } = file.finish();
        let blake3 = sys::hash_file(file.path())?;
        store.keep(file, digest)?;
        Ok(Self { blob: Descriptor::new(media_type, digest, size), diff_id, blake3 })
    }

    /// Whether the store still has the very bytes that were built.
    pub fn is_intact(&self, store: &BlobStore) -> bool {
        let path = store.path(self.blob.digest);
        mark_used(&path);
        sys::hash_file(&path).is_ok_and(|blake3| blake3 == self.blake3)
    }
}

fn zstd_encoder<W: Write>(output: W) -> io::Result<zstd::Encoder<'static, W>> {
    // The lowest level that makes the agents smaller than gzip does. Level 3 saves another 5%, but takes a third longer.
    const LEVEL: i32 = 2;
    // These two bound the memory of each layer, of which several are packed at once.
    const WORKERS: u32 = 2;
    const JOB_BYTES: u32 = 2 << 20;

    let mut encoder = zstd::Encoder::new(output, LEVEL)?;
    encoder.multithread(WORKERS)?;
    encoder.set_parameter(zstd::zstd_safe::CParameter::JobSize(JOB_BYTES))?;
    Ok(encoder)
}

struct LayerContent<'a> {
    dir: &'a Path,
    include: &'a dyn Fn(&Path) -> bool,
    parents: &'a [Directory],
}

impl LayerContent<'_> {
    fn write_tar<W: Write>(&self, output: W) -> io::Result<Hashed<W>> {
        let mut tar = tar::Builder::new(BufWriter::with_capacity(BUFFER_BYTES, HashingWriter::new(output)));
        for parent in self.parents {
            let mut header = new_header(EntryType::Directory, parent.mode, PARENT_TIME);
            header.set_uid(parent.uid);
            header.set_gid(parent.gid);
            tar.append_data(&mut header, &parent.path, io::empty())?;
        }
        self.append_children(&mut tar, Path::new(""))?;
        Ok(tar.into_inner()?.into_inner()?.finish())
    }

    fn append_children(&self, tar: &mut tar::Builder<impl Write>, parent: &Path) -> io::Result<()> {
        let mut children = Vec::new();
        for entry in fs::read_dir(self.dir.join(parent))? {
            children.push(parent.join(entry?.file_name()));
        }
        children.sort();
        for child in children {
            if (self.include)(&child) {
                self.append(tar, &child)?;
            }
        }
        Ok(())
    }

    fn append(&self, tar: &mut tar::Builder<impl Write>, relative: &Path) -> io::Result<()> {
        let on_disk = self.dir.join(relative);
        let in_image = match self.parents.last() {
            Some(top) => PathBuf::from(&top.path).join(relative),
            None => relative.to_owned(),
        };
        let metadata = fs::symlink_metadata(&on_disk)?;
        let time = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let mode = os::mode(&metadata).unwrap_or(0o755) & 0o777;

        if metadata.is_symlink() {
            tar.append_link(&mut new_header(EntryType::Symlink, 0o777, time), in_image, fs::read_link(on_disk)?)
        } else if metadata.is_dir() {
            tar.append_data(&mut new_header(EntryType::Directory, mode, time), in_image, io::empty())?;
            self.append_children(tar, relative)
        } else {
            let mut header = new_header(EntryType::Regular, mode, time);
            header.set_size(metadata.len());
            tar.append_data(&mut header, in_image, BufReader::with_capacity(BUFFER_BYTES, fs::File::open(on_disk)?))
        }
    }
}

/// A header for an entry that root owns.
pub(super) fn new_header(kind: EntryType, mode: u32, time: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_mtime(time);
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    header
}

impl FromStr for LayerCompression {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "zstd" => Ok(Self::Zstd),
            "gzip" => Ok(Self::Gzip),
            _ => Err("choose zstd or gzip"),
        }
    }
}
