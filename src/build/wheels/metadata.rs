//! Reads what a wheel says about itself.

use std::{
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

use fs_err as fs;
use zip::ZipArchive;

use crate::{
    model::{Code, Result, limits, shortened},
    sys::files,
};

#[derive(Default)]
pub struct Metadata {
    /// The text of the METADATA file.
    headers: String,
    /// The text of `entry_points.txt`.
    entry_points: String,
    /// The commands that the wheel holds as files.
    programs: Vec<String>,
    /// Whether any of `programs` starts with `#!`.
    has_script_files: bool,
}

/// A command that `entry_points.txt` declares.
pub(super) struct EntryPoint<'a> {
    pub name: &'a str,
    /// `module:function`, perhaps followed by extras in brackets.
    pub target: &'a str,
}

impl Metadata {
    pub fn of_wheel(wheel: impl Read + Seek) -> Result<Self> {
        Self::read_wheel(wheel).map_err(|error| Code::BadArchive.because(format!("the wheel cannot be read: {error}")))
    }

    fn read_wheel(wheel: impl Read + Seek) -> io::Result<Self> {
        let mut archive = ZipArchive::new(wheel)?;
        let mut names = Vec::new();
        for name in archive.file_names() {
            names.push(name?.into_owned());
        }

        let mut metadata = Self {
            headers: read_dist_info_file(&mut archive, &names, "METADATA")?,
            entry_points: read_dist_info_file(&mut archive, &names, "entry_points.txt")?,
            ..Self::default()
        };
        for name in &names {
            if let Some((_, program)) = name.split_once(".data/scripts/")
                && !name.ends_with('/')
            {
                let mut start = Vec::new();
                archive.by_name(name)?.take(2).read_to_end(&mut start)?;
                metadata.has_script_files |= start == b"#!";
                metadata.programs.push(program.to_owned());
            }
        }
        Ok(metadata)
    }

    /// Reads only the fields of an installed package.
    pub(super) fn of_installed(dist_info: &Path) -> io::Result<Self> {
        let headers = String::from_utf8_lossy(&fs::read(dist_info.join("METADATA"))?).into_owned();
        Ok(Self { headers, ..Self::default() })
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields(name).next()
    }

    /// Every value of a field that may repeat. The fields end at the first empty line.
    pub(super) fn fields(&self, name: &str) -> impl Iterator<Item = &str> {
        let pairs = self.headers.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(':'));
        pairs.filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }

    /// An SPDX expression if the wheel has one, or else the licence's name.
    pub fn license(&self) -> Option<String> {
        if let Some(expression) = self.field("License-Expression") {
            return Some(shortened(expression));
        }
        // Some packages put the licence's whole text in this field.
        let free_text = self.field("License").filter(|text| (1..=60).contains(&text.len()) && *text != "UNKNOWN");
        if let Some(text) = free_text
            && spdx::Expression::parse(text).is_ok()
        {
            return Some(shortened(text));
        }

        let classified: Vec<_> = self
            .fields("Classifier")
            .filter_map(|classifier| classifier.strip_prefix("License :: ")?.rsplit(" :: ").next())
            .filter(|name| *name != "OSI Approved")
            .collect();
        if classified.is_empty() { free_text.map(shortened) } else { Some(shortened(&classified.join(", "))) }
    }

    pub fn commands(&self) -> impl Iterator<Item = &str> {
        let declared = entry_points(&self.entry_points).into_iter().map(|entry_point| entry_point.name);
        declared.chain(self.programs.iter().map(String::as_str))
    }

    /// Whether its commands are all compiled programs that need no other package, and so no Python.
    pub fn is_native(&self) -> bool {
        let has_scripts = self.has_script_files || !entry_points(&self.entry_points).is_empty();
        let has_dependencies = self.fields("Requires-Dist").any(|line| !line.contains("extra =="));
        !self.programs.is_empty() && !has_scripts && !has_dependencies
    }
}

/// The text of a file in the wheel's `.dist-info` directory. A missing file counts as empty.
fn read_dist_info_file(archive: &mut ZipArchive<impl Read + Seek>, names: &[String], file: &str) -> io::Result<String> {
    for name in names {
        if name.split_once('/').is_some_and(|(dir, rest)| dir.ends_with(".dist-info") && rest == file) {
            return io::read_to_string(archive.by_name(name)?.take(limits::MANIFEST_BYTES));
        }
    }
    Ok(String::new())
}

/// The `.dist-info` directories in `dir`, of which each package has one.
pub(super) fn dist_info_dirs(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let names = files::names_in(dir)?.into_iter().filter(|name| name.ends_with(".dist-info"));
    Ok(names.map(|name| dir.join(name)).collect())
}

/// The commands in the text of an `entry_points.txt`.
pub(super) fn entry_points(text: &str) -> Vec<EntryPoint<'_>> {
    let mut is_in_script_section = false;
    let mut entry_points = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        if line.starts_with('[') {
            is_in_script_section = matches!(line, "[console_scripts]" | "[gui_scripts]");
        } else if is_in_script_section && let Some((name, target)) = line.split_once('=') {
            entry_points.push(EntryPoint { name: name.trim(), target: target.trim() });
        }
    }
    entry_points
}
