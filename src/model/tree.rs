//! The description of an unpacked directory tree, and its digest.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{CommandName, Format, InnerPath};

/// Everything below a directory. The order puts a directory before what it holds.
pub type Tree = BTreeMap<InnerPath, TreeEntry>;

/// Each command, and its path in the tree.
pub type Commands = BTreeMap<CommandName, InnerPath>;

/// The variables that a tool's commands get, unless their caller has set them.
pub type Variables = BTreeMap<String, String>;

/// A directory, a regular file, or a symbolic link with its target.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TreeEntry {
    Dir,
    File {
        size: u64,
        executable: bool,
        /// BLAKE3, because it keeps up with the decompressor where SHA-256 does not.
        #[serde(with = "const_hex::serde::no_prefix")]
        blake3: [u8; 32],
    },
    Link(String),
}

impl TreeEntry {
    /// The permissions of an installed file. Only the execute bit is taken from the archive.
    pub fn mode(executable: bool) -> u32 {
        if executable { 0o755 } else { 0o644 }
    }
}

/// How a download becomes a tree and its commands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// The directory of the archive that becomes the top of the tree.
    pub root: InnerPath,
    /// The commands. When absent, the command is the one regular file that has the name of the tool.
    pub bin: Option<Commands>,
    /// When absent, the format is detected from the first bytes of the download.
    pub format: Option<Format>,
}

/// A digest of a tree's paths, kinds, execute bits and contents. `docs/reference/manifest.md` defines it.
///
/// It is computed from the archive and never from the disk, so it is the same on every host.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TreeDigest(blake3::Hash);

super::stored_as_text!(TreeDigest);

impl TreeDigest {
    pub fn of(tree: &Tree) -> Self {
        let mut hasher = blake3::Hasher::new();
        for (path, entry) in tree {
            let (kind, content) = match entry {
                TreeEntry::Dir => ('d', blake3::hash(b"")),
                TreeEntry::File { executable: true, blake3, .. } => ('x', (*blake3).into()),
                TreeEntry::File { executable: false, blake3, .. } => ('f', (*blake3).into()),
                TreeEntry::Link(target) => ('l', blake3::hash(target.as_bytes())),
            };
            hasher.update(format!("{kind} {content} {path}\0").as_bytes());
        }
        Self(hasher.finalize())
    }

    /// Whether this is the digest of `tree`.
    ///
    /// Early releases stored a Windows program that was downloaded as a single file without its `.exe`. The digests
    /// that they pinned for such a tree stay valid.
    pub fn describes(self, tree: &Tree) -> bool {
        if self == Self::of(tree) {
            return true;
        }
        if tree.len() == 1
            && let Some((path, entry)) = tree.first_key_value()
            && let Some(Ok(earlier_path)) = path.as_str().strip_suffix(".exe").map(str::parse)
        {
            return self == Self::of(&Tree::from([(earlier_path, entry.clone())]));
        }
        false
    }
}

impl FromStr for TreeDigest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_ascii_lowercase();
        let hash = text.strip_prefix("blake3:").and_then(|digits| digits.parse().ok());
        hash.map(Self).ok_or("a `tree` is `blake3:` and 64 hex digits")
    }
}

impl fmt::Display for TreeDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "blake3:{}", self.0)
    }
}
