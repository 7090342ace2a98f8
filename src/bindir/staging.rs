use std::path::{Path, PathBuf};

use fs_err as fs;

use super::{
    Change, Depth, Generation, Receipt,
    generation::{BIN, RECEIPT, TREE},
};
use crate::{
    model::{Code, Result, listed},
    sys::files,
};

/// A private directory beside the destination, so that moving in is a rename. Removed when dropped.
pub struct Staging {
    dir: PathBuf,
}

impl Staging {
    pub(super) fn create(parent: &Path) -> Result<Self> {
        files::create_dirs(parent)?;
        let staging = Self { dir: tempfile::Builder::new().prefix(".staging-").tempdir_in(parent)?.keep() };
        // No one else may run what has not been verified.
        files::set_mode(&staging.dir, 0o700)?;
        files::create_dir(&staging.generation_dir())?;
        Ok(staging)
    }

    /// Room for anything that is not to be installed.
    pub fn scratch(&self) -> &Path {
        &self.dir
    }

    /// Room for a tool's packages while its tree is built. Not created yet.
    pub fn workshop(&self) -> PathBuf {
        self.dir.join("workshop")
    }

    /// The path at which to build the tree, cleared of any earlier try.
    pub fn fresh_tree(&self) -> Result<PathBuf> {
        let tree = self.generation_dir().join(TREE);
        files::remove(&tree)?;
        Ok(tree)
    }

    /// Completes the generation around the tree.
    pub fn seal(&self, receipt: Receipt) -> Result<Generation> {
        let dir = self.generation_dir();
        files::create_dir(&dir.join(BIN))?;
        let generation = Generation { id: receipt.write(&dir.join(RECEIPT))?, dir, receipt };
        for (command, path) in &generation.receipt.commands {
            fs::os::unix::fs::symlink(Generation::link_into_tree(path), generation.program(command))?;
        }
        generation.stamp()?;
        Ok(generation)
    }

    fn generation_dir(&self) -> PathBuf {
        self.dir.join("generation")
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = files::remove(&self.dir);
    }
}

impl Generation {
    /// Removes what a probe wrote into the tree. A probe that altered the tool's own files fails.
    pub fn undo_probe(&self) -> Result<()> {
        let (added, altered): (Vec<_>, Vec<_>) =
            self.differences(Depth::Quick)?.into_iter().partition(|drift| drift.change == Change::Added);
        if !altered.is_empty() {
            let tree = self.tree();
            let paths = altered.iter().map(|drift| drift.path.strip_prefix(&tree).unwrap_or(&drift.path).display());
            return Err(Code::ProbeFailed
                .because(format!("the probe altered the tool's own files: {}", listed(paths)))
                .hint("turn off its self-update in the probe's `env`"));
        }
        added.iter().try_for_each(|drift| files::remove(&drift.path))?;
        // Even a file that it made and removed has moved its directory's time.
        Ok(self.stamp()?)
    }
}
