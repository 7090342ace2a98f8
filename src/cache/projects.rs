//! The manifests that have used the cache. `cache prune --unused` keeps what they pin.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::Cache;
use crate::sys::{PathSet, files};

impl Cache {
    /// Records a manifest by its real path. A cache that does not exist is not created for this.
    pub fn remember_manifest(&self, manifest: &Path) -> io::Result<()> {
        if crate::sys::files::is_dir(&self.dir)? {
            self.manifest_records().insert(&files::real_path(manifest)?)?;
        }
        Ok(())
    }

    pub fn known_manifests(&self) -> io::Result<Vec<PathBuf>> {
        self.manifest_records().paths()
    }

    pub fn forget_manifest(&self, manifest: &Path) -> io::Result<()> {
        self.manifest_records().remove(manifest)
    }

    fn manifest_records(&self) -> PathSet {
        PathSet::stored_in(self.dir.join("projects"))
    }
}
