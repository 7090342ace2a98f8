use std::{
    io::{self, Write},
    path::Path,
};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::{
    lock::NodeRange,
    model::{Code, Commands, Digest, Layout, Result, Series, Target, ToolName, Tree, Version},
    sys::files,
};

/// What was installed. It holds nothing of the machine or the moment, so equal installs are equal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub format: u64,
    pub tool: ToolName,
    pub version: Version,
    pub target: Target,
    #[serde(rename = "override")]
    pub overridden: bool,
    pub sha256: Digest,
    pub layout: Layout,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Runtime>,
    /// A digest of all that a lock added to the tool's own package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies: Option<Digest>,
    pub commands: Commands,
    pub files: Tree,
}

/// What a tool's commands start. One on PATH is named only as closely as they depend on it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase")]
pub enum Runtime {
    Python {
        series: Series,
    },
    Node {
        range: NodeRange,
        #[serde(skip_serializing_if = "Option::is_none")]
        pinned: Option<PinnedNode>,
    },
}

/// A Node that lies in the tool's own tree.
#[derive(Debug, Serialize, Deserialize)]
pub struct PinnedNode {
    pub version: Version,
    pub sha256: Digest,
}

impl Receipt {
    pub const FORMAT: u64 = 1;

    /// Returns the receipt with the digest of its file, or `None` if that is missing or damaged.
    pub(super) fn read(path: &Path) -> Result<Option<(Self, Digest)>> {
        #[derive(Deserialize)]
        struct JustFormat {
            format: u64,
        }

        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error.into()),
            read => read.unwrap_or_default(),
        };
        match serde_json::from_slice::<Self>(&bytes) {
            Ok(receipt) if receipt.format == Self::FORMAT => Ok(Some((receipt, Digest::of(bytes)))),
            _ if serde_json::from_slice(&bytes).is_ok_and(|just: JustFormat| just.format > Self::FORMAT) => {
                Err(Code::NewerFormat
                    .because(format!("{} was written by a newer hatpin", path.display()))
                    .hint("upgrade hatpin"))
            }
            _ => Ok(None),
        }
    }

    /// Returns the digest of the file.
    pub(super) fn write(&self, path: &Path) -> io::Result<Digest> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        fs::File::create_new(path)?.write_all(&bytes)?;
        files::set_mode(path, 0o644)?;
        Ok(Digest::of(bytes))
    }
}
