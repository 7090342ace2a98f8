//! Writes an archive's members into a new directory, and nowhere else.
//!
//! Symbolic links are created last. So while the files are written, there is no link that could redirect them.

use std::{
    collections::BTreeSet,
    io::{self, BufRead, Read, Write},
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::{
    errors::{too_large, too_many_bytes, too_many_entries, unreadable, unsafe_archive},
    links::{leaves_tree, links_in, require_links_inside},
    writeback::Writeback,
};
use crate::{
    model::{Code, Error, InnerPath, Result, Tree, TreeEntry, comma_list, limits},
    sys::{files, hash_file, interrupt, os},
};

pub const BUFFER_BYTES: usize = 256 << 10;
const MAX_SUGGESTED_ROOTS: usize = 20;

/// One entry of an archive, whatever its format.
pub enum Member<'a> {
    Dir,
    File {
        executable: bool,
        size: u64,
        body: &'a mut dyn BufRead,
    },
    /// A symbolic link, with its target.
    Symlink(&'a [u8]),
    /// A hard link, with the name of the earlier member that it repeats.
    HardLink(&'a [u8]),
    /// A device, a FIFO or the like.
    Special,
}

pub struct TreeWriter {
    dir: PathBuf,
    /// The directory of the archive that is kept. Members outside it are skipped.
    root: InnerPath,
    /// What has been written, and the links that are yet to be created.
    tree: Tree,
    /// Some of the archive's other directories, to suggest if nothing is found below `root`.
    suggested_roots: BTreeSet<InnerPath>,
    /// The entries that are in `tree` but not on disk, because this filesystem takes their names for those of others.
    unwritten: BTreeSet<InnerPath>,
    /// The error for the first of those.
    case_clash: Option<Error>,
    allows_case_clashes: bool,
    // The totals so far, for the limits.
    members: usize,
    path_bytes: u64,
    file_bytes: u64,
}

impl TreeWriter {
    pub fn create(dir: &Path, root: InnerPath) -> Result<Self> {
        files::create_dir(dir)?;
        Ok(Self {
            dir: dir.to_owned(),
            root,
            tree: Tree::new(),
            suggested_roots: BTreeSet::new(),
            unwritten: BTreeSet::new(),
            case_clash: None,
            allows_case_clashes: false,
            members: 0,
            path_bytes: 0,
            file_bytes: 0,
        })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Accepts a tree that is incomplete on disk, where the filesystem cannot tell some of its names apart.
    pub fn allow_case_clashes(&mut self) {
        self.allows_case_clashes = true;
    }

    /// Writes one member. `name` is its path in the archive, exactly as the archive has it.
    pub fn add(&mut self, name: &[u8], member: Member) -> Result<()> {
        interrupt::check()?;
        self.members += 1;
        // The tree may have more entries than the archive, because missing parents are created.
        if self.members.max(self.tree.len()) > limits::ENTRIES {
            return Err(too_many_entries());
        }

        // These checks also apply to the members that are skipped.
        let path_in_archive = parse_path(name)?;
        let quoted_name = || format!("{:?}", path_in_archive.as_str());
        match member {
            Member::Special => return Err(unsafe_archive(format!("{} is a device or a FIFO", quoted_name()))),
            Member::File { size, .. } => self.count_file_bytes(size)?,
            _ => {}
        }

        let Some(path) = path_in_archive.below(&self.root).filter(|path| !path.is_top()) else {
            self.suggest_root(path_in_archive.parent());
            return Ok(());
        };
        self.ensure_dir(&path.parent())?;
        match member {
            Member::File { executable, size, body } => {
                let written = self.write_file(&path, executable, &mut body.take(size))?;
                if written != size {
                    return Err(unreadable(format!("it ends in the middle of {}", quoted_name())));
                }
                Ok(())
            }
            Member::Symlink(target) => self.add_symlink(path, target),
            Member::HardLink(original) => self.add_hard_link(&path, &parse_path(original)?),
            Member::Dir | Member::Special => self.ensure_dir(&path),
        }
    }

    /// Writes a download that is no archive, as one executable file.
    pub fn add_single_file(&mut self, path: &InnerPath, body: &mut dyn BufRead) -> Result<()> {
        let size = self.write_file(path, true, &mut body.take(limits::UNPACKED_BYTES + 1))?;
        self.count_file_bytes(size)
    }

    /// Copies a file to `path`, as a clone if the filesystem can. It is the copy that is hashed and recorded, so it
    /// does not matter if `original` changes meanwhile.
    pub fn copy_file(&mut self, original: &Path, path: &InnerPath, executable: bool) -> Result<()> {
        self.ensure_dir(&path.parent())?;
        let original = fs::File::open(original)?;
        let content = match self.create_file(path, executable)? {
            Some(file) if files::try_clone(&original, &file) => {
                SizeAndHash { size: file.metadata()?.len(), blake3: hash_file(file.path())? }
            }
            file => write_and_hash(file, &mut io::BufReader::with_capacity(BUFFER_BYTES, original))?,
        };
        self.record(path.clone(), TreeEntry::File { size: content.size, executable, blake3: content.blake3 })
    }

    /// Creates the links, and returns everything that was written.
    pub fn finish(mut self) -> Result<Tree> {
        if self.tree.is_empty() && !self.root.is_top() {
            let suggestions = comma_list(&self.suggested_roots);
            return Err(Code::NotInArchive
                .because(format!("the archive has nothing under `{}`; its directories: {suggestions}", self.root))
                .hint("correct `root` in the manifest"));
        }

        let links: Vec<_> = links_in(&self.tree).map(|(path, target)| (path.clone(), PathBuf::from(target))).collect();
        for (path, target) in links {
            self.create_entry(&path, |on_disk| os::link(&target, on_disk))?;
        }
        if !self.allows_case_clashes
            && let Some(error) = self.case_clash
        {
            return Err(error);
        }
        require_links_inside(&self.dir, &self.tree)?;
        Ok(self.tree)
    }

    fn suggest_root(&mut self, dir: InnerPath) {
        if self.suggested_roots.len() < MAX_SUGGESTED_ROOTS && !dir.is_top() {
            self.suggested_roots.insert(dir);
        }
    }

    /// Creates a directory and its parents, unless they exist.
    fn ensure_dir(&mut self, path: &InnerPath) -> Result<()> {
        match self.tree.get(path) {
            Some(TreeEntry::Dir) => Ok(()),
            Some(TreeEntry::Link(_)) => Err(unsafe_archive(format!("it writes through the link {:?}", path.as_str()))),
            Some(TreeEntry::File { .. }) => Err(both_dir_and_not(path)),
            None if path.is_top() => Ok(()),
            None => {
                self.ensure_dir(&path.parent())?;
                self.create_entry(path, files::create_dir)?;
                self.record(path.clone(), TreeEntry::Dir)
            }
        }
    }

    /// As in tar, a later member replaces an earlier one of the same name.
    fn remove_earlier_member(&mut self, path: &InnerPath) -> Result<()> {
        match self.tree.remove(path) {
            Some(TreeEntry::Dir) => Err(both_dir_and_not(path)),
            Some(TreeEntry::File { .. }) if !self.unwritten.contains(path) => Ok(fs::remove_file(self.dir.join(path))?),
            _ => Ok(()),
        }
    }

    /// Returns the number of bytes that were written.
    fn write_file(&mut self, path: &InnerPath, executable: bool, body: &mut dyn BufRead) -> Result<u64> {
        let file = self.create_file(path, executable)?;
        let SizeAndHash { size, blake3 } = write_and_hash(file, body)?;
        self.record(path.clone(), TreeEntry::File { size, executable, blake3 })?;
        Ok(size)
    }

    fn create_file(&mut self, path: &InnerPath, executable: bool) -> Result<Option<fs::File>> {
        self.remove_earlier_member(path)?;
        let file = self.create_entry(path, |on_disk| fs::File::create_new(on_disk))?;
        if let Some(file) = &file {
            os::set_file_mode(file, TreeEntry::mode(executable))?;
        }
        Ok(file)
    }

    /// Records a link, for `finish` to create.
    fn add_symlink(&mut self, path: InnerPath, target: &[u8]) -> Result<()> {
        let target = decode_name(target)?;
        if target.is_empty() || target.len() > limits::PATH_BYTES || target.contains('\0') {
            return Err(unreadable(format!("the link {:?} has no usable target", path.as_str())));
        }
        if path.follow(target).is_none() {
            return Err(leaves_tree(&path, target));
        }
        self.remove_earlier_member(&path)?;
        self.path_bytes += target.len() as u64;
        self.record(path, TreeEntry::Link(target.to_owned()))
    }

    /// A hard link becomes a copy, so that each name has its own mode and any filesystem can hold it.
    fn add_hard_link(&mut self, path: &InnerPath, original_in_archive: &InnerPath) -> Result<()> {
        let not_in_tree = || {
            unsafe_archive(format!(
                "{:?} is a hard link to {:?}, which is not a file in the tree",
                path.as_str(),
                original_in_archive.as_str()
            ))
            .hint("if the archive holds that file, choose a `root` that takes in both")
        };
        let original = original_in_archive.below(&self.root).ok_or_else(not_in_tree)?;

        match self.tree.get(&original).cloned() {
            // When tar is given a file twice, it writes the second as a link to itself.
            Some(_) if original == *path => Ok(()),
            Some(entry @ TreeEntry::File { size, executable, .. }) => {
                self.count_file_bytes(size)?;
                if self.unwritten.contains(&original) {
                    self.remove_earlier_member(path)?;
                    self.unwritten.insert(path.clone());
                    return self.record(path.clone(), entry);
                }
                self.copy_file(&self.dir.join(&original), path, executable)
            }
            Some(TreeEntry::Link(target)) => self.add_symlink(path.clone(), target.as_bytes()),
            Some(TreeEntry::Dir) | None => Err(not_in_tree()),
        }
    }

    /// Has `create` make the entry on disk. Returns `None` if the filesystem takes its name for that of another entry,
    /// as those of macOS and Windows do with names that differ only in case. `finish` decides whether that matters.
    fn create_entry<T>(&mut self, path: &InnerPath, create: impl FnOnce(&Path) -> io::Result<T>) -> Result<Option<T>> {
        if !self.unwritten.contains(path) && !self.unwritten.contains(&path.parent()) {
            let error = match create(&self.dir.join(path)) {
                Ok(created) => return Ok(Some(created)),
                Err(error) => error,
            };
            if error.kind() != io::ErrorKind::AlreadyExists {
                return Err(error.into());
            }
            if self.case_clash.is_none() {
                self.case_clash = Some(self.explain_case_clash(path).ok_or(error)?);
            }
        }
        self.unwritten.insert(path.clone());
        Ok(None)
    }

    fn explain_case_clash(&self, path: &InnerPath) -> Option<Error> {
        let lower_case = path.as_str().to_lowercase();
        let other = self.tree.keys().find(|other| *other != path && other.as_str().to_lowercase() == lower_case)?;
        let message =
            format!("the archive has both {:?} and {:?}, which are one name here", other.as_str(), path.as_str());
        Some(
            Code::Io
                .because(message)
                .hint("choose a `root` that leaves one out, or a filesystem that tells letter case apart"),
        )
    }

    fn record(&mut self, path: InnerPath, entry: TreeEntry) -> Result<()> {
        self.path_bytes += path.as_str().len() as u64;
        if self.path_bytes > limits::ALL_PATH_BYTES {
            return Err(too_large(format!("{} MiB of paths", limits::ALL_PATH_BYTES / limits::MIB)));
        }
        self.tree.insert(path, entry);
        Ok(())
    }

    fn count_file_bytes(&mut self, size: u64) -> Result<()> {
        self.file_bytes = self.file_bytes.saturating_add(size);
        if self.file_bytes > limits::UNPACKED_BYTES {
            return Err(too_many_bytes());
        }
        Ok(())
    }
}

/// What a file holds.
struct SizeAndHash {
    size: u64,
    blake3: [u8; 32],
}

/// Without a file, the body is only hashed.
fn write_and_hash(mut file: Option<fs::File>, body: &mut dyn BufRead) -> Result<SizeAndHash> {
    let mut hasher = blake3::Hasher::new();
    let mut writeback = Writeback::default();
    loop {
        interrupt::check()?;
        let chunk = body.fill_buf().map_err(unreadable)?;
        if chunk.is_empty() {
            break;
        }
        hasher.update(chunk);
        if let Some(file) = &mut file {
            file.write_all(chunk)?;
            writeback.advance(file, hasher.count())?;
        }
        let count = chunk.len();
        body.consume(count);
    }
    writeback.finish()?;
    Ok(SizeAndHash { size: hasher.count(), blake3: hasher.finalize().into() })
}

fn decode_name(name: &[u8]) -> Result<&str> {
    str::from_utf8(name).map_err(|_| unreadable(format!("the name \"{}\" is not UTF-8", name.escape_ascii())))
}

fn parse_path(name: &[u8]) -> Result<InnerPath> {
    decode_name(name)?.parse().map_err(unsafe_archive)
}

fn both_dir_and_not(path: &InnerPath) -> Error {
    unreadable(format!("{:?} is both a directory and something else", path.as_str()))
}
