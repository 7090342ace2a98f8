//! Lays out the tarballs of a Node tool as npm would. No package's code is run.

pub mod package;
pub mod platform;
mod scripts;

use std::{collections::BTreeSet, path::Path};

use fs_err as fs;
use nodejs_semver::{Range, Version};

use self::{
    package::{Need, PackageJson, search_paths},
    platform::is_named_for,
    scripts::CommandWriter,
};
use super::locked::{LaidOut, LayoutContext, MainDownload};
use crate::{
    acquire::acquire_all,
    archive,
    model::{Arch, Code, Commands, InnerPath, Layout, Os, Result, Runtime, Tree, TreeEntry},
    plan::ModuleSet,
    sys::{files, os},
};

pub(super) fn lay_out(set: &ModuleSet, context: &LayoutContext) -> Result<LaidOut> {
    let LayoutContext { plan, tree, pinned_runtime, .. } = *context;

    let packages: Vec<_> = set.places.values().collect();
    let downloads: Vec<_> = packages.iter().map(|package| vec![&package.download]).collect();
    let without_commands = Layout { bin: Some(Commands::new()), ..Layout::default() };
    let scratch_dir = |index: usize| context.scratch.join(index.to_string());
    let acquired = acquire_all(context.acquirer, &downloads, context.reporter, |index, _, bytes| {
        files::remove(&scratch_dir(index))?;
        archive::unpack(bytes, &scratch_dir(index), &without_commands, &plan.tool)
    })?;
    context.reporter.step("verified the SHA-256 of each file");

    let main_download = MainDownload::among(&packages, &acquired)?;
    for (index, (path, tarball)) in set.places.keys().zip(acquired).enumerate() {
        let unpacked = tarball.value.finish(&without_commands, &plan.tool)?;
        move_package(&scratch_dir(index), &unpacked.tree, &tree.join(path))?;
    }

    let mut commands = CommandWriter::new(tree, pinned_runtime.is_some());
    commands.write_for(&set.main)?;
    for companion in &set.companions {
        commands.write_for(companion)?;
    }
    match pinned_runtime {
        Some(node) => scripts::write_pinned_node(tree, node.path_from_bin())?,
        None => {
            // Checking the CPU takes as long as starting Node, and only macOS is likely to have a Node for another.
            let cpu = if set.machine.os == Os::Macos { needed_cpu(set) } else { None };
            scripts::write_node_finder(tree, &set.range, cpu)?;
        }
    }

    let unmet = if plan.overridden { unmet_needs(tree, set, context.runtime_version)? } else { BTreeSet::new() };
    let runtime = Runtime::Node { range: set.range.to_string(), pinned: pinned_runtime.map(|node| node.pin.clone()) };
    Ok(LaidOut { main_download, runtime, known: commands.into_links(), unmet })
}

/// The CPU that Node must have, if some package is compiled for one.
pub(super) fn needed_cpu(set: &ModuleSet) -> Option<Arch> {
    let has_compiled_package = set.places.values().any(|package| is_named_for(&package.name, set.machine));
    if has_compiled_package { Some(set.machine.arch) } else { None }
}

/// Moves a package to `destination` from `dir`, where its tarball was unpacked into `entries`.
fn move_package(dir: &Path, entries: &Tree, destination: &Path) -> Result<()> {
    // npm drops links too. Without them, a package cannot redirect the packages that are placed inside it.
    for (path, entry) in entries {
        if matches!(entry, TreeEntry::Link(_)) {
            fs::remove_file(dir.join(path))?;
        }
    }

    // The directory at the top of a tarball is usually named `package`, but not always.
    let is_description =
        |path: &&InnerPath| path.file_name() == "package.json" && path.as_str().matches('/').count() == 1;
    let description = entries.keys().find(is_description).ok_or_else(|| {
        Code::BadArchive.because("the tarball has no package.json").hint("check `package` in the manifest")
    })?;

    files::create_dirs(destination.parent().unwrap_or(destination))?;
    files::remove(destination)?;
    Ok(os::rename(&dir.join(description.parent()), destination)?)
}

/// What the tool's own package needs, and neither `tree` nor this version of Node gives it.
fn unmet_needs(tree: &Path, set: &ModuleSet, node_version: Option<&str>) -> Result<BTreeSet<String>> {
    let main = read_package(tree, set.main.as_str())?.unwrap_or_default();
    let mut unmet = BTreeSet::new();
    for (name, (range, need)) in main.needs() {
        let must_be_present = match need {
            Need::Required => true,
            Need::Optional => is_named_for(name, set.machine) && !set.lacks.contains(name),
            Need::OptionalPeer => false,
        };
        match find_dependency(tree, set.main.as_str(), name)? {
            Some(found) if !satisfies(&found.version, range) => {
                unmet.insert(format!("{name}@{range} (the lock has {})", found.version));
            }
            None if must_be_present => {
                unmet.insert(format!("{name}@{range} (not in the lock)"));
            }
            _ => {}
        }
    }

    if let (Some(range), Some(node_version)) = (main.engines["node"].as_str(), node_version)
        && !satisfies(node_version, range)
    {
        unmet.insert(format!("Node {range} (this is {node_version})"));
    }
    Ok(unmet)
}

fn satisfies(version: &str, range: &str) -> bool {
    // An alias is `npm:NAME@RANGE`.
    let range = match range.strip_prefix("npm:").and_then(|alias| alias.rsplit_once('@')) {
        Some((_name, range)) => range,
        None => range,
    };
    match (range.parse::<Range>(), version.parse::<Version>()) {
        (Ok(range), Ok(version)) => range.satisfies(&version),
        _ => false,
    }
}

/// The package that Node would load for `name` from the package at `path`.
fn find_dependency(tree: &Path, path: &str, name: &str) -> Result<Option<PackageJson>> {
    for candidate in search_paths(path, name) {
        if let Some(package) = read_package(tree, &candidate)? {
            return Ok(Some(package));
        }
    }
    Ok(None)
}

fn read_package(tree: &Path, path: &str) -> Result<Option<PackageJson>> {
    let Some(text) = files::if_present(fs::read_to_string(tree.join(path).join("package.json")))? else {
        return Ok(None);
    };
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        Code::BadArchive.because(format!("{path}/package.json cannot be read: {error}")).hint("pin another version")
    })
}
