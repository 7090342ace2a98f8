//! The archive and compression formats that hatpin can unpack.

use serde::{Deserialize, Serialize};

/// How a download is packed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Tar,
    #[serde(rename = "tar.gz")]
    TarGz,
    #[serde(rename = "tar.bz2")]
    TarBz2,
    #[serde(rename = "tar.xz")]
    TarXz,
    #[serde(rename = "tar.zst")]
    TarZst,
    Zip,
    Gz,
    Bz2,
    Xz,
    Zst,
    Raw,
}

/// A codec that compresses a whole stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    Gzip,
    Bzip2,
    Xz,
    Zstd,
}

impl Format {
    /// The codec around the whole download. A zip has none, because it compresses each entry separately.
    pub fn compression(self) -> Option<Compression> {
        match self {
            Self::TarGz | Self::Gz => Some(Compression::Gzip),
            Self::TarBz2 | Self::Bz2 => Some(Compression::Bzip2),
            Self::TarXz | Self::Xz => Some(Compression::Xz),
            Self::TarZst | Self::Zst => Some(Compression::Zstd),
            Self::Tar | Self::Zip | Self::Raw => None,
        }
    }

    pub fn is_tar(self) -> bool {
        matches!(self, Self::Tar | Self::TarGz | Self::TarBz2 | Self::TarXz | Self::TarZst)
    }
}
