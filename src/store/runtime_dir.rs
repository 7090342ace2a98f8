//! The directory of a generation that holds a pinned Python or Node.
//!
//! That is `runtime` for a tool that runs on it, and `tree` for the `python` or `node` pin itself. In a bin directory
//! it is a link to a copy that all its users share. Elsewhere it is a plain directory.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{CheckDepth, Drift, Receipt, drift::DriftCheck, receipt::time_for};
use crate::{
    build::{RUNTIME, TREE, wheels::PYTHON},
    model::{Digest, Runtime, Tree, TreeDigest, Version},
    sys::{files, os},
};

/// Holds the shared copies, beside the directories of the tools.
pub const SHARED_RUNTIMES: &str = ".runtimes";

const NODE: &str = "node";

pub struct RuntimeDir<'a> {
    /// Its name within the generation.
    pub name: &'static str,
    pub files: &'a Tree,
    tool: &'a str,
    version: &'a Version,
}

/// The copy of a runtime that its users in one bin directory share.
pub struct SharedRuntime<'a> {
    pub dir: PathBuf,
    /// The target of a generation's link to it.
    pub link_target: PathBuf,
    pub files: &'a Tree,
    /// The modification time of every file.
    pub time: i64,
}

impl<'a> RuntimeDir<'a> {
    pub fn of(receipt: &'a Receipt) -> Option<Self> {
        match &receipt.runtime {
            Some(runtime) => {
                let tool = if matches!(runtime, Runtime::Python { .. }) { PYTHON } else { NODE };
                let files = receipt.runtime_files.as_ref()?;
                Some(Self { name: RUNTIME, files, tool, version: &runtime.pinned()?.version })
            }
            None if [PYTHON, NODE].contains(&receipt.tool.as_str()) => {
                Some(Self { name: TREE, files: &receipt.files, tool: receipt.tool.as_str(), version: &receipt.version })
            }
            None => None,
        }
    }

    /// Where the shared copy is or would be, in the bin directory whose `.hatpin` is `store`. Its name follows from its
    /// content, so generations share it only if they would have the same files.
    pub fn shared_in(&self, store: &Path) -> SharedRuntime<'a> {
        let id = Digest::of(TreeDigest::of(self.files).to_string());
        let relative = Path::new(SHARED_RUNTIMES).join(format!("{}-{}-{}", self.tool, self.version, id.short()));
        SharedRuntime {
            dir: store.join(&relative),
            link_target: Path::new("../..").join(relative),
            files: self.files,
            time: time_for(id),
        }
    }

    /// The shared copy, if the generation in `generation_dir` links to it. A link to anywhere else does not count.
    pub fn linked_from(&self, generation_dir: &Path) -> io::Result<Option<SharedRuntime<'a>>> {
        let link_target = os::read_link(&generation_dir.join(self.name))?;
        let (Some(link_target), Some(store)) = (link_target, generation_dir.ancestors().nth(2)) else {
            return Ok(None);
        };
        // The link is relative, so it leads into another store if the generation is itself behind a link.
        if files::real_path(generation_dir)?.ancestors().nth(2) != Some(&files::real_path(store)?) {
            return Ok(None);
        }
        let shared = self.shared_in(store);
        if shared.link_target == link_target { Ok(Some(shared)) } else { Ok(None) }
    }
}

impl SharedRuntime<'_> {
    pub fn differences(&self, depth: CheckDepth) -> io::Result<Vec<Drift>> {
        let check = DriftCheck { time: self.time, depth };
        check.whole_dir(&self.dir, self.files)
    }
}
