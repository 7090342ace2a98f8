//! Unpacks verified wheels into an environment. uv and pip are not used for this, because they would unpack each file
//! into a cache of their own first, and would leave their names and this machine's paths in the result.

use std::{
    cmp::Reverse,
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::metadata::dist_info_dirs;
use crate::{
    archive,
    model::{Code, InnerPath, PythonSeries, Result, Tree, TreeEntry},
    sys::{self, files, os},
};

pub struct Environment {
    pub site_packages: PathBuf,
    /// The files that are as their wheels had them, and so need not be hashed again.
    pub unchanged_files: Tree,
}

struct UnpackedWheel {
    dir: PathBuf,
    entries: Tree,
}

/// A file or directory of an unpacked wheel, and where it belongs in the environment.
struct Placement {
    from: String,
    to: String,
}

/// Makes an environment at `tree`. Each wheel is first unpacked beside its file, which is then removed.
pub fn install(series: PythonSeries, wheels: &[PathBuf], tree: &Path) -> Result<Environment> {
    let site = if cfg!(windows) { "lib/site-packages".to_owned() } else { format!("lib/python{series}/site-packages") };
    files::create_dirs(&tree.join(&site))?;

    let mut unchanged_files = Tree::new();
    for UnpackedWheel { dir, entries } in unpack_all(wheels)? {
        let placements = placements(&dir, &site, series)?;
        for (path, entry) in entries {
            if matches!(entry, TreeEntry::Link(_)) {
                return Err(Code::UnsafeArchive
                    .because(format!("a wheel holds the link {:?}", path.as_str()))
                    .hint("wheels may hold none: tell its publisher"));
            }
            // Scripts and RECORD files are rewritten.
            if let Some(Ok(path)) = destination(path.as_str(), &placements).map(|path| path.parse::<InnerPath>())
                && !path.as_str().starts_with("bin/")
                && path.file_name() != "RECORD"
            {
                unchanged_files.insert(path, entry);
            }
        }
        for dist_info in dist_info_dirs(&dir)? {
            correct_record(&dist_info.join("RECORD"), &placements, &site)?;
        }
        for Placement { from, to } in &placements {
            merge(&dir.join(from), &tree.join(to))?;
        }
    }
    Ok(Environment { site_packages: tree.join(site), unchanged_files })
}

/// The result is sorted by name, so that the same wheel wins every time if two hold the same file.
fn unpack_all(wheels: &[PathBuf]) -> Result<Vec<UnpackedWheel>> {
    // The largest go first, so that none is left running alone at the end.
    let mut queue: Vec<_> = wheels.iter().collect();
    queue.sort_by_cached_key(|wheel| Reverse(wheel.metadata().map_or(0, |metadata| metadata.len())));

    let results = sys::map_on_cores(&queue, |wheel| {
        let dir = wheel.with_extension("");
        let entries = archive::unzip(wheel, &dir)?;
        // Otherwise the sync before the switch would write the wheel to the disk too.
        fs::remove_file(wheel)?;
        Ok(UnpackedWheel { dir, entries })
    });
    let mut unpacked = results.into_iter().collect::<Result<Vec<_>>>()?;
    unpacked.sort_by(|a, b| a.dir.cmp(&b.dir));
    Ok(unpacked)
}

/// Everything in a wheel goes to site-packages, except for the content of its `NAME-VERSION.data` directory.
fn placements(dir: &Path, site: &str, series: PythonSeries) -> Result<Vec<Placement>> {
    let mut placements = Vec::new();
    for name in files::names_in(dir)? {
        let project = match name.strip_suffix(".data").and_then(|release| release.split_once('-')) {
            Some((project, _version)) if files::is_dir(&dir.join(&name))? => project,
            _ => {
                placements.push(Placement { to: format!("{site}/{name}"), from: name });
                continue;
            }
        };
        for kind in files::names_in(&dir.join(&name))? {
            let from = format!("{name}/{kind}");
            let to = match (kind.as_str(), files::is_dir(&dir.join(&from))?) {
                ("purelib" | "platlib", true) => site.to_owned(),
                ("scripts", true) => "bin".to_owned(),
                ("data", true) => ".".to_owned(),
                ("headers", true) => format!("include/site/python{series}/{project}"),
                _ => {
                    return Err(Code::BadArchive
                        .because(format!("a wheel holds {from:?}, which has no place"))
                        .hint("tell its publisher"));
                }
            };
            placements.push(Placement { from, to });
        }
    }
    Ok(placements)
}

/// Maps a path in the wheel to its path in the environment. It also takes a line of RECORD, where a comma follows the
/// path.
fn destination(path: &str, placements: &[Placement]) -> Option<String> {
    for Placement { from, to } in placements {
        if let Some(rest) = path.strip_prefix(from)
            && (rest.is_empty() || rest.starts_with(['/', ',']))
        {
            return Some(format!("{to}{rest}"));
        }
    }
    None
}

/// Rewrites the list by which `importlib.metadata` finds a package's files. Its paths are relative to site-packages.
fn correct_record(record: &Path, placements: &[Placement], site: &str) -> io::Result<()> {
    let site_prefix = format!("{site}/");
    let up_to_the_top = "../".repeat(site.split('/').count());

    let mut corrected = String::new();
    for line in fs::read_to_string(record)?.lines() {
        match destination(line, placements) {
            Some(moved) => match moved.strip_prefix(&site_prefix) {
                Some(inside) => corrected += inside,
                None => corrected += &format!("{up_to_the_top}{}", moved.trim_start_matches("./")),
            },
            None => corrected += line,
        }
        corrected.push('\n');
    }
    fs::write(record, corrected)
}

/// Moves `from` to `to`. A directory is merged with what other wheels have put there.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    if files::is_dir(to)? && files::is_dir(from)? {
        for name in files::names_in(from)? {
            merge(&from.join(&name), &to.join(&name))?;
        }
        return Ok(());
    }
    files::remove(to)?;
    files::create_dirs(to.parent().unwrap_or(to))?;
    os::rename(from, to)
}
