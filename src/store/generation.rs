use std::{
    io,
    path::{Path, PathBuf},
};

use super::{CheckDepth, Drift, DriftKind, Receipt, drift::differences};
use crate::{
    build::{BuiltTree, TREE, wheels},
    model::{Code, Digest, Result, Runtime, TreeEntry, comma_list},
    plan::Plan,
    sys::{files, os},
};

pub const RECEIPT: &str = "receipt.json";

/// A finished tree with its receipt: one version of one tool on disk.
pub struct Generation {
    pub dir: PathBuf,
    pub receipt: Receipt,
    /// The receipt's digest, and so a digest of everything in here.
    pub id: Digest,
}

impl Generation {
    pub fn seal(plan: &Plan, built: BuiltTree) -> Result<Self> {
        let (dir, receipt) = (built.dir.clone(), Receipt::new(plan, built));
        let generation = Self { id: receipt.write(&dir.join(RECEIPT))?, dir, receipt };
        generation.stamp()?;
        Ok(generation)
    }

    /// `None` if the receipt is missing or damaged. The name holds its digest, so an edited one counts as damaged.
    pub fn open(parent: &Path, name: &str) -> Result<Option<Self>> {
        let dir = parent.join(name);
        let found = Receipt::read(&dir.join(RECEIPT))?.map(|(receipt, id)| Self { dir, receipt, id });
        Ok(found.filter(|generation| name.starts_with(&generation.name())))
    }

    /// As `build` left it, if it has not drifted.
    pub fn built(&self) -> BuiltTree {
        let Receipt { sha256, layout, runtime, commands, files, .. } = &self.receipt;
        let (dir, launchers) = (self.dir.clone(), self.receipt.launchers());
        let (layout, runtime, commands, files) = (layout.clone(), runtime.clone(), commands.clone(), files.clone());
        BuiltTree { dir, sha256: *sha256, layout, runtime, commands, files, launchers }
    }

    /// The directory's name, apart from the suffix that a repair adds.
    pub fn name(&self) -> String {
        format!("{}-{}", self.receipt.version, self.id.short())
    }

    /// An even second between 2001 and 2018, derived from the content. With one time for all
    /// versions, image builders would take a switched link for unchanged and leave it out of the layer.
    pub fn time(&self) -> i64 {
        let [a, b, c, d, ..] = *self.id.as_bytes();
        1_000_000_000 + i64::from(u32::from_be_bytes([a, b, c, d]) >> 4) * 2
    }

    /// Makes everything in here survive a power cut.
    pub fn sync(&self) -> io::Result<()> {
        let paths = self.paths().filter(|(_, is_link)| !is_link).map(|(path, _)| path);
        os::sync_all(&self.dir, &Vec::from_iter(paths))
    }

    /// Every difference but the bytecode that Python writes as it runs.
    pub fn drift(&self, depth: CheckDepth) -> Result<Vec<Drift>> {
        let mut drift = self.differences(depth)?;
        if matches!(self.receipt.runtime, Some(Runtime::Python { .. })) || self.receipt.tool.as_str() == wheels::PYTHON
        {
            drift.retain(|drift| drift.change != DriftKind::Added || !wheels::is_bytecode(&drift.path));
        }
        Ok(drift)
    }

    /// Removes what a probe wrote into the tree. A probe that altered the tool's own files fails.
    pub fn undo_probe(&self) -> Result<()> {
        let (added, altered): (Vec<_>, Vec<_>) =
            self.differences(CheckDepth::Quick)?.into_iter().partition(|drift| drift.change == DriftKind::Added);
        if !altered.is_empty() {
            let tree = self.dir.join(TREE);
            let paths = altered.iter().map(|drift| drift.path.strip_prefix(&tree).unwrap_or(&drift.path).display());
            return Err(Code::ProbeFailed
                .because(format!("the probe altered the tool's own files: {}", comma_list(paths)))
                .hint("turn off its self-update in the probe's `env`"));
        }
        added.iter().try_for_each(|drift| files::remove(&drift.path))?;
        // Even a file that it made and removed has moved its directory's time.
        Ok(self.stamp()?)
    }

    fn differences(&self, depth: CheckDepth) -> Result<Vec<Drift>> {
        let (launchers, top) = (self.receipt.launchers(), [(&Default::default(), &TreeEntry::Dir)]);
        let files = &self.receipt.files;
        let mut drift = differences(&self.dir.join(TREE), top.into_iter().chain(files), files, self.time(), depth)?;
        drift.extend(differences(&self.dir, &launchers, &launchers, self.time(), depth)?);
        drift.sort();
        Ok(drift)
    }

    fn stamp(&self) -> io::Result<()> {
        self.paths()
            .map(|(path, _)| path)
            .chain([self.dir.clone()])
            .try_for_each(|path| os::set_time(&path, self.time()))
    }

    /// Each path in here that the receipt accounts for, and whether it is a link.
    fn paths(&self) -> impl Iterator<Item = (PathBuf, bool)> {
        let (tree, is_link) = (self.dir.join(TREE), |entry: &TreeEntry| matches!(entry, TreeEntry::Link(_)));
        let files = self.receipt.files.iter().map(move |(path, entry)| (tree.join(path), is_link(entry)));
        let launchers =
            self.receipt.launchers().into_iter().map(move |(path, entry)| (self.dir.join(path), is_link(&entry)));
        files.chain(launchers).chain([TREE, RECEIPT].map(|name| (self.dir.join(name), false)))
    }
}
