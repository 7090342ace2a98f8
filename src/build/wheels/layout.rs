//! Lays out verified wheels as an environment. uv and pip would unpack each file into a place of their
//! own first, and leave their names and this machine's paths in the result.

use std::{
    cmp::Reverse,
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::Metadata;
use crate::{
    archive,
    model::{Code, InnerPath, PythonSeries, Result, Tree, TreeEntry},
    sys::{self, files},
};

/// Makes the environment at `tree`. Each wheel is unpacked beside its file first, and used up.
/// Returns site-packages, and the files that are as their wheels had them.
pub fn install(series: PythonSeries, wheels: &[PathBuf], tree: &Path) -> Result<(PathBuf, Tree)> {
    let site = if cfg!(windows) { "lib/site-packages".to_owned() } else { format!("lib/python{series}/site-packages") };
    files::create_dirs(&tree.join(&site))?;
    // The largest go first, so that none is left running alone at the end.
    let mut queue: Vec<_> = wheels.iter().collect();
    queue.sort_by_cached_key(|wheel| Reverse(wheel.metadata().map_or(0, |found| found.len())));
    let mut unpacked = sys::map_on_cores(&queue, |wheel| {
        let dir = wheel.with_extension("");
        (unpack_and_remove(wheel, &dir), dir)
    });
    // Where two wheels hold the same file, the same one wins every time.
    unpacked.sort_by(|a, b| a.1.cmp(&b.1));

    let mut unchanged = Tree::new();
    for (content, dir) in unpacked {
        let (content, places) = (content?, places(&dir, &site, series)?);
        for (path, entry) in content {
            if matches!(entry, TreeEntry::Link(_)) {
                return Err(Code::UnsafeArchive
                    .because(format!("a wheel holds the link {:?}", path.as_str()))
                    .hint("wheels may hold none: tell its publisher"));
            }
            let place = destination(path.as_str(), &places).and_then(|place| place.parse::<InnerPath>().ok());
            if let Some(place) =
                place.filter(|place| !place.as_str().starts_with("bin/") && place.file_name() != "RECORD")
            {
                unchanged.insert(place, entry);
            }
        }
        for info in Metadata::dirs_in(&dir)? {
            correct_record(&info.join("RECORD"), &places, &site)?;
        }
        places.iter().try_for_each(|(from, to)| merge(&dir.join(from), &tree.join(to)))?;
    }
    Ok((tree.join(site), unchanged))
}

/// A wheel left in place would be written to the disk by the flush before the switch.
fn unpack_and_remove(wheel: &Path, dir: &Path) -> Result<Tree> {
    let content = archive::unzip(wheel, dir)?;
    fs::remove_file(wheel)?;
    Ok(content)
}

/// Each part of an unpacked wheel, and where in the environment it belongs.
fn places(dir: &Path, site: &str, series: PythonSeries) -> Result<Vec<(String, String)>> {
    let mut places = Vec::new();
    for name in files::names_in(dir)? {
        let is_dir = name.ends_with(".data") && files::is_dir(&dir.join(&name))?;
        let Some(release) = name.strip_suffix(".data").filter(|stem| stem.contains('-') && is_dir) else {
            places.push((name.clone(), format!("{site}/{name}")));
            continue;
        };
        for kind in files::names_in(&dir.join(&name))? {
            let place = match kind.as_str() {
                "purelib" | "platlib" => Some(site.to_owned()),
                "scripts" => Some("bin".to_owned()),
                "data" => Some(".".to_owned()),
                "headers" => release.split('-').next().map(|project| format!("include/site/python{series}/{project}")),
                _ => None,
            };
            let part = format!("{name}/{kind}");
            let is_dir = files::is_dir(&dir.join(&part))?;
            let place = place.filter(|_| is_dir).ok_or_else(|| {
                Code::BadArchive
                    .because(format!("a wheel holds {part:?}, which has no place"))
                    .hint("tell its publisher")
            })?;
            places.push((part, place));
        }
    }
    Ok(places)
}

fn destination(path: &str, places: &[(String, String)]) -> Option<String> {
    places.iter().find_map(|(from, to)| {
        let rest = path.strip_prefix(from).filter(|rest| rest.is_empty() || rest.starts_with(['/', ',']))?;
        Some(format!("{to}{rest}"))
    })
}

/// `importlib.metadata` finds a package's files by this list, whose paths start at site-packages.
fn correct_record(record: &Path, places: &[(String, String)], site: &str) -> io::Result<()> {
    let corrected = |line: &str| match destination(line, places) {
        Some(place) => match place.strip_prefix(&format!("{site}/")) {
            Some(inside) => format!("{inside}\n"),
            None => format!("{}{}\n", "../".repeat(site.split('/').count()), place.trim_start_matches("./")),
        },
        None => format!("{line}\n"),
    };
    fs::write(record, fs::read_to_string(record)?.lines().map(corrected).collect::<String>())
}

/// Moves `from` to `to`, into whatever other wheels have put there.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    if files::is_dir(to)? && files::is_dir(from)? {
        return files::names_in(from)?.iter().try_for_each(|name| merge(&from.join(name), &to.join(name)));
    }
    files::remove(to)?;
    files::create_dirs(to.parent().unwrap_or(to))?;
    fs::rename(from, to)
}
