//! The places of the trees that `run` and `fetch --unpack` keep. What is inside them is a bin directory's business.

use std::{
    io,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use super::{Cache, TREES};
use crate::{
    model::{Digest, ToolName},
    sys::{files, os},
};

const UNPROBED: &str = ".unprobed";

/// `TOOL-CONTENT-VARIABLES`
pub struct TreeName(String);

impl TreeName {
    pub fn new(tool: &ToolName, content: Digest, variables: Digest) -> Self {
        Self(format!("{tool}-{}-{}", content.short(), &variables.short()[..8]))
    }

    /// `None` for a name of another shape. A suffix is dropped.
    pub(super) fn parse(name: &str) -> Option<Self> {
        let name = name.split('.').next()?;
        let mut keys = name.rsplitn(3, '-');
        let mut is_key =
            |length| keys.next().is_some_and(|key| key.len() == length && key.bytes().all(|it| it.is_ascii_hexdigit()));
        (is_key(8) && is_key(16)).then(|| Self(name.to_owned()))
    }

    /// Whether `dir` is such a place, in any cache.
    pub fn is_at(dir: &Path) -> bool {
        dir.parent().is_some_and(|parent| parent.ends_with(TREES))
            && dir.file_name().and_then(|name| Self::parse(name.to_str()?)).is_some()
    }

    /// Its path in the cache.
    pub fn entry(&self) -> String {
        format!("{TREES}/{}", self.0)
    }

    fn content(&self) -> &str {
        &self.0[..self.0.len() - 8]
    }
}

impl Cache {
    /// A tree is not hashed at each use, so one that another user made is not taken.
    pub fn tree(&self, name: &TreeName) -> io::Result<PathBuf> {
        let shared = self.dir.join(TREES).join(&name.0);
        for dir in [shared.clone(), shared.with_added_extension(os::user().to_string())] {
            if !files::is_present(&dir)? {
                files::create_shared_dirs(&self.dir.join(TREES))?;
                files::create_dirs(&dir)?;
            }
            if files::foreign_owner(&dir)?.is_none() {
                return Ok(dir);
            }
        }
        Err(io::Error::new(io::ErrorKind::PermissionDenied, format!("{} belongs to another user", shared.display())))
    }

    /// The places that hold the same files with any variables, whoever made them.
    pub fn twins_of(&self, name: &TreeName) -> io::Result<Vec<PathBuf>> {
        let others = files::names_in(&self.dir.join(TREES))?.into_iter();
        Ok(others.filter(|it| it.starts_with(name.content())).map(|it| self.dir.join(TREES).join(it)).collect())
    }

    /// An empty file, which is there until the tree in the place `dir` has been probed.
    pub fn unprobed(dir: &Path) -> PathBuf {
        dir.join(UNPROBED)
    }

    /// Returns whether the place is gone.
    pub fn remove_if_empty(dir: &Path) -> bool {
        if files::names_in(dir).is_ok_and(|names| names == [UNPROBED]) {
            let _ = files::remove(&Self::unprobed(dir));
        }
        std::fs::remove_dir(dir).is_ok()
    }

    /// For `cache prune`. A read-only cache does without, and a place that was never filled goes.
    pub fn mark_used(dir: &Path, is_filled: bool) {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed();
        let _ = if is_filled { os::set_time(dir, now).is_ok() } else { Self::remove_if_empty(dir) };
    }
}
