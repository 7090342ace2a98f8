//! Lays out unpacked tarballs as npm would, and writes the commands. No package's code is run.

use std::{collections::BTreeSet, path::Path};

use fs_err as fs;
use nodejs_semver::{Range, Version};

use super::{
    Environment, PackageJson,
    package::{Need, search_paths},
    platform::is_named_for,
    runtime::finder,
};
use crate::{
    model::{Code, Entry, InnerPath, Result, Tree},
    probe::Header,
    sys::{files, program::write_script},
};

/// Moves a package from `dir`, where its tarball became `unpacked`, to `place`.
pub fn place(dir: &Path, unpacked: &Tree, place: &Path) -> Result<()> {
    // npm drops links too, and without them no package can redirect those placed inside it.
    for (path, _) in unpacked.iter().filter(|(_, entry)| matches!(entry, Entry::Link(_))) {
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

/// Writes `bin/NAME` for each of the package's commands. They start `bin/node`, which is
/// `private_node` if there is one.
pub fn write_commands(tree: &Path, wanted: &Environment, private_node: Option<&Path>) -> Result<()> {
    let bin = tree.join("bin");
    files::create_dir(&bin)?;
    for (name, script) in read(tree, wanted.main.as_str())?.commands() {
        let path = Path::new(wanted.main.as_str()).join(script);
        let header = Header::read(&tree.join(&path));
        if name.contains('/') || name.starts_with('.') || header.is_err() {
            continue;
        }
        files::set_mode(&tree.join(&path), Entry::mode(true))?;
        let runner = if matches!(header?, Header::Native { .. }) { "" } else { r#""${self%/*}/node" "# };
        let quoted = path.to_string_lossy().replace('\'', r"'\''");
        let start =
            format!(r#"self=$(command -p readlink -f -- "$0") && exec {runner}"${{self%/bin/*}}"/'{quoted}' "$@""#);
        write_script(&bin.join(name), format!("#!/bin/sh\n{start}\n"))?;
    }
    match private_node {
        Some(node) => fs::rename(node, bin.join("node"))?,
        None => write_script(&bin.join("node"), finder(&wanted.range))?,
    }
    Ok(())
}

/// What the tool's own package asks for that `tree` and this Node do not give it.
pub fn unmet(tree: &Path, wanted: &Environment, node: Option<&str>) -> Result<BTreeSet<String>> {
    let fits = |range: &str, version: &str| {
        // An alias is `npm:NAME@RANGE`.
        let range =
            range.strip_prefix("npm:").and_then(|alias| alias.rsplit_once('@')).map_or(range, |(_, range)| range);
        matches!((range.parse::<Range>(), version.parse::<Version>()), (Ok(range), Ok(version)) if range.satisfies(&version))
    };
    let main = read(tree, wanted.main.as_str())?;
    let mut unmet = BTreeSet::new();
    for (name, (range, need)) in main.needs() {
        let is_needed = need == Need::Required
            || (need == Need::Optional && is_named_for(name, wanted.machine) && !wanted.lacks.contains(name));
        unmet.extend(match search_paths(wanted.main.as_str(), name).find_map(|path| read(tree, &path).ok()) {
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

fn read(tree: &Path, package: &str) -> Result<PackageJson> {
    let text = fs::read_to_string(tree.join(package).join("package.json"))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        Code::BadArchive.because(format!("{package}/package.json cannot be read: {error}")).hint("pin another version")
    })
}
