use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CommandName, Format, InnerPath};

/// Everything below a directory. The order puts a directory before what it holds.
pub type Tree = BTreeMap<InnerPath, TreeEntry>;

/// Each command, and its path in the tree.
pub type Commands = BTreeMap<CommandName, InnerPath>;

/// The variables that a tool's commands get, unless their caller has set them.
pub type Variables = BTreeMap<String, String>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TreeEntry {
    Dir,
    File {
        size: u64,
        executable: bool,
        /// BLAKE3, because it keeps up with the decompressor where SHA-256 does not.
        #[serde(with = "hex")]
        blake3: [u8; 32],
    },
    Link(String),
}

impl TreeEntry {
    pub fn mode(executable: bool) -> u32 {
        if executable { 0o755 } else { 0o644 }
    }
}

/// How a download becomes a tree and its commands.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub root: InnerPath,
    /// When absent, the one regular file that is named as the tool.
    pub bin: Option<Commands>,
    pub format: Option<Format>,
}
