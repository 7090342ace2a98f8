//! The tool cache: the unpacked tools that `run`, `env`, shims and `fetch --unpack` keep.
//!
//! ```text
//! CACHE/tools/goose/1.50.0-ID/          an entry, which is one generation
//! CACHE/tools/goose/1.50.0-ID.state     the probes that it has passed; its time is that of the last use
//! CACHE/tools/goose/.build-KEY*         a build that is under way, and its lock
//! CACHE/trees/goose-KEYS/               an entry of the previous layout, which is still served
//! CACHE/leases/KEY                      the entries that a running `hatpin run` relies on
//! ```
//!
//! `ID` is the digest of the entry's receipt, so the name covers all of its content, including the runtime that it was
//! built for. An entry is complete before it gets its name, and a damaged one is replaced rather than rewritten. No entry
//! is ever on PATH.

mod builder;
mod entry;
mod group_lease;

use std::{io, path::Path};

pub use builder::EntryBuilder;
pub use entry::{CacheEntry, Removal};
pub use group_lease::{lease_entries, leased_entries};

use crate::{
    cache::Cache,
    model::{ToolName, Version},
    sys::files,
};

const TOOLS: &str = "tools";
/// Where the previous layout kept its entries.
const TREES: &str = "trees";

#[derive(Clone, Copy)]
pub struct ToolCache<'a> {
    dir: &'a Path,
}

impl<'a> ToolCache<'a> {
    pub fn new(cache: &'a Cache) -> Self {
        Self { dir: cache.dir() }
    }

    /// The entries for one version of a tool, whatever their target, runtime, variables or owner.
    pub fn entries_for(self, tool: &ToolName, version: &Version) -> io::Result<Vec<CacheEntry>> {
        let mut entries = self.entries_of(tool)?;
        entries.retain(|entry| entry.version() == Some(version.as_str()));
        Ok(entries)
    }

    /// The entries for all versions of a tool. Those of the previous layout come last.
    pub fn entries_of(self, tool: &ToolName) -> io::Result<Vec<CacheEntry>> {
        let mut entries = self.entries_in_tool_dir(tool)?;
        for name in files::names_in(&self.dir.join(TREES))? {
            if tool_of_old_entry(&name).as_ref() == Some(tool) {
                entries.extend(CacheEntry::of_old_layout(self.dir, tool, &name)?);
            }
        }
        Ok(entries)
    }

    pub fn all_entries(self) -> io::Result<Vec<CacheEntry>> {
        let mut entries = Vec::new();
        for tool in self.tools()? {
            entries.extend(self.entries_in_tool_dir(&tool)?);
        }
        for name in files::names_in(&self.dir.join(TREES))? {
            if let Some(tool) = tool_of_old_entry(&name) {
                entries.extend(CacheEntry::of_old_layout(self.dir, &tool, &name)?);
            }
        }
        Ok(entries)
    }

    /// Removes what killed builds and removals have left behind. What cannot be removed now is tried again next time.
    pub fn remove_leftovers(self) -> io::Result<()> {
        for tool in self.tools()? {
            let dir = self.dir.join(TOOLS).join(tool.as_str());
            builder::remove_abandoned_builds(&dir)?;
            entry::remove_trash(&dir)?;
            let _ = std::fs::remove_dir(dir);
        }
        entry::remove_trash(&self.dir.join(TREES))?;
        group_lease::remove_expired(self)
    }

    fn tools(self) -> io::Result<Vec<ToolName>> {
        Ok(files::names_in(&self.dir.join(TOOLS))?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    fn entries_in_tool_dir(self, tool: &ToolName) -> io::Result<Vec<CacheEntry>> {
        let names = files::names_in(&self.dir.join(TOOLS).join(tool.as_str()))?;
        let entry_names = names.iter().filter(|name| entry::version_in_name(name).is_some());
        Ok(entry_names.map(|name| CacheEntry::new(self.dir, tool, name)).collect())
    }
}

/// Whether `dir` is an entry of the previous layout, in any cache. An older `hatpin env` put those on PATH.
pub fn is_old_entry(dir: &Path) -> bool {
    let is_in_trees = dir.parent().is_some_and(|parent| parent.ends_with(TREES));
    is_in_trees && dir.file_name().and_then(|name| tool_of_old_entry(name.to_str()?)).is_some()
}

/// Reads a name of the form `TOOL-CONTENT-VARIABLES`, which may end in a dot and a user id.
fn tool_of_old_entry(name: &str) -> Option<ToolName> {
    let (rest, variables) = without_number(name).rsplit_once('-')?;
    let (tool, content) = rest.rsplit_once('-')?;
    if is_hex(variables, 8) && is_hex(content, 16) { tool.parse().ok() } else { None }
}

/// Strips a final dot and number, as in `NAME.2`.
fn without_number(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, number)) if number.parse::<u32>().is_ok() => stem,
        _ => name,
    }
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
