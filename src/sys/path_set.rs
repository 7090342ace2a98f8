//! A set of paths on disk. Each path has a file of its own, so that processes can change the set without a lock.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::files;
use crate::model::Digest;

pub struct PathSet {
    dir: PathBuf,
}

impl PathSet {
    pub fn stored_in(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn contains(&self, path: &Path) -> io::Result<bool> {
        files::is_present(&self.file_for(path))
    }

    pub fn insert(&self, path: &Path) -> io::Result<()> {
        if self.contains(path)? {
            return Ok(());
        }
        // JSON holds a path that is not Unicode as an array of numbers.
        let content = match path.to_str() {
            Some(text) => serde_json::to_vec(text)?,
            None => serde_json::to_vec(path.as_os_str())?,
        };
        files::create_shared_dirs(&self.dir)?;
        files::create_atomically(&self.file_for(path), &content, 0o644)
    }

    pub fn remove(&self, path: &Path) -> io::Result<()> {
        files::remove(&self.file_for(path))
    }

    /// The paths in the set. Files that hatpin did not write are skipped.
    pub fn paths(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for name in files::names_in(&self.dir)? {
            let file = self.dir.join(name);
            let content = fs::read(&file).unwrap_or_default();
            let as_text = serde_json::from_slice::<PathBuf>(&content);
            let path = as_text.or_else(|_| serde_json::from_slice::<OsString>(&content).map(PathBuf::from));
            if let Ok(path) = path
                && self.file_for(&path) == file
            {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    fn file_for(&self, path: &Path) -> PathBuf {
        self.dir.join(Digest::of(path.as_os_str().as_encoded_bytes()).to_string())
    }
}
