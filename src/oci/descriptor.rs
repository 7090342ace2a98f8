//! How one part of an image refers to another.
//!
//! Manifests and configurations are otherwise kept as plain JSON, so that a base's fields survive even where they
//! are Docker's own and in no specification.

use serde::{Deserialize, Serialize};

use crate::model::Digest;

pub mod media_type {
    pub const INDEX: &str = "application/vnd.oci.image.index.v1+json";
    pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
    pub const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
    pub const EMPTY_CONFIG: &str = "application/vnd.oci.empty.v1+json";
    pub const TAR_LAYER: &str = "application/vnd.oci.image.layer.v1.tar";
    pub const GZIP_LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
    pub const ZSTD_LAYER: &str = "application/vnd.oci.image.layer.v1.tar+zstd";
    pub const BYTES: &str = "application/octet-stream";

    /// The `Accept` header for a manifest or an index, in OCI's or Docker's format.
    pub const ANY_MANIFEST: &str = "application/vnd.oci.image.index.v1+json, \
        application/vnd.oci.image.manifest.v1+json, \
        application/vnd.docker.distribution.manifest.list.v2+json, \
        application/vnd.docker.distribution.manifest.v2+json";

    /// OCI's name for a kind of layer that may have Docker's. `None` if it is not an ordinary layer.
    pub fn of_layer(name: &str) -> Option<&'static str> {
        match name {
            TAR_LAYER | "application/vnd.docker.image.rootfs.diff.tar" => Some(TAR_LAYER),
            GZIP_LAYER | "application/vnd.docker.image.rootfs.diff.tar.gzip" => Some(GZIP_LAYER),
            ZSTD_LAYER | "application/vnd.docker.image.rootfs.diff.tar.zstd" => Some(ZSTD_LAYER),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub media_type: String,
    #[serde(serialize_with = "with_algorithm")]
    pub digest: Digest,
    pub size: u64,
}

impl Descriptor {
    pub fn new(media_type: &str, digest: Digest, size: u64) -> Self {
        Self { media_type: media_type.to_owned(), digest, size }
    }

    pub fn of_bytes(media_type: &str, bytes: &[u8]) -> Self {
        Self::new(media_type, Digest::of(bytes), bytes.len() as u64)
    }

    /// Where an image layout keeps the blob.
    pub(super) fn path(&self) -> String {
        format!("blobs/sha256/{}", self.digest)
    }
}

fn with_algorithm<S: serde::Serializer>(digest: &Digest, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("sha256:{digest}"))
}
