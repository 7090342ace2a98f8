//! File operations that depend on neither the umask nor the clock, and never take an error for absence.

use std::{
    fs::Metadata,
    io::{self, ErrorKind, Read, Seek},
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::os;

/// Only "not found" may become `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// What is at `path`. A link is not followed.
pub fn find(path: &Path) -> io::Result<Option<Metadata>> {
    if_present(fs::symlink_metadata(path))
}

pub fn is_present(path: &Path) -> io::Result<bool> {
    Ok(find(path)?.is_some())
}

pub fn is_file(path: &Path) -> io::Result<bool> {
    Ok(if_present(fs::metadata(path))?.is_some_and(|found| found.is_file()))
}

pub fn is_dir(path: &Path) -> io::Result<bool> {
    Ok(if_present(fs::metadata(path))?.is_some_and(|found| found.is_dir()))
}

/// The names in a directory, sorted; none if it is not there.
pub fn names_in(dir: &Path) -> io::Result<Vec<String>> {
    let entries = if_present(fs::read_dir(dir))?.into_iter().flatten();
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// The owner of the file or of the link to it, if that is neither this user nor root.
pub fn foreign_owner(path: &Path) -> io::Result<Option<u32>> {
    let owners = [fs::symlink_metadata(path)?, fs::metadata(path)?].map(|found| os::owner(&found));
    Ok(owners.into_iter().find(|owner| ![os::user(), os::ROOT].contains(owner)))
}

pub fn create_dir(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    os::set_mode(path, 0o755)
}

/// Creates what is missing of `path`, readable by all. Existing directories keep their modes.
pub fn create_dirs(path: &Path) -> io::Result<()> {
    create_each(path, create_dir)
}

/// The same, but what the umask and the parent grant to a group stays.
pub fn create_shared_dirs(path: &Path) -> io::Result<()> {
    create_each(path, |dir| fs::create_dir(dir).and_then(|()| widen_mode(dir, 0o755)))
}

fn create_each(path: &Path, create: fn(&Path) -> io::Result<()>) -> io::Result<()> {
    if path.as_os_str().is_empty() || is_dir(path)? {
        return Ok(());
    }
    path.parent().map_or(Ok(()), |parent| create_each(parent, create))?;
    match create(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && !is_file(path)? => Ok(()),
        created => created,
    }
}

/// Adds permissions, and takes none away.
pub fn widen_mode(path: &Path, bits: u32) -> io::Result<()> {
    match os::mode(&fs::metadata(path)?) {
        Some(mode) if mode & bits != bits => os::set_mode(path, mode | bits),
        _ => Ok(()),
    }
}

/// Has `create` make something at `path`, or with as many `+` after its name as it takes to be new.
pub fn create_unique(mut path: PathBuf, create: impl Fn(&Path) -> io::Result<()>) -> io::Result<PathBuf> {
    while let Err(error) = create(&path) {
        if !is_present(&path)? {
            return Err(error);
        }
        path.as_mut_os_string().push("+");
    }
    Ok(path)
}

/// Removes whatever is at `path`, if anything. Links are not followed.
pub fn remove(path: &Path) -> io::Result<()> {
    match find(path)? {
        None => Ok(()),
        Some(found) if !found.is_dir() => if_present(fs::remove_file(path)).map(drop),
        // That fails on a read-only directory, and holds a file open for each level.
        Some(_) => fs::remove_dir_all(path).or_else(|_| {
            widen_mode(path, 0o700)?;
            let inside = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
            inside.iter().map(|path| remove(path)).fold(Ok(()), Result::and)?;
            fs::remove_dir(path)
        }),
    }
}

/// Replaces whatever is at `path`.
pub fn write(path: &Path, content: impl AsRef<[u8]>, mode: u32) -> io::Result<()> {
    remove(path)?;
    fs::write(path, content)?;
    os::set_mode(path, mode)
}

/// Has the empty file `to` share the blocks of `from` until either is written. False where it cannot.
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
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}

/// Gives a file to a parser that would take a failed read for a malformed file.
pub fn parse<T>(path: &Path, parser: impl FnOnce(&mut Watched) -> T) -> io::Result<T> {
    let mut watched = Watched { file: fs::File::open(path)?, failure: None };
    let parsed = parser(&mut watched);
    watched.failure.map_or(Ok(parsed), Err)
}

pub struct Watched {
    file: fs::File,
    failure: Option<io::Error>,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).map_err(|error| self.failure.insert(error).kind().into())
    }
}

impl Seek for Watched {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        // A place before the start is the malformed file's fault.
        self.file.seek(to).map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => error,
            _ => self.failure.insert(error).kind().into(),
        })
    }
}

/// A directory that only its owner can enter, removed when dropped.
pub struct PrivateDir(PathBuf);

impl PrivateDir {
    /// In a directory of hatpin's own, where the name need not be hard to guess.
    pub fn create(parent: &Path, prefix: &str) -> io::Result<Self> {
        let path = parent.join(format!("{prefix}{}", std::process::id()));
        Self(create_unique(path, |dir| fs::create_dir(dir))?).closed()
    }

    /// In a directory that strangers use too.
    pub fn temporary(parent: &Path) -> io::Result<Self> {
        Self(tempfile::Builder::new().prefix("hatpin-").tempdir_in(parent)?.keep()).closed()
    }

    fn closed(self) -> io::Result<Self> {
        os::set_mode(&self.0, 0o700).map(|()| self)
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
