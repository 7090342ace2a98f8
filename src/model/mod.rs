//! The vocabulary of every other module. Text is validated once, on its way into these types.

mod digest;
mod env;
mod error;
mod event;
mod format;
mod inner_path;
pub mod limits;
mod names;
mod published_digest;
mod runtime;
mod signer;
mod source;
mod target;
mod tree;
mod tree_digest;
mod wheel;
pub mod windows;

pub use digest::Digest;
pub use env::Env;
pub use error::{Code, Error, Excerpt, Result};
pub use event::{Event, Reporter};
pub use format::{Compression, Format};
pub use inner_path::InnerPath;
pub use names::{CommandName, PackageName, ToolName, Version};
pub use published_digest::{Algorithm, DigestOrigin, PublishedDigest};
pub use runtime::{PinnedRuntime, Runtime};
pub use signer::{Publisher, Signer, Signers};
pub use source::{Download, Expected, Source, SourceKind, redacted};
pub use target::{Arch, Libc, Os, Platform, Target};
pub use tree::{Commands, Layout, Tree, TreeEntry, Variables};
pub use tree_digest::TreeDigest;
pub use wheel::{PythonSeries, WheelName};

/// Reads and writes a type in TOML and JSON as the string that `FromStr` and `Display` define.
macro_rules! stored_as_text {
    ($($type:ty),+) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub(crate) use stored_as_text;

/// `text` as one word of a POSIX shell.
pub fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The start of a publisher's text, which may be of any length.
pub fn shortened(text: &str) -> String {
    text.char_indices().nth(500).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Joins items with commas, and stops after a screenful.
pub fn comma_list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 20;
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 if shown.is_empty() => shown.push("none".to_owned()),
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    shown.join(", ")
}

/// The known word that `typed` most likely stands for.
pub fn closest_match<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|word| (strsim::jaro_winkler(&typed, word), word))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, word)| word)
}
