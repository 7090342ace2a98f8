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
            members: 0,
            path_bytes: 0,
            file_bytes: 0,
        })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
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
        let mut file = self.create_file(path, executable)?;

        let content = if files::try_clone(&original, &file) {
            Content { size: file.metadata()?.len(), blake3: hash_file(file.path())? }
        } else {
            write_and_hash(&mut file, &mut io::BufReader::with_capacity(BUFFER_BYTES, original))?
        };
        self.record(path.clone(), TreeEntry::File { size: content.size, executable, blake3: content.blake3 })
    }

    /// Creates the links, and returns everything that was written.
    pub fn finish(self) -> Result<Tree> {
        if self.tree.is_empty() && !self.root.is_top() {
            let suggestions = comma_list(&self.suggested_roots);
            return Err(Code::NotInArchive
                .because(format!("the archive has nothing under `{}`; its directories: {suggestions}", self.root))
                .hint("correct `root` in the manifest"));
        }

        for (path, target) in links_in(&self.tree) {
            os::link(Path::new(target), &self.dir.join(path)).map_err(|error| self.explain_clash(path, error))?;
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
                files::create_dir(&self.dir.join(path)).map_err(|error| self.explain_clash(path, error))?;
                self.record(path.clone(), TreeEntry::Dir)
            }
        }
    }

    /// As in tar, a later member replaces an earlier one of the same name.
    fn remove_earlier_member(&mut self, path: &InnerPath) -> Result<()> {
        match self.tree.remove(path) {
            Some(TreeEntry::Dir) => Err(both_dir_and_not(path)),
            Some(TreeEntry::File { .. }) => Ok(fs::remove_file(self.dir.join(path))?),
            Some(TreeEntry::Link(_)) | None => Ok(()),
        }
    }

    /// Returns the number of bytes that were written.
    fn write_file(&mut self, path: &InnerPath, executable: bool, body: &mut dyn BufRead) -> Result<u64> {
        let mut file = self.create_file(path, executable)?;
        let Content { size, blake3 } = write_and_hash(&mut file, body)?;
        self.record(path.clone(), TreeEntry::File { size, executable, blake3 })?;
        Ok(size)
    }

    fn create_file(&mut self, path: &InnerPath, executable: bool) -> Result<fs::File> {
        self.remove_earlier_member(path)?;
        let file = fs::File::create_new(self.dir.join(path)).map_err(|error| self.explain_clash(path, error))?;
        os::set_file_mode(&file, TreeEntry::mode(executable))?;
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
            Some(TreeEntry::File { size, executable, .. }) => {
                self.count_file_bytes(size)?;
                self.copy_file(&self.dir.join(&original), path, executable)
            }
            Some(TreeEntry::Link(target)) => self.add_symlink(path.clone(), target.as_bytes()),
            Some(TreeEntry::Dir) | None => Err(not_in_tree()),
        }
    }

    /// Explains a failure to create `path`, if another name in the tree differs from it only in case. Most filesystems
    /// of macOS and Windows treat the two as the same.
    fn explain_clash(&self, path: &InnerPath, error: io::Error) -> Error {
        if error.kind() != io::ErrorKind::AlreadyExists {
            return error.into();
        }
        let lower_case = path.as_str().to_lowercase();
        let Some(other) = self.tree.keys().find(|other| *other != path && other.as_str().to_lowercase() == lower_case)
        else {
            return error.into();
        };
        Code::Io
            .because(format!(
                "the archive has both {:?} and {:?}, which are one name here",
                other.as_str(),
                path.as_str()
            ))
            .hint("choose a `root` that leaves one out, or a filesystem that tells letter case apart")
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
struct Content {
    size: u64,
    blake3: [u8; 32],
}

fn write_and_hash(file: &mut fs::File, body: &mut dyn BufRead) -> Result<Content> {
    let mut hasher = blake3::Hasher::new();
    let mut writeback = Writeback::default();
    loop {
        interrupt::check()?;
        let chunk = body.fill_buf().map_err(unreadable)?;
        if chunk.is_empty() {
            break;
        }
        hasher.update(chunk);
        file.write_all(chunk)?;
        let count = chunk.len();
        body.consume(count);
        writeback.advance(file, hasher.count())?;
    }
    writeback.finish()?;
    Ok(Content { size: hasher.count(), blake3: hasher.finalize().into() })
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
