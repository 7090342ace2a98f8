use std::{
    io,
    path::{Path, PathBuf},
};

use super::Receipt;
use crate::{
    model::{CommandName, Digest, Entry, InnerPath, Result},
    sys::files,
};

pub const TREE: &str = "tree";
pub const BIN: &str = "bin";
pub const RECEIPT: &str = "receipt.json";
pub const PREVIOUS: &str = "previous";

/// One version of one tool on disk.
pub struct Generation {
    pub(super) dir: PathBuf,
    pub receipt: Receipt,
    /// The receipt's digest, and so a digest of everything in here.
    pub(super) id: Digest,
}

impl Generation {
    /// `None` if the receipt is missing or damaged.
    pub(super) fn open(dir: PathBuf) -> Result<Option<Self>> {
        Ok(Receipt::read(&dir.join(RECEIPT))?.map(|(receipt, id)| Self { dir, receipt, id }))
    }

    pub fn tree(&self) -> PathBuf {
        self.dir.join(TREE)
    }

    /// Where a command can be run, whether or not this generation is the current one.
    pub fn program(&self, command: &CommandName) -> PathBuf {
        self.dir.join(BIN).join(command.as_str())
    }

    pub(super) fn link_into_tree(path: &InnerPath) -> PathBuf {
        Path::new("..").join(TREE).join(path)
    }

    /// The directory's name, apart from the suffix that a repair adds.
    pub(super) fn name(&self) -> String {
        format!("{}-{}", self.receipt.version, self.id.short())
    }

    /// An even second between 2001 and 2018, derived from the content. With one time for all
    /// versions, image builders would take a switched link for unchanged and leave it out of the layer.
    pub(super) fn time(&self) -> i64 {
        let [a, b, c, d, ..] = *self.id.as_bytes();
        1_000_000_000 + i64::from(u32::from_be_bytes([a, b, c, d]) >> 4) * 2
    }

    pub(super) fn stamp(&self) -> io::Result<()> {
        let time = self.time();
        self.paths().try_for_each(|(path, _)| files::set_time(&path, time))
    }

    /// Makes everything in here survive a power cut.
    pub fn sync(&self) -> io::Result<()> {
        // One flush of the filesystem beats thousands of small ones.
        #[cfg(target_os = "linux")]
        if self.receipt.files.len() > 64 {
            return Ok(rustix::fs::syncfs(fs_err::File::open(&self.dir)?)?);
        }
        self.paths().filter(|(_, is_link)| !is_link).try_for_each(|(path, _)| files::sync(&path))
    }

    /// Each path that the receipt accounts for, and whether it is a link.
    fn paths(&self) -> impl Iterator<Item = (PathBuf, bool)> {
        let tree = self.tree();
        let entries =
            self.receipt.files.iter().map(move |(path, entry)| (tree.join(path), matches!(entry, Entry::Link(_))));
        let commands = self.receipt.commands.keys().map(|command| (self.program(command), true));
        let frame = [TREE, BIN, RECEIPT, "."].map(|name| (self.dir.join(name), false));
        entries.chain(commands).chain(frame)
    }
}
