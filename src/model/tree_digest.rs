use std::{fmt, str::FromStr};

use super::{Tree, TreeEntry};

/// A digest of a tree's paths, kinds, execute bits and contents. `docs/manifest.md` defines it for others.
///
/// It is taken from what the archive said and never from the disk, so every host finds the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TreeDigest(blake3::Hash);

super::stored_as_text!(TreeDigest);

impl TreeDigest {
    pub fn of(tree: &Tree) -> Self {
        let mut hasher = blake3::Hasher::new();
        for (path, entry) in tree {
            let (kind, content) = match entry {
                TreeEntry::Dir => ('d', blake3::hash(b"")),
                TreeEntry::File { executable, blake3, .. } => (if *executable { 'x' } else { 'f' }, (*blake3).into()),
                TreeEntry::Link(target) => ('l', blake3::hash(target.as_bytes())),
            };
            hasher.update(format!("{kind} {content} {path}\0").as_bytes());
        }
        Self(hasher.finalize())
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
