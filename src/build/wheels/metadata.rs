//! What a wheel says about itself.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

use fs_err as fs;
use pep508_rs::{VersionOrUrl, pep440_rs};

use super::scripts::scripts_in;
use crate::{
    lock::{pep508, wheels::markers},
    model::{Code, PythonSeries, Result, limits, shortened},
    plan::WheelSet,
    sys::files,
};

#[derive(Default)]
pub struct Metadata {
    headers: String,
    entry_points: String,
    /// Programs that the wheel holds as files.
    programs: Vec<String>,
    has_script_files: bool,
}

impl Metadata {
    pub fn of_wheel(wheel: impl Read + Seek) -> Result<Self> {
        let read = || -> io::Result<Self> {
            let mut archive = zip::ZipArchive::new(wheel)?;
            let names = archive.file_names().map(|name| Ok(name?.into_owned())).collect::<io::Result<Vec<_>>>()?;
            let mut text = |file: &str| -> io::Result<String> {
                let is_it = |name: &&String| {
                    name.split_once('/').is_some_and(|(dir, rest)| dir.ends_with(".dist-info") && rest == file)
                };
                let entry = names.iter().find(is_it).map(|name| archive.by_name(name)).transpose()?;
                entry.map_or(Ok(String::new()), |entry| io::read_to_string(entry.take(limits::MANIFEST_BYTES)))
            };
            let (headers, entry_points) = (text("METADATA")?, text("entry_points.txt")?);
            let (mut programs, mut has_script_files) = (Vec::new(), false);
            for name in names.iter().filter(|name| !name.ends_with('/')) {
                if let Some((_, program)) = name.split_once(".data/scripts/") {
                    let mut start = Vec::new();
                    archive.by_name(name)?.take(2).read_to_end(&mut start)?;
                    has_script_files |= start == b"#!";
                    programs.push(program.to_owned());
                }
            }
            Ok(Self { headers, entry_points, programs, has_script_files })
        };
        read().map_err(|error| Code::BadArchive.because(format!("the wheel cannot be read: {error}")))
    }

    pub(super) fn dirs_in(site: &Path) -> io::Result<impl Iterator<Item = PathBuf>> {
        Ok(files::names_in(site)?.into_iter().filter(|name| name.ends_with(".dist-info")).map(|name| site.join(name)))
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields(name).next()
    }

    /// An SPDX expression if it has one, and else a name. Some put the licence's whole text in `License`.
    pub fn license(&self) -> Option<String> {
        let free = self.field("License").filter(|text| (1..=60).contains(&text.len()) && *text != "UNKNOWN");
        let expression = self.field("License-Expression").or(free.filter(|text| spdx::Expression::parse(text).is_ok()));
        let classes =
            self.fields("Classifier").filter_map(|class| class.strip_prefix("License :: ")?.rsplit(" :: ").next());
        let classes = Vec::from_iter(classes.filter(|name| *name != "OSI Approved")).join(", ");
        expression.or(Some(classes.as_str()).filter(|names| !names.is_empty())).or(free).map(shortened)
    }

    pub fn commands(&self) -> impl Iterator<Item = &str> {
        let scripts = scripts_in(&self.entry_points).into_iter().map(|(name, _)| name);
        scripts.chain(self.programs.iter().map(String::as_str))
    }

    /// Whether its commands are all compiled programs that need no other package, and so no Python.
    pub fn is_native(&self) -> bool {
        let has_scripts = self.has_script_files || !scripts_in(&self.entry_points).is_empty();
        !self.programs.is_empty() && !has_scripts && self.fields("Requires-Dist").all(|line| line.contains("extra =="))
    }

    fn fields(&self, name: &str) -> impl Iterator<Item = &str> {
        let pairs = self.headers.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(':'));
        pairs.filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
}

/// Follows the requirements through what is installed in `site`, and returns those that it fails.
pub fn unmet(site: &Path, wanted: &WheelSet, series: PythonSeries, python: &str) -> Result<BTreeSet<String>> {
    let mut installed = BTreeMap::new();
    for info in Metadata::dirs_in(site)? {
        let headers = String::from_utf8_lossy(&fs::read(info.join("METADATA"))?).into_owned();
        let metadata = Metadata { headers, ..Metadata::default() };
        let name = metadata.field("Name").and_then(|name| name.parse::<pep508_rs::PackageName>().ok());
        installed.extend(name.map(|name| (name, metadata)));
    }
    let patch = python.split(['.', '+']).nth(2).and_then(|patch| patch.parse().ok()).unwrap_or(0);
    let machine = markers(wanted.machine, series, patch).map_err(|why| Code::NoRuntime.because(why))?;

    let mut pending: Vec<_> =
        wanted.requirements.iter().filter(|each| each.evaluate_markers(&machine, &[])).cloned().collect();
    let (mut followed, mut unmet) = (BTreeSet::new(), BTreeSet::new());
    while let Some(mut requirement) = pending.pop() {
        requirement.marker = Default::default();
        let Some(metadata) = installed.get(&requirement.name) else {
            unmet.insert(format!("{requirement} (not in the lock)"));
            continue;
        };
        let version = metadata.field("Version").unwrap_or_default();
        let fits = match (&requirement.version_or_url, version.parse::<pep440_rs::Version>()) {
            (None, _) => true,
            (Some(VersionOrUrl::VersionSpecifier(range)), Ok(version)) => range.contains(&version),
            _ => false,
        };
        if !fits {
            unmet.insert(format!("{requirement} (the lock has {version})"));
        }
        if followed.insert((requirement.name, requirement.extras.clone())) {
            for line in metadata.fields("Requires-Dist") {
                match pep508::requirement(line) {
                    Ok(next) if next.evaluate_markers(&machine, &requirement.extras) => pending.push(next),
                    Ok(_) => {}
                    Err(_) => drop(unmet.insert(format!("{line} (not readable)"))),
                }
            }
        }
    }
    Ok(unmet)
}
