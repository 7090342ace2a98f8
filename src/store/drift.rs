//! Compares files on disk with what a receipt says of them.
//!
//! Every start of a cached tool pays for this, and a Python tool has thousands of files. So each directory is listed
//! once, its entries are inspected relative to it, and the directories are spread over the cores.

use std::{
    collections::HashMap,
    fmt, io,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    model::{Tree, TreeEntry},
    sys::{
        self, files,
        listing::{self, EntryStatus},
        os,
    },
};

/// Up to this many directories, starting threads costs more than it saves.
const MAX_DIRS_ON_ONE_THREAD: usize = 32;

/// Kubernetes lets the group write to every file of a volume each time it mounts it, so that permission is not drift.
const GROUP_WRITE: u32 = 0o020;

/// How closely files are compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckDepth {
    /// Trusts a file whose size, time and mode are as they were.
    Quick,
    /// Hashes every file.
    Hash,
}

/// One path that is not as it was installed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Drift {
    #[serde(serialize_with = "serialize_lossily")]
    pub path: PathBuf,
    pub change: DriftKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DriftKind {
    Changed,
    Mode,
    Missing,
    Added,
}

/// The entries that a receipt lists directly inside one directory, sorted by name.
struct ExpectedDir<'a> {
    path: &'a str,
    children: Vec<ExpectedEntry<'a>>,
}

struct ExpectedEntry<'a> {
    name: &'a str,
    entry: &'a TreeEntry,
}

/// A file whose metadata does not prove that it is unchanged.
struct FileToHash {
    path: PathBuf,
    blake3: [u8; 32],
}

/// What the metadata of some files has shown.
#[derive(Default)]
struct Findings {
    drift: Vec<Drift>,
    to_hash: Vec<FileToHash>,
}

/// Compares the disk with the entries of a receipt.
pub(super) struct DriftCheck {
    /// The modification time that every file was given, in seconds since 1970.
    pub time: i64,
    pub depth: CheckDepth,
}

impl DriftCheck {
    /// How the directory `root` and everything below it differ from `tree`.
    pub fn whole_dir(&self, root: &Path, tree: &Tree) -> io::Result<Vec<Drift>> {
        let mut findings = Findings::default();
        self.inspect_path(root, &TreeEntry::Dir, &mut findings)?;
        self.inspect_dirs(root, &group_by_dir(tree), &mut findings)?;
        findings.into_drift()
    }

    /// Like `whole_dir`, where `root` itself may also hold entries that `tree` does not list.
    pub fn part_of_dir(&self, root: &Path, tree: &Tree) -> io::Result<Vec<Drift>> {
        let mut findings = Findings::default();
        let dirs = group_by_dir(tree);
        for child in &dirs[0].children {
            self.inspect_path(&root.join(child.name), child.entry, &mut findings)?;
        }
        self.inspect_dirs(root, &dirs[1..], &mut findings)?;
        findings.into_drift()
    }

    fn inspect_dirs(&self, root: &Path, dirs: &[ExpectedDir], findings: &mut Findings) -> io::Result<()> {
        let inspect = |dir: &ExpectedDir| self.inspect_dir(&root.join(dir.path), &dir.children);
        let results = if dirs.len() > MAX_DIRS_ON_ONE_THREAD {
            sys::map_on_cores(dirs, inspect)
        } else {
            dirs.iter().map(inspect).collect()
        };
        for result in results {
            let Findings { drift, to_hash } = result?;
            findings.drift.extend(drift);
            findings.to_hash.extend(to_hash);
        }
        Ok(())
    }

    /// Compares the entries directly inside `dir` with `expected`.
    fn inspect_dir(&self, dir: &Path, expected: &[ExpectedEntry]) -> io::Result<Findings> {
        let mut findings = Findings::default();
        let mut was_seen = vec![false; expected.len()];

        listing::for_each_entry(dir, |name, status| {
            match expected.binary_search_by(|child| child.name.as_bytes().cmp(name.as_encoded_bytes())) {
                Ok(index) => {
                    was_seen[index] = true;
                    self.inspect(|| dir.join(name), &status, expected[index].entry, &mut findings)?;
                }
                Err(_) => findings.drift.push(Drift { path: dir.join(name), change: DriftKind::Added }),
            }
            Ok(())
        })?;

        for (child, was_seen) in expected.iter().zip(was_seen) {
            if !was_seen {
                findings.drift.push(Drift { path: dir.join(child.name), change: DriftKind::Missing });
            }
        }
        Ok(findings)
    }

    fn inspect_path(&self, path: &Path, expected: &TreeEntry, findings: &mut Findings) -> io::Result<()> {
        match files::find(path)? {
            Some(metadata) => self.inspect(|| path.to_owned(), &EntryStatus::of(&metadata), expected, findings)?,
            None => findings.drift.push(Drift { path: path.to_owned(), change: DriftKind::Missing }),
        }
        Ok(())
    }

    /// Compares one entry. Its path is built only on demand, since an unchanged file does not need it.
    fn inspect(
        &self,
        path: impl Fn() -> PathBuf,
        found: &EntryStatus,
        expected: &TreeEntry,
        findings: &mut Findings,
    ) -> io::Result<()> {
        let has_same_shape = match expected {
            TreeEntry::Dir => found.is_dir,
            TreeEntry::File { size, .. } => found.is_file && found.size == *size,
            TreeEntry::Link(target) => os::read_link(&path())?.is_some_and(|actual| actual == Path::new(target)),
        };

        if !has_same_shape {
            findings.drift.push(Drift { path: path(), change: DriftKind::Changed });
        } else if found.mode.is_some_and(|mode| !is_expected_mode(mode, expected)) {
            findings.drift.push(Drift { path: path(), change: DriftKind::Mode });
        } else if let TreeEntry::File { blake3, .. } = expected
            && (self.depth == CheckDepth::Hash || found.modified != Some(self.time))
        {
            findings.to_hash.push(FileToHash { path: path(), blake3: *blake3 });
        }
        Ok(())
    }
}

/// Groups the entries of `tree` by their parent. The first group is the top directory.
fn group_by_dir(tree: &Tree) -> Vec<ExpectedDir<'_>> {
    let mut dirs = vec![ExpectedDir { path: "", children: Vec::new() }];
    let mut index_of_dir = HashMap::from([("", 0)]);
    let mut index_of = |path, dirs: &mut Vec<_>| {
        *index_of_dir.entry(path).or_insert_with(|| {
            dirs.push(ExpectedDir { path, children: Vec::new() });
            dirs.len() - 1
        })
    };

    let mut parent_index = 0;
    for (path, entry) in tree {
        let (parent, name) = path.split_last();
        // Most entries follow one of their siblings.
        if dirs[parent_index].path != parent {
            parent_index = index_of(parent, &mut dirs);
        }
        dirs[parent_index].children.push(ExpectedEntry { name, entry });

        // An empty directory needs a group too, or a file that was added to it would go unnoticed.
        if *entry == TreeEntry::Dir {
            index_of(path.as_str(), &mut dirs);
        }
    }
    dirs
}

fn is_expected_mode(mode: u32, expected: &TreeEntry) -> bool {
    let mode = mode & !GROUP_WRITE;
    match expected {
        // A directory may inherit setgid from its parent.
        TreeEntry::Dir => mode & 0o777 == 0o755,
        TreeEntry::File { executable, .. } => mode == TreeEntry::mode(*executable),
        TreeEntry::Link(_) => true,
    }
}

impl Findings {
    /// Hashes the files that are still in doubt, and returns all the drift.
    fn into_drift(self) -> io::Result<Vec<Drift>> {
        let Self { mut drift, to_hash } = self;
        let hashes = sys::map_on_cores(&to_hash, |file| files::if_present(sys::hash_file(&file.path)));
        for (file, actual) in to_hash.into_iter().zip(hashes) {
            if actual? != Some(file.blake3) {
                drift.push(Drift { path: file.path, change: DriftKind::Changed });
            }
        }
        Ok(drift)
    }
}

impl Drift {
    /// Describes a path that is known to be wrong, as either changed or missing.
    pub fn at(path: PathBuf) -> io::Result<Self> {
        let change = if files::is_present(&path)? { DriftKind::Changed } else { DriftKind::Missing };
        Ok(Self { path, change })
    }
}

/// By default, serde would fail the whole JSON document for one path that is not UTF-8.
fn serialize_lossily<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let change = match self.change {
            DriftKind::Changed => "changed",
            DriftKind::Mode => "mode changed",
            DriftKind::Missing => "missing",
            DriftKind::Added => "added",
        };
        write!(f, "{change}: {}", self.path.display())
    }
}
