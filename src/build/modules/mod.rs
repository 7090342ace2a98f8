//! A Node tool: its tarballs, laid out as npm would. No package's code is run.

pub mod package;
pub mod platform;
mod scripts;

use std::{collections::BTreeSet, path::Path};

use fs_err as fs;
use nodejs_semver::{Range, Version};

use self::{
    package::{Need, PackageJson, search_paths},
    platform::is_named_for,
};
use super::{
    locked::{LaidOut, LayoutContext, own_download},
    runtime::command_of,
};
use crate::{
    acquire::acquire_all,
    archive,
    model::{Arch, Code, Commands, InnerPath, Layout, Os, PinnedRuntime, Result, Runtime, Tree, TreeEntry},
    plan::ModuleSet,
    sys::files,
};

pub(super) fn lay_out(set: &ModuleSet, site: &LayoutContext, pinned: Option<PinnedRuntime>) -> Result<LaidOut> {
    let packages: Vec<_> = set.places.values().collect();
    let downloads: Vec<_> = packages.iter().map(|package| vec![&package.download]).collect();
    let whole = Layout { bin: Some(Commands::new()), ..Layout::default() };
    let dir = |number: usize| site.scratch.join(number.to_string());
    let acquired = acquire_all(site.acquirer, &downloads, site.reporter, |number, _, bytes| {
        files::remove(&dir(number))?;
        archive::unpack(bytes, &dir(number), &whole, &site.plan.tool)
    })?;
    site.reporter.step("verified the SHA-256 of each file");

    let own = own_download(&packages, &acquired)?;
    for (number, (path, file)) in set.places.keys().zip(acquired).enumerate() {
        place(&dir(number), &file.value.finish(&whole, &site.plan.tool)?.tree, &site.tree.join(path))?;
    }
    let mut known = Tree::new();
    for package in [&set.main].into_iter().chain(&set.companions) {
        scripts::write_commands(site.tree, package, site.private_runtime.is_some(), &mut known)?;
    }
    let private = site.private_runtime.map(|node| command_of(node, "node").map(|path| node.file(path))).transpose()?;
    // Asking takes as long as starting Node, and only macOS is likely to have one for another CPU.
    scripts::write_node(site.tree, private, &set.range, needed_cpu(set).filter(|_| set.machine.os == Os::Macos))?;
    let unmet = if site.plan.overridden { unmet(site.tree, set, site.runtime_version)? } else { [].into() };
    Ok(LaidOut { own, runtime: Runtime::Node { range: set.range.to_string(), pinned }, known, unmet })
}

/// The CPU that some package is made for.
pub(super) fn needed_cpu(set: &ModuleSet) -> Option<Arch> {
    set.places.values().any(|package| is_named_for(&package.name, set.machine)).then_some(set.machine.arch)
}

/// Moves a package from `dir`, where its tarball became `unpacked`, to `place`.
fn place(dir: &Path, unpacked: &Tree, place: &Path) -> Result<()> {
    // npm drops links too, and without them no package can redirect those placed inside it.
    for (path, _) in unpacked.iter().filter(|(_, entry)| matches!(entry, TreeEntry::Link(_))) {
        fs::remove_file(dir.join(path))?;
    }
    // The one directory at the top is usually, but not always, `package`.
    let is_top = |path: &&InnerPath| path.file_name() == "package.json" && path.as_str().matches('/').count() == 1;
    let description = unpacked.keys().find(is_top).ok_or_else(|| {
        Code::BadArchive.because("the tarball has no package.json").hint("check `package` in the manifest")
    })?;
    files::create_dirs(place.parent().unwrap_or(place))?;
    files::remove(place)?;
    Ok(fs::rename(dir.join(description.parent()), place)?)
}

/// What the tool's own package asks for that `tree` and this Node do not give it.
fn unmet(tree: &Path, wanted: &ModuleSet, node: Option<&str>) -> Result<BTreeSet<String>> {
    let fits = |range: &str, version: &str| {
        // An alias is `npm:NAME@RANGE`.
        let range =
            range.strip_prefix("npm:").and_then(|alias| alias.rsplit_once('@')).map_or(range, |(_, range)| range);
        matches!((range.parse::<Range>(), version.parse::<Version>()), (Ok(range), Ok(version)) if range.satisfies(&version))
    };
    let main = read(tree, wanted.main.as_str())?.unwrap_or_default();
    let mut unmet = BTreeSet::new();
    for (name, (range, need)) in main.needs() {
        let is_needed = need == Need::Required
            || (need == Need::Optional && is_named_for(name, wanted.machine) && !wanted.lacks.contains(name));
        let found = search_paths(wanted.main.as_str(), name).find_map(|path| read(tree, &path).transpose());
        unmet.extend(match found.transpose()? {
            Some(found) => {
                (!fits(range, &found.version)).then(|| format!("{name}@{range} (the lock has {})", found.version))
            }
            None => is_needed.then(|| format!("{name}@{range} (not in the lock)")),
        });
    }
    if let Some((range, node)) = main.engines["node"].as_str().zip(node).filter(|(range, node)| !fits(range, node)) {
        unmet.insert(format!("Node {range} (this is {node})"));
    }
    Ok(unmet)
}

fn read(tree: &Path, package: &str) -> Result<Option<PackageJson>> {
    let Some(text) = files::if_present(fs::read_to_string(tree.join(package).join("package.json")))? else {
        return Ok(None);
    };
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        Code::BadArchive.because(format!("{package}/package.json cannot be read: {error}")).hint("pin another version")
    })
}
