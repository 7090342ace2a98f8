//! Writes an archive's members into a fresh directory, and nowhere else.
//!
//! Links are made last, so while files are written the directory holds nothing to follow.

use std::{
    collections::BTreeSet,
    io::{self, BufRead, Read, Write},
    path::{Path, PathBuf},
};

use cap_std::{ambient_authority, fs::Dir};
use fs_err as fs;

use super::{too_large, unreadable, unsafe_archive, writeback::Writeback};
use crate::{
    model::{Code, Error, InnerPath, Result, Tree, TreeEntry, comma_list, limits},
    sys::{files, hash_file, interrupt, os},
};

pub enum Member<'a> {
    Dir,
    File {
        executable: bool,
        size: u64,
        body: &'a mut dyn BufRead,
    },
    Symlink(&'a [u8]),
    HardLink(&'a [u8]),
    /// A device, a FIFO or the like.
    Special,
}

pub struct TreeWriter {
    dir: PathBuf,
    root: InnerPath,
    tree: Tree,
    /// Some directories outside `root`, to suggest if `root` is not there.
    other_dirs: BTreeSet<InnerPath>,
    members: usize,
    path_bytes: u64,
    file_bytes: u64,
}

impl TreeWriter {
    pub fn create(dir: &Path, root: InnerPath) -> Result<Self> {
        files::create_dir(dir)?;
        let (tree, other_dirs) = Default::default();
        Ok(Self { dir: dir.to_owned(), root, tree, other_dirs, members: 0, path_bytes: 0, file_bytes: 0 })
    }

    pub fn add(&mut self, name: &[u8], member: Member) -> Result<()> {
        interrupt::check()?;
        self.members += 1;
        if self.members.max(self.tree.len()) > limits::ENTRIES {
            return Err(too_large(format!("{} entries", limits::ENTRIES)));
        }
        let in_archive = inner_path(name)?;
        match member {
            Member::Special => return Err(unsafe_archive(format!("{:?} is a device or a FIFO", in_archive.as_str()))),
            Member::File { size, .. } => self.count_file_bytes(size)?,
            _ => {}
        }
        let Some(path) = in_archive.below(&self.root).filter(|path| !path.is_top()) else {
            if self.other_dirs.len() < 20 && !in_archive.parent().is_top() {
                self.other_dirs.insert(in_archive.parent());
            }
            return Ok(());
        };
        self.ensure_dir(&path.parent())?;
        match member {
            Member::File { executable, size, body } => {
                if self.write_file(&path, executable, &mut body.take(size))? != size {
                    return Err(unreadable(format!("it ends in the middle of {:?}", in_archive.as_str())));
                }
                Ok(())
            }
            Member::Symlink(target) => self.note_symlink(path, target),
            Member::HardLink(original) => self.copy(&inner_path(original)?, &path),
            Member::Dir | Member::Special => self.ensure_dir(&path),
        }
    }

    /// Writes a download that is one file and no archive.
    pub fn lone_file(&mut self, path: InnerPath, body: &mut dyn BufRead) -> Result<()> {
        let size = self.write_file(&path, true, &mut body.take(limits::UNPACKED_BYTES + 1))?;
        self.count_file_bytes(size)
    }

    /// Makes the links and checks where each really leads.
    pub fn finish(self) -> Result<(PathBuf, Tree)> {
        if self.tree.is_empty() && !self.root.is_top() {
            return Err(Code::NotInArchive
                .because(format!(
                    "the archive has nothing under `{}`; its directories: {}",
                    self.root,
                    comma_list(&self.other_dirs)
                ))
                .hint("correct `root` in the manifest"));
        }
        let links = || {
            self.tree.iter().filter_map(|(path, entry)| match entry {
                TreeEntry::Link(target) => Some((path, target)),
                _ => None,
            })
        };
        for (path, target) in links() {
            os::link(Path::new(target), &self.dir.join(path)).map_err(|error| self.clash(path, error))?;
        }
        // A link whose text stays inside can still leave by way of other links.
        let confined = Dir::open_ambient_dir(&self.dir, ambient_authority())?;
        for (path, target) in links() {
            match files::if_present(confined.metadata(path)) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(leaves_tree(path, target)),
                Err(error) if !os::is_link_loop(&error) => return Err(error.into()),
                _ => {}
            }
        }
        Ok((self.dir, self.tree))
    }

    fn ensure_dir(&mut self, path: &InnerPath) -> Result<()> {
        match self.tree.get(path) {
            Some(TreeEntry::Dir) => Ok(()),
            Some(TreeEntry::Link(_)) => Err(unsafe_archive(format!("it writes through the link {:?}", path.as_str()))),
            Some(TreeEntry::File { .. }) => Err(both_kinds(path)),
            None if path.is_top() => Ok(()),
            None => {
                self.ensure_dir(&path.parent())?;
                files::create_dir(&self.dir.join(path)).map_err(|error| self.clash(path, error))?;
                self.record(path.clone(), TreeEntry::Dir)
            }
        }
    }

    /// As in tar, a later member replaces an earlier one of the same name.
    fn make_way(&mut self, path: &InnerPath) -> Result<()> {
        match self.tree.remove(path) {
            Some(TreeEntry::Dir) => Err(both_kinds(path)),
            Some(TreeEntry::File { .. }) => Ok(fs::remove_file(self.dir.join(path))?),
            Some(TreeEntry::Link(_)) | None => Ok(()),
        }
    }

    fn write_file(&mut self, path: &InnerPath, executable: bool, body: &mut dyn BufRead) -> Result<u64> {
        let file = self.create_file(path, executable)?;
        self.fill(file, path, executable, body)
    }

    fn create_file(&mut self, path: &InnerPath, executable: bool) -> Result<fs::File> {
        self.make_way(path)?;
        let file = fs::File::create_new(self.dir.join(path)).map_err(|error| self.clash(path, error))?;
        os::set_file_mode(&file, TreeEntry::mode(executable))?;
        Ok(file)
    }

    /// A clone where the filesystem has them. What is recorded is the new file, whatever becomes of `original`.
    pub fn copy_file(&mut self, original: &Path, path: &InnerPath, executable: bool) -> Result<()> {
        self.ensure_dir(&path.parent())?;
        let (original, file) = (fs::File::open(original)?, self.create_file(path, executable)?);
        if files::try_clone(&original, &file) {
            let (size, blake3) = (file.metadata()?.len(), hash_file(file.path())?);
            return self.record(path.clone(), TreeEntry::File { size, executable, blake3 });
        }
        self.fill(file, path, executable, &mut io::BufReader::with_capacity(1 << 18, original)).map(drop)
    }

    fn fill(&mut self, mut file: fs::File, path: &InnerPath, executable: bool, body: &mut dyn BufRead) -> Result<u64> {
        let (mut hasher, mut writeback) = (blake3::Hasher::new(), Writeback::default());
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
            writeback.advance(&file, hasher.count())?;
        }
        writeback.finish()?;
        let size = hasher.count();
        self.record(path.clone(), TreeEntry::File { size, executable, blake3: hasher.finalize().into() })?;
        Ok(size)
    }

    fn note_symlink(&mut self, path: InnerPath, target: &[u8]) -> Result<()> {
        let target = text(target)?;
        if target.is_empty() || target.len() > limits::PATH_BYTES || target.contains('\0') {
            return Err(unreadable(format!("the link {:?} has no usable target", path.as_str())));
        }
        if path.follow(target).is_none() {
            return Err(leaves_tree(&path, target));
        }
        self.make_way(&path)?;
        self.path_bytes += target.len() as u64;
        self.record(path, TreeEntry::Link(target.to_owned()))
    }

    /// A hard link becomes a copy: each name keeps its own mode, and any filesystem can hold it.
    fn copy(&mut self, original: &InnerPath, path: &InnerPath) -> Result<()> {
        let kept = original.below(&self.root).unwrap_or_default();
        match self.tree.get(&kept).cloned() {
            // tar writes a file that it is given twice as a link to itself.
            Some(_) if kept == *path => Ok(()),
            Some(TreeEntry::File { size, executable, .. }) => {
                self.count_file_bytes(size)?;
                self.copy_file(&self.dir.join(&kept), path, executable)
            }
            Some(TreeEntry::Link(target)) => self.note_symlink(path.clone(), target.as_bytes()),
            _ => Err(unsafe_archive(format!(
                "{:?} is a hard link to {:?}, which is not a file in the tree",
                path.as_str(),
                original.as_str()
            ))
            .hint("if the archive holds that file, choose a `root` that takes in both")),
        }
    }

    /// Most filesystems of macOS and Windows take names that differ only in case for one.
    fn clash(&self, path: &InnerPath, error: io::Error) -> Error {
        let is_twin =
            |other: &&InnerPath| *other != path && other.as_str().to_lowercase() == path.as_str().to_lowercase();
        match self.tree.keys().find(is_twin).filter(|_| error.kind() == io::ErrorKind::AlreadyExists) {
            Some(twin) => Code::Io
                .because(format!(
                    "the archive has both {:?} and {:?}, which are one name here",
                    twin.as_str(),
                    path.as_str()
                ))
                .hint("choose a `root` that leaves one out, or a filesystem that tells letter case apart"),
            None => error.into(),
        }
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
            return Err(too_large(format!("{} GiB unpacked", limits::UNPACKED_BYTES / limits::GIB)));
        }
        Ok(())
    }
}

fn text(name: &[u8]) -> Result<&str> {
    str::from_utf8(name).map_err(|_| unreadable(format!("the name \"{}\" is not UTF-8", name.escape_ascii())))
}

fn inner_path(name: &[u8]) -> Result<InnerPath> {
    text(name)?.parse().map_err(unsafe_archive)
}

fn leaves_tree(path: &InnerPath, target: &str) -> Error {
    unsafe_archive(format!("the link {:?} leads out of the tree, to {target:?}", path.as_str()))
}

fn both_kinds(path: &InnerPath) -> Error {
    unreadable(format!("{:?} is both a directory and something else", path.as_str()))
}
