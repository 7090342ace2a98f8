//! One lease on many entries. `hatpin run make` relies on all of a project's tools, and a lease on each would take an
//! open file for each.

use std::{collections::BTreeSet, io};

use fs_err as fs;

use super::ToolCache;
use crate::{
    model::Digest,
    sys::{Lease, NoLeases, files, os},
};

const LEASES: &str = "leases";

/// Writes the names of the entries into a file, and takes a lease on that.
pub fn lease_entries(cache: ToolCache, names: &BTreeSet<String>) -> io::Result<Option<Lease>> {
    let text: String = names.iter().map(|name| format!("{name}\n")).collect();
    let dir = cache.dir.join(LEASES);
    let path = dir.join(format!("{}-{}", Digest::of(&text).short(), os::user()));
    if let Some(lease) = Lease::take(&path)? {
        return Ok(Some(lease));
    }

    files::create_shared_dirs(&dir)?;
    files::create_atomically(&path, text.as_bytes(), 0o644)?;
    Lease::take(&path)
}

/// The names of the entries that running commands rely on.
pub fn leased_entries(cache: ToolCache) -> io::Result<BTreeSet<String>> {
    let dir = cache.dir.join(LEASES);
    let mut names = BTreeSet::new();
    for file in files::names_in(&dir)? {
        let path = dir.join(file);
        if let Ok(None) = NoLeases::confirm(&path) {
            let text = files::if_present(fs::read_to_string(&path))?.unwrap_or_default();
            names.extend(text.lines().map(str::to_owned));
        }
    }
    Ok(names)
}

pub(super) fn remove_expired(cache: ToolCache) -> io::Result<()> {
    let dir = cache.dir.join(LEASES);
    for file in files::names_in(&dir)? {
        let path = dir.join(&file);
        // A name that starts with a dot is still being written.
        if !file.starts_with('.')
            && let Ok(Some(_no_leases)) = NoLeases::confirm(&path)
        {
            let _ = files::remove(&path);
        }
    }
    Ok(())
}
