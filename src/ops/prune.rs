//! `cache prune`, and the record of the projects that use the cache.

use std::{
    collections::BTreeSet,
    io,
    path::Path,
    time::{Duration, SystemTime},
};

use bytesize::ByteSize;
use serde::Serialize;

use super::{Context, Status, ToolReport, pinned_files::PinnedFiles, project_path::shim_homes};
use crate::{
    cache::{Cache, CachedDownload},
    manifest::{self, Origin, PinSet},
    model::{Code, Reporter, Result},
    store::ProcessSnapshot,
    sys::{files, interrupt},
    tool_cache::{self, CacheEntry, Removal, ToolCache},
};

/// After a download, hatpin suggests pruning if more than this is pinned by no known project.
const UNUSED_BYTES_TO_MENTION: u64 = 1_000_000_000;

/// An item is removed if any one of the rules says so.
pub struct PruneRules {
    /// Remove what has not been used for this long.
    pub older_than: Option<Duration>,
    /// Remove the least recently used items until the rest fits.
    pub max_size: Option<u64>,
    /// Remove what these pins do not need.
    pub unpinned_by: Option<PinSet>,
    /// Remove what no known project pins.
    pub unused: bool,
    pub dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct Pruned {
    pub removed: Vec<Removed>,
    /// What a rule selected, but could not be removed.
    pub skipped: Vec<Skipped>,
    pub kept_bytes: u64,
}

#[derive(Serialize)]
pub struct Removed {
    /// Its path in the cache.
    pub entry: String,
    pub bytes: u64,
}

#[derive(Serialize)]
pub struct Skipped {
    pub entry: String,
    pub reason: String,
}

/// Something that the cache holds.
enum Item {
    Download(CachedDownload),
    Tool(CacheEntry),
}

struct Prunable {
    item: Item,
    bytes: u64,
    last_use: SystemTime,
    /// Whether a rule other than the size limit selects it.
    is_selected: bool,
}

pub fn prune(context: &Context, rules: &PruneRules) -> Result<Pruned> {
    let cache = context.acquirer.cache_mode.require()?;
    let mut candidates = candidates(context, cache, rules)?;
    // What another rule selects goes first, so that the size limit removes no more than it must.
    candidates.sort_by_key(|candidate| (!candidate.is_selected, candidate.last_use));

    let mut pruned =
        Pruned { kept_bytes: candidates.iter().map(|candidate| candidate.bytes).sum(), ..Pruned::default() };
    let mut remover = Remover { cache, dry_run: rules.dry_run, processes: None, leased: None };
    for Prunable { item, bytes, is_selected, .. } in candidates {
        interrupt::check()?;
        if !is_selected && rules.max_size.is_none_or(|limit| pruned.kept_bytes <= limit) {
            continue;
        }
        let entry = item.name().to_owned();
        match remover.remove(&item).unwrap_or_else(|error| Some(format!("because it cannot be removed: {error}"))) {
            None => {
                pruned.kept_bytes -= bytes;
                pruned.removed.push(Removed { entry, bytes });
            }
            Some(reason) => {
                context.reporter.note(format!("keeping {} {reason}", cache.dir().join(&entry).display()));
                pruned.skipped.push(Skipped { entry, reason });
            }
        }
    }

    if !rules.dry_run {
        let mut results = vec![cache.remove_orphaned_records(), ToolCache::new(cache).remove_leftovers()];
        results.extend(shim_homes(context).iter().map(|home| home.remove_orphaned_projects()));
        for error in results.into_iter().filter_map(io::Result::err) {
            context.reporter.warn(format!("not tidied up: {error}"));
        }
    }
    Ok(pruned)
}

fn candidates(context: &Context, cache: &Cache, rules: &PruneRules) -> Result<Vec<Prunable>> {
    let mut keep_lists = Vec::new();
    if let Some(pins) = &rules.unpinned_by {
        if *pins.origin() == Origin::Catalog {
            return Err(Code::Usage
                .because("--unpinned needs a manifest, and none was found")
                .hint("pass --manifest FILE, or use --unused to keep what any known project pins"));
        }
        let mut pinned = PinnedFiles::default();
        pinned.add(pins);
        keep_lists.push(pinned);
    }
    if rules.unused {
        let mut pinned = pinned_by_known_projects(cache, !rules.dry_run, Some(context.reporter))?;
        // This project may use a cache that was restored from elsewhere, or that an older hatpin filled.
        if let Ok(pins) = context.read_personal_pins() {
            for path in pins.paths() {
                pinned.add(&PinSet::of(manifest::locate::read(path)?));
            }
        }
        keep_lists.push(pinned);
    }

    let mut candidates = Vec::new();
    for item in items(cache)? {
        let last_use = item.last_use();
        let is_old = rules.older_than.is_some_and(|age| last_use.elapsed().unwrap_or_default() >= age);
        let is_selected = is_old || keep_lists.iter().any(|pinned| !item.is_in(pinned));
        candidates.push(Prunable { bytes: item.size(), item, last_use, is_selected });
    }
    Ok(candidates)
}

fn items(cache: &Cache) -> io::Result<Vec<Item>> {
    let downloads = cache.downloads()?.into_iter().map(Item::Download);
    Ok(downloads.chain(ToolCache::new(cache).all_entries()?.into_iter().map(Item::Tool)).collect())
}

fn pinned_by_known_projects(cache: &Cache, may_forget: bool, reporter: Option<Reporter>) -> Result<PinnedFiles> {
    let mut pinned = PinnedFiles::default();
    for path in cache.known_manifests()? {
        if files::is_present(&path).is_ok_and(|is_present| !is_present) {
            if may_forget {
                let _ = cache.forget_manifest(&path);
            }
            continue;
        }
        match manifest::locate::read(&path) {
            Ok(manifest) => pinned.add(&PinSet::of(manifest)),
            Err(error) => {
                if let Some(reporter) = reporter {
                    reporter.warn(format!(
                        "keeping whatever {} mentions, since it cannot be read: {error}",
                        path.display()
                    ));
                }
                pinned.add_unparsed(&path);
            }
        }
    }
    Ok(pinned)
}

/// Makes the project known to the cache. After a download, says so if much of the cache is no longer pinned.
pub fn record_cache_use<Detail>(context: &Context, pins: &PinSet, reports: &[ToolReport<Detail>]) {
    let Some(cache) = context.acquirer.cache_mode.cache() else {
        return;
    };
    for path in pins.paths() {
        // A read-only cache does without.
        let _ = cache.remember_manifest(path);
    }
    if reports.iter().any(|report| matches!(report.status, Status::Installed | Status::Fetched))
        && let Ok(bytes) = unused_bytes(cache, pins)
        && bytes > UNUSED_BYTES_TO_MENTION
    {
        let size = ByteSize(bytes).display().si();
        context
            .reporter
            .note(format!("no known project pins {size} of the cache; `hatpin cache prune --unused` removes that"));
    }
}

fn unused_bytes(cache: &Cache, current: &PinSet) -> Result<u64> {
    let mut pinned = PinnedFiles::default();
    pinned.add(current);
    let mut others = items(cache)?;
    others.retain(|item| !item.is_in(&pinned));

    // Reading every known project is the slow part, and is seldom needed.
    let size_of_all = |items: &[Item]| items.iter().map(Item::size).sum();
    if size_of_all(&others) <= UNUSED_BYTES_TO_MENTION {
        return Ok(0);
    }
    let pinned = pinned_by_known_projects(cache, false, None)?;
    others.retain(|item| !item.is_in(&pinned));
    Ok(size_of_all(&others))
}

impl Item {
    fn name(&self) -> &str {
        match self {
            Self::Download(download) => &download.name,
            Self::Tool(entry) => &entry.name,
        }
    }

    fn size(&self) -> u64 {
        match self {
            Self::Download(download) => download.size,
            Self::Tool(entry) => size_of_files(&entry.dir),
        }
    }

    fn last_use(&self) -> SystemTime {
        match self {
            Self::Download(download) => download.last_use,
            Self::Tool(entry) => entry.last_use().unwrap_or(SystemTime::UNIX_EPOCH),
        }
    }

    fn is_in(&self, pinned: &PinnedFiles) -> bool {
        match self {
            Self::Download(download) => download.sha256.is_some_and(|sha256| pinned.has_download(sha256)),
            Self::Tool(entry) => pinned.has_entry(entry),
        }
    }
}

/// What this user cannot see is not counted.
fn size_of_files(dir: &Path) -> u64 {
    let mut bytes = 0;
    for entry in std::fs::read_dir(dir).into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(metadata) if metadata.is_dir() => bytes += size_of_files(&entry.path()),
            Ok(metadata) => bytes += metadata.len(),
            Err(_) => {}
        }
    }
    bytes
}

struct Remover<'a> {
    cache: &'a Cache,
    dry_run: bool,
    /// The process table is read once, and only if an entry is to be removed.
    processes: Option<ProcessSnapshot>,
    leased: Option<BTreeSet<String>>,
}

impl Remover<'_> {
    /// Returns the reason if the item has to stay.
    fn remove(&mut self, item: &Item) -> io::Result<Option<String>> {
        let entry = match item {
            Item::Download(download) if self.dry_run || download.remove()? => return Ok(None),
            Item::Download(_) => return Ok(Some("while it is being downloaded".to_owned())),
            Item::Tool(entry) => entry,
        };
        let leased = match &self.leased {
            Some(leased) => leased,
            None => self.leased.insert(tool_cache::leased_entries(ToolCache::new(self.cache))?),
        };
        if leased.contains(&entry.name) {
            return Ok(Some("while a `hatpin run` uses it".to_owned()));
        }
        let processes = match &self.processes {
            Some(processes) => processes,
            None => self.processes.insert(ProcessSnapshot::now()?),
        };
        Ok(match entry.remove(processes, self.dry_run)? {
            Removal::Removed => None,
            Removal::InUse(Some(id)) => Some(format!("while process {id} uses it")),
            Removal::InUse(None) => Some("while a process uses it".to_owned()),
            Removal::NotPermitted => Some("because it belongs to another user".to_owned()),
        })
    }
}
