//! Takes out of an environment every trace of its path, its Python's path and its installer.

use std::path::Path;

use fs_err as fs;

use super::Metadata;
use crate::{
    model::{Result, Series},
    sys::{files, program::write_script},
};

pub const SETTINGS: &str = "include-system-site-packages = false\n";

/// Both a shell script that starts the `python` beside it, and the start of a Python script.
const SCRIPT_HEADER: &str = r#"#!/bin/sh
''':'; self=$(command -p readlink -f -- "$0") && exec "${self%/*}/python" "$self" "$@"; exit 127 #'''
"#;

/// What uv or pip adds to a package's metadata.
const INSTALLER_FILES: [&str; 4] = ["INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json"];

pub fn relocate(tree: &Path, site: &Path, series: Series) -> Result<()> {
    let bin = tree.join("bin");
    for name in files::names_in(&bin) {
        replace_header(&bin.join(name), &bin.join("python"))?;
    }
    for info in Metadata::dirs_in(site) {
        INSTALLER_FILES.iter().try_for_each(|name| files::remove(&info.join(name)))?;
        tidy_record(&info.join("RECORD"))?;
        // uv and pip word these scripts differently.
        let entry_points = fs::read_to_string(info.join("entry_points.txt")).unwrap_or_default();
        for (name, target) in scripts_in(&entry_points) {
            if let Some(script) = entry_script(target).filter(|_| !name.contains('/')) {
                write_script(&bin.join(name), script)?;
            }
        }
    }
    // uv's guard against a second uv.
    files::remove(&tree.join(".lock"))?;
    fs::write(tree.join("pyvenv.cfg"), SETTINGS)?;
    fs::write(tree.join("lib/start.py"), include_str!("start.py"))?;
    Ok(write_script(&bin.join("python"), include_str!("python.sh").replace("@SERIES@", &series.to_string()))?)
}

/// Installers name the interpreter in one line, or in three if its path is long or has a space.
fn replace_header(script: &Path, interpreter: &Path) -> Result<()> {
    if !script.is_file() {
        return Ok(());
    }
    let bytes = fs::read(script)?;
    let header_lines = match &bytes {
        bytes if bytes.starts_with(b"#!/bin/sh\n'''exec' ") => 3,
        bytes if bytes.starts_with(&[b"#!", interpreter.as_os_str().as_encoded_bytes()].concat()) => 1,
        _ => return Ok(()),
    };
    let body = bytes.splitn(header_lines + 1, |byte| *byte == b'\n').nth(header_lines).unwrap_or_default();
    Ok(write_script(script, [SCRIPT_HEADER.as_bytes(), body].concat())?)
}

/// Keeps the lines about the package's own files, in one order.
fn tidy_record(record: &Path) -> Result<()> {
    let text = fs::read_to_string(record)?;
    let is_added = |line: &str| {
        line.starts_with("../../../bin/")
            || INSTALLER_FILES.iter().any(|name| line.contains(&format!(".dist-info/{name},")))
    };
    let mut lines: Vec<_> = text.lines().filter(|line| !is_added(line)).collect();
    lines.sort_unstable();
    Ok(fs::write(record, lines.join("\n") + "\n")?)
}

/// Each script of an `entry_points.txt`, and the `module:function` that it calls.
pub(super) fn scripts_in(entry_points: &str) -> Vec<(&str, &str)> {
    let mut is_script = false;
    let mut scripts = Vec::new();
    for line in entry_points.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        if line.starts_with('[') {
            is_script = matches!(line, "[console_scripts]" | "[gui_scripts]");
        } else if is_script && let Some((name, target)) = line.split_once('=') {
            scripts.push((name.trim(), target.trim()));
        }
    }
    scripts
}

fn entry_script(target: &str) -> Option<String> {
    let (module, function) = target.split('[').next()?.split_once(':')?;
    let (module, function) = (module.trim(), function.trim());
    let imported = function.split('.').next()?;
    Some(format!(
        "{SCRIPT_HEADER}import sys\nfrom {module} import {imported}\n\nif __name__ == \"__main__\":\n    sys.exit({function}())\n"
    ))
}
