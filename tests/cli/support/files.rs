//! Reads directories, and the repository's own files.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{Project, sha256};

/// All that an image layer would record of `dir` and everything below it.
pub fn directory_state(dir: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    let mut pending = vec![dir.to_owned()];
    while let Some(path) = pending.pop() {
        let meta = path.symlink_metadata().unwrap();
        let content = if meta.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            String::new()
        } else if meta.is_symlink() {
            path.read_link().unwrap().display().to_string()
        } else {
            sha256(fs::read(&path).unwrap())
        };
        let facts = format!("{:o} {}.{} {content}", meta.mode(), meta.mtime(), meta.mtime_nsec());
        found.insert(path.strip_prefix(dir).unwrap().to_owned(), facts);
    }
    found
}

pub fn repository_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub const NOBODY: u32 = 65_534;

/// Writes a file that belongs to another user.
pub fn write_as_nobody(project: &Project, relative: &str, content: &str) {
    std::os::unix::fs::chown(project.write(relative, content), Some(NOBODY), None).unwrap();
}

/// Edits a file in a way that only hashing can see.
pub fn edit_keeping_size_and_time(path: &Path) {
    let time = path.metadata().unwrap().modified().unwrap();
    let mut bytes = fs::read(path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(path, bytes).unwrap();
    fs::File::open(path).unwrap().set_modified(time).unwrap();
}
