use std::{
    io::{self, Write},
    path::Path,
};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::{
    model::{Code, Commands, Digest, Layout, Result, Target, ToolName, Tree, Version},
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
    pub commands: Commands,
    pub files: Tree,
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
