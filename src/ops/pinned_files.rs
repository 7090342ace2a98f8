//! Decides which downloads and entries of the cache some manifest still pins.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use crate::{
    manifest::{Pin, PinSet, pin::lock_path, text_file::read_manifest_text},
    model::{Code, Digest, SourceKind, ToolName},
    plan::Plan,
    sys::files,
    tool_cache::CacheEntry,
};

#[derive(Default)]
pub(super) struct PinnedFiles {
    downloads: BTreeSet<Digest>,
    plans: BTreeMap<ToolName, Vec<Plan>>,
    /// The text of manifests and locks that could not be understood, as during a merge. What they mention is kept.
    unparsed_text: String,
}

impl PinnedFiles {
    /// Adds every tool of `pins`, for every target and kind of source. Denied versions are left out.
    pub fn add(&mut self, pins: &PinSet) {
        for pin in pins.pins() {
            if pins.denial(pin.name, &pin.tool.version).is_none() {
                self.add_pin(pin);
            }
        }
    }

    fn add_pin(&mut self, pin: Pin) {
        // Under `--source`, a machine may get the build of another target.
        for source_kind in [None, Some(SourceKind::Url), Some(SourceKind::Npm), Some(SourceKind::Pypi)] {
            for target in pin.targets(source_kind) {
                match Plan::new(pin, target, source_kind, None) {
                    Ok(plan) => {
                        self.downloads.extend(plan.digests());
                        self.plans.entry(pin.name.clone()).or_default().push(plan);
                    }
                    Err(error) if error.code == Code::BadLock => {
                        self.unparsed_text += &format!("{} = '{}'\n", pin.name, pin.tool.version).to_lowercase();
                        if let Some(manifest) = pin.manifest.origin.path() {
                            self.add_text_of(&lock_path(manifest, pin.name));
                        }
                        return;
                    }
                    // A target that cannot be planned cannot have been downloaded either.
                    Err(_) => {}
                }
            }
            // The packages of a lock are the same under every kind of source.
            if pin.lock().is_some() {
                return;
            }
        }
    }

    /// Keeps whatever a manifest that cannot be parsed, or a lock beside it, mentions.
    pub fn add_unparsed(&mut self, manifest: &Path) {
        self.add_text_of(manifest);
        let locks = manifest.with_file_name("locks");
        for name in files::names_in(&locks).unwrap_or_default() {
            self.add_text_of(&locks.join(name));
        }
    }

    fn add_text_of(&mut self, file: &Path) {
        self.unparsed_text += &read_manifest_text(file).unwrap_or_default().to_lowercase();
    }

    pub fn has_download(&self, sha256: Digest) -> bool {
        self.downloads.contains(&sha256) || self.unparsed_text.contains(&sha256.to_string())
    }

    pub fn has_entry(&self, entry: &CacheEntry) -> bool {
        let Some(version) = entry.version() else {
            return false;
        };
        let mentions_version = ['"', '\'']
            .into_iter()
            .any(|quote| self.unparsed_text.contains(&format!("{}{quote}", version.to_lowercase())));
        if mentions_version && self.unparsed_text.contains(entry.tool.as_str()) {
            return true;
        }
        let plans = self.plans.get(&entry.tool).map_or(&[][..], Vec::as_slice);
        if !plans.iter().any(|plan| plan.version.as_str() == version) {
            return false;
        }
        match entry.open() {
            Ok(Some(generation)) => plans.iter().any(|plan| generation.receipt.matches_plan(plan)),
            Ok(None) => false,
            // A newer hatpin wrote it, or it belongs to another user.
            Err(_) => true,
        }
    }
}
