//! File operations whose results do not depend on the umask, and which never mistake an error for absence.

use std::{
    io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use fs_err as fs;

pub use super::stat::{find, if_present, is_dir, is_file, is_present};
use super::{interrupt, os};

/// The sorted paths of everything in a directory. A missing directory has none.
pub fn paths_in(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in if_present(fs::read_dir(dir))?.into_iter().flatten() {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}

/// The sorted names in a directory, for finding files by name. Names that are not UTF-8 are left out, so code that must
/// see every entry uses `paths_in`.
pub fn names_in(dir: &Path) -> io::Result<Vec<String>> {
    let paths = paths_in(dir)?;
    Ok(paths.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect())
}

/// The owner of the file or of the link to it, if that is neither this user nor root.
pub fn foreign_owner(path: &Path) -> io::Result<Option<u32>> {
    for metadata in [fs::symlink_metadata(path)?, fs::metadata(path)?] {
        let owner = os::owner(&metadata);
        if owner != os::user() && owner != os::ROOT {
            return Ok(Some(owner));
        }
    }
    Ok(None)
}

/// The absolute path with every link resolved. On Windows it has the usual form, without `\\?\`, wherever it can.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    Ok(dunce::simplified(&fs::canonicalize(path)?).to_owned())
}

/// Creates one directory with the mode 755.
pub fn create_dir(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    os::set_mode(path, 0o755)
}

/// Creates `path` and its missing parents with the mode 755. Existing directories keep their modes.
pub fn create_dirs(path: &Path) -> io::Result<()> {
    create_with_parents(path, create_dir)
}

/// Like `create_dirs`, but keeps any further permissions that the umask and the parent give to a group.
pub fn create_shared_dirs(path: &Path) -> io::Result<()> {
    create_with_parents(path, |dir| {
        fs::create_dir(dir)?;
        give_to_directory_owner(dir);
        widen_mode(dir, 0o755)
    })
}

fn create_with_parents(path: &Path, create: fn(&Path) -> io::Result<()>) -> io::Result<()> {
    if path.as_os_str().is_empty() || is_dir(path)? {
        return Ok(());
    }
    if let Some(parent) = path.parent() {
        create_with_parents(parent, create)?;
    }
    match create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && is_file(path)? => {
            Err(io::Error::new(ErrorKind::NotADirectory, format!("{} is a file, not a directory", path.display())))
        }
        // Another process has just created it.
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}

/// Adds permissions, and takes none away.
pub fn widen_mode(path: &Path, bits: u32) -> io::Result<()> {
    match os::mode(&fs::metadata(path)?) {
        Some(mode) if mode & bits != bits => os::set_mode(path, mode | bits),
        _ => Ok(()),
    }
}

/// Calls `create` with `path`. If that name is taken, tries `path+`, `path+2` and so on. Returns the path that was used.
pub fn create_unique(path: PathBuf, create: impl Fn(&Path) -> io::Result<()>) -> io::Result<PathBuf> {
    const MAX_ATTEMPTS: u32 = 100_000;

    let mut candidate = path.clone();
    let mut attempts = 0;
    while let Err(error) = create(&candidate) {
        attempts += 1;
        // The error is believed first, because whoever held the name may have removed it again by now.
        let was_taken =
            matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty) || is_present(&candidate)?;
        if !was_taken || attempts == MAX_ATTEMPTS {
            return Err(error);
        }
        candidate = path.clone();
        candidate.as_mut_os_string().push(if attempts == 1 { "+".to_owned() } else { format!("+{attempts}") });
    }
    Ok(candidate)
}

/// Removes whatever is at `path`, if anything. Links are not followed.
pub fn remove(path: &Path) -> io::Result<()> {
    let Some(metadata) = find(path)? else {
        return Ok(());
    };
    if !metadata.is_dir() {
        if_present(fs::remove_file(path))?;
        return Ok(());
    }
    // `remove_dir_all` fails on a read-only directory, and needs a file descriptor for each level of depth.
    if fs::remove_dir_all(path).is_err() {
        // Another process may be removing it too.
        if_present(remove_dir_entry_by_entry(path))?;
    }
    Ok(())
}

/// Removes as much of a directory as it can, and returns the first error.
fn remove_dir_entry_by_entry(dir: &Path) -> io::Result<()> {
    widen_mode(dir, 0o700)?;

    let mut result = Ok(());
    for child in paths_in(dir)? {
        result = result.and(remove(&child));
    }
    result?;
    fs::remove_dir(dir)
}

/// Renames a file or link over `to`. That is one step, unless a directory is there and has to be removed first.
pub fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    if find(to)?.is_some_and(|metadata| metadata.is_dir()) {
        remove(to)?;
    }
    os::rename(from, to)
}

/// Writes a file with the given mode, replacing whatever is at `path`.
pub fn write(path: &Path, content: impl AsRef<[u8]>, mode: u32) -> io::Result<()> {
    remove(path)?;
    fs::write(path, content)?;
    os::set_mode(path, mode)
}

/// Writes a file in one step, so that a reader sees all of the old content or all of the new.
pub fn create_atomically(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::with_prefix_in(".new-", path.with_file_name("."))?;
    file.write_all(content)?;
    os::set_mode(file.path(), mode)?;
    give_to_directory_owner(file.path());
    os::rename(&file.into_temp_path(), path)
}

/// When root creates something in a user's directory, gives it to that user, who could otherwise not change it.
pub fn give_to_directory_owner(path: &Path) {
    if os::user() == os::ROOT
        && let Some(Ok(directory)) = path.parent().map(fs::metadata)
        && os::owner(&directory) != os::ROOT
    {
        os::try_to_give_away(path, &directory);
    }
}

/// Sets the time of an existing file to now.
pub fn touch(path: &Path) -> io::Result<()> {
    os::set_time(path, UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed())
}

/// Makes the empty file `to` a copy-on-write clone (a reflink) of `from`. Returns false if the filesystem cannot.
#[cfg(target_os = "linux")]
pub fn try_clone(from: &fs::File, to: &fs::File) -> bool {
    rustix::fs::ioctl_ficlone(to, from).is_ok()
}

#[cfg(not(target_os = "linux"))]
pub fn try_clone(_: &fs::File, _: &fs::File) -> bool {
    false
}

/// Reads all of `source`, or gives `None` as soon as it proves longer than `limit`.
pub fn read_up_to(source: impl Read, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Ok(None);
    }
    Ok(Some(bytes))
}

/// The BLAKE3 hash of a file, as a receipt records it.
pub fn hash_file(path: &Path) -> io::Result<[u8; 32]> {
    let mut file = BufReader::with_capacity(1 << 18, fs::File::open(path)?);
    let mut hasher = blake3::Hasher::new();
    loop {
        interrupt::check()?;
        let chunk = file.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hasher.finalize().into());
        }
        hasher.update(chunk);
        let count = chunk.len();
        file.consume(count);
    }
}

/// Runs a parser on a file, and returns any I/O error in place of the parser's result. This is for parsers that would
/// report a failed read as a malformed file.
pub fn parse<T>(path: &Path, parser: impl FnOnce(&mut ErrorRecordingFile) -> T) -> io::Result<T> {
    let mut file = ErrorRecordingFile { file: fs::File::open(path)?, error: None };
    let parsed = parser(&mut file);
    match file.error {
        Some(error) => Err(error),
        None => Ok(parsed),
    }
}

/// A file that remembers its last I/O error.
pub struct ErrorRecordingFile {
    file: fs::File,
    error: Option<io::Error>,
}

impl ErrorRecordingFile {
    /// Keeps the error, and returns one of the same kind for the parser.
    fn record(&mut self, error: io::Error) -> io::Error {
        let kind = error.kind();
        self.error = Some(error);
        kind.into()
    }
}

impl Read for ErrorRecordingFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).map_err(|error| self.record(error))
    }
}

impl Seek for ErrorRecordingFile {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        match self.file.seek(position) {
            // Seeking before the start means that the file is malformed, not that the disk failed.
            Err(error) if error.kind() != ErrorKind::InvalidInput => Err(self.record(error)),
            result => result,
        }
    }
}

/// A directory that only its owner can enter, removed when dropped.
pub struct PrivateDir(PathBuf);

impl PrivateDir {
    /// Creates one inside a directory of hatpin's own, where the name need not be hard to guess.
    pub fn create(parent: &Path, prefix: &str) -> io::Result<Self> {
        let path = parent.join(format!("{prefix}{}", std::process::id()));
        Self(create_unique(path, |dir| fs::create_dir(dir))?).restrict_to_owner()
    }

    /// Creates one with a random name, inside a directory that other users can write to.
    pub fn temporary(parent: &Path) -> io::Result<Self> {
        Self(tempfile::Builder::new().prefix("hatpin-").tempdir_in(parent)?.keep()).restrict_to_owner()
    }

    fn restrict_to_owner(self) -> io::Result<Self> {
        os::set_mode(&self.0, 0o700)?;
        Ok(self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for PrivateDir {
    fn drop(&mut self) {
        let _ = remove(&self.0);
    }
}
