//! The vocabulary of every other module. Text is validated once, on its way into these types.

mod digest;
mod env;
mod error;
mod event;
mod format;
mod inner_path;
pub mod limits;
mod names;
mod package_url;
mod published_digest;
mod runtime;
mod signer;
mod source;
mod target;
mod text;
mod tree;
mod wheel;
pub mod windows;

pub use digest::Digest;
pub use env::Env;
pub use error::{Code, Error, Excerpt, Result};
pub use event::{Event, Reporter};
pub use format::{Compression, Format};
pub use inner_path::InnerPath;
pub use names::{CommandName, PackageName, ToolName, Version};
pub use package_url::PackageUrl;
pub use published_digest::{Algorithm, DigestOrigin, PublishedDigest};
pub use runtime::{PinnedRuntime, Runtime};
pub use signer::{Publisher, Signer, Signers};
pub use source::{Download, Expected, Source, SourceKind, redacted};
pub use target::{Arch, Libc, Os, Platform, Target};
pub use text::{closest_match, comma_list, conflict_marker, shell_quoted, shortened};
pub use tree::{Commands, Layout, Tree, TreeDigest, TreeEntry, Variables};
pub use wheel::{PythonSeries, WheelName};

/// Reads and writes a type in TOML and JSON as the string that `FromStr` and `Display` define.
macro_rules! stored_as_text {
    ($($type:ty),+) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub(crate) use stored_as_text;
