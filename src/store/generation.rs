//! One version of one tool on disk.
//!
//! ```text
//! VERSION-ID/
//!     tree/           the tool's files
//!     runtime/        its pinned Python or Node, if it has one
//!     bin/            a link or a launcher for each command
//!     receipt.json    what those must hold
//!     sbom.cdx.json   the tool's name and version, for vulnerability scanners
//! ```

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{
    CheckDepth, Drift, DriftKind, Receipt, RuntimeDir, SharedRuntime, drift::DriftCheck, receipt::time_for,
    scanner_sbom,
};
use crate::{
    build::{BuiltTree, RUNTIME, TREE, bytecode, wheels},
    model::{Code, Digest, PackageUrl, Result, Runtime, Tree, TreeEntry, comma_list},
    plan::Plan,
    sys::{files, os},
};

pub const RECEIPT: &str = "receipt.json";

/// A finished tree with its receipt.
pub struct Generation {
    pub dir: PathBuf,
    pub receipt: Receipt,
    /// The digest of the receipt, and through it of the tree and the launchers.
    pub id: Digest,
}

impl Generation {
    /// Writes the receipt of a tree that was just built, and gives all its files their fixed time.
    pub fn seal(plan: &Plan, built: BuiltTree) -> Result<Self> {
        let dir = built.dir.clone();
        let receipt = Receipt::new(plan, built);
        let id = receipt.write(&dir.join(RECEIPT))?;
        scanner_sbom::write(&dir, &receipt, plan)?;

        let generation = Self { dir, receipt, id };
        generation.set_times()?;
        Ok(generation)
    }

    /// Opens the directory `name` in `parent`. Returns `None` if its receipt is missing or damaged. The name holds the
    /// receipt's digest, so an edited receipt counts as damaged.
    pub fn open(parent: &Path, name: &str) -> Result<Option<Self>> {
        let dir = parent.join(name);
        let Some((receipt, id)) = Receipt::read(&dir.join(RECEIPT))? else {
            return Ok(None);
        };
        let generation = Self { dir, receipt, id };
        if !name.starts_with(&generation.name()) {
            return Ok(None);
        }
        Ok(Some(generation))
    }

    /// Describes the tree as `build` left it. That still holds only if it has not drifted.
    pub fn built(&self) -> BuiltTree {
        BuiltTree {
            dir: self.dir.clone(),
            sha256: self.receipt.sha256,
            layout: self.receipt.layout.clone(),
            runtime: self.receipt.runtime.clone(),
            commands: self.receipt.commands.clone(),
            files: self.receipt.files.clone(),
            runtime_files: self.receipt.runtime_files.clone(),
            has_bytecode: self.receipt.bytecode,
            launchers: self.receipt.launchers(),
        }
    }

    /// The name under which advisories know the tool. Early releases of hatpin did not record it.
    pub fn purl(&self) -> io::Result<Option<PackageUrl>> {
        scanner_sbom::read_purl(&self.dir)
    }

    /// The name of the directory, without the suffix that a repair may add.
    pub fn name(&self) -> String {
        format!("{}-{}", self.receipt.version, self.id.short())
    }

    /// The modification time of every file: an even second between 2001 and 2018, derived from the content.
    ///
    /// If all versions had the same time, an image builder would take a switched link for unchanged, and would leave
    /// it out of the layer.
    pub fn time(&self) -> i64 {
        time_for(self.id)
    }

    /// Makes everything in the directory survive a power cut.
    pub fn sync(&self) -> io::Result<()> {
        // A link cannot be opened. It is synced with its directory.
        let paths = self.paths_where(|entry| !matches!(entry, TreeEntry::Link(_)))?;
        os::sync_all(&self.dir, &paths)
    }

    /// Every difference from the receipt. If the tree was not compiled, the bytecode that Python writes as it runs is
    /// left out.
    pub fn drift(&self, depth: CheckDepth) -> Result<Vec<Drift>> {
        let mut drift = self.differences(depth)?;
        if self.runs_python() && !self.receipt.bytecode {
            drift.retain(|drift| drift.change != DriftKind::Added || !bytecode::is_bytecode(&drift.path));
        }
        Ok(drift)
    }

    /// Removes what a probe has added to the tree. It is an error if the probe altered the tool's own files.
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

        for drift in added {
            files::remove(&drift.path)?;
        }
        // A file that the probe created and removed again has still changed the time of its directory.
        Ok(self.set_times()?)
    }

    fn runs_python(&self) -> bool {
        matches!(self.receipt.runtime, Some(Runtime::Python { .. })) || self.receipt.tool.as_str() == wheels::PYTHON
    }

    /// Every difference from the receipt, without exception.
    pub fn differences(&self, depth: CheckDepth) -> Result<Vec<Drift>> {
        let check = DriftCheck { time: self.time(), depth };
        let mut drift = check.part_of_dir(&self.dir, &self.receipt.launchers())?;
        let shared = self.shared_runtime()?;
        for (dir, files) in self.own_dirs(shared.is_some()) {
            drift.extend(check.whole_dir(&dir, files)?);
        }
        if let Some(shared) = shared {
            drift.extend(shared.differences(depth)?);
        }
        drift.sort();
        Ok(drift)
    }

    fn shared_runtime(&self) -> io::Result<Option<SharedRuntime<'_>>> {
        match RuntimeDir::of(&self.receipt) {
            Some(runtime) => runtime.linked_from(&self.dir),
            None => Ok(None),
        }
    }

    /// The tree and the runtime with their files, leaving out the one that is a link to a shared runtime.
    fn own_dirs(&self, shares_runtime: bool) -> Vec<(PathBuf, &Tree)> {
        let mut dirs = vec![(self.dir.join(TREE), &self.receipt.files)];
        if let Some(files) = &self.receipt.runtime_files {
            dirs.push((self.dir.join(RUNTIME), files));
        }
        if shares_runtime && let Some(runtime) = RuntimeDir::of(&self.receipt) {
            dirs.retain(|(dir, _)| !dir.ends_with(runtime.name));
        }
        dirs
    }

    fn set_times(&self) -> io::Result<()> {
        for path in self.paths_where(|_| true)? {
            os::set_time(&path, self.time())?;
        }
        os::set_time(&self.dir, self.time())
    }

    /// The paths of the entries that `is_wanted` accepts, and of the files that describe them.
    fn paths_where(&self, is_wanted: fn(&TreeEntry) -> bool) -> io::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        let mut add = |dir: &Path, entries: &Tree| {
            paths.extend(entries.iter().filter(|(_, entry)| is_wanted(entry)).map(|(path, _)| dir.join(path)));
        };
        add(&self.dir, &self.receipt.launchers());
        let own_dirs = self.own_dirs(self.shared_runtime()?.is_some());
        for (dir, entries) in &own_dirs {
            add(dir, entries);
        }
        paths.extend(own_dirs.into_iter().map(|(dir, _)| dir));
        paths.push(self.dir.join(RECEIPT));

        let sbom = self.dir.join(scanner_sbom::FILE_NAME);
        if files::is_file(&sbom)? {
            paths.push(sbom);
        }
        Ok(paths)
    }
}
