//! An environment's commands. None names an absolute path, so the environment can move.

use std::{io::Read, path::Path};

use fs_err as fs;

use super::Metadata;
use crate::{
    model::{CommandName, Result, Series},
    sys::{files, program::write_script},
};

/// Both a shell script that starts the `python` beside it, and the start of a Python script.
const SCRIPT_HEADER: &str = r#"#!/bin/sh
''':'; self=$(command -p readlink -f -- "$0") && exec "${self%/*}/python" "$self" "$@"; exit 127 #'''
"#;

/// Returns the paths that it wrote outside `bin`.
pub fn write(tree: &Path, site: &Path, series: Series) -> Result<[&'static str; 2]> {
    let bin = tree.join("bin");
    for name in files::names_in(&bin) {
        adapt(&bin.join(name))?;
    }
    for info in Metadata::dirs_in(site) {
        let entry_points = fs::read_to_string(info.join("entry_points.txt")).unwrap_or_default();
        for (name, target) in scripts_in(&entry_points) {
            if let Some(script) = entry_script(target).filter(|_| name.parse::<CommandName>().is_ok()) {
                write_script(&bin.join(name), script)?;
            }
        }
    }
    write_script(&bin.join("python"), include_str!("python.sh").replace("@SERIES@", &series.to_string()))?;
    let [settings, start] = ["pyvenv.cfg", "lib/start.py"];
    fs::write(tree.join(settings), "include-system-site-packages = false\n")?;
    fs::write(tree.join(start), include_str!("start.py"))?;
    Ok([settings, start])
}

/// A wheel's own script says `#!python` where the interpreter's path is to go.
fn adapt(script: &Path) -> Result<()> {
    if !script.is_file() {
        return Ok(());
    }
    let mut start = Vec::new();
    fs::File::open(script)?.take(8).read_to_end(&mut start)?;
    if start != b"#!python" {
        return Ok(files::set_mode(script, 0o755)?);
    }
    let bytes = fs::read(script)?;
    let body = bytes.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default();
    Ok(write_script(script, [SCRIPT_HEADER.as_bytes(), body].concat())?)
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
