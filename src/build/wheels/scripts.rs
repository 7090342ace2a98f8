//! An environment's commands. None names an absolute path, so the environment can move.

use std::{io::Read, path::Path};

use fs_err as fs;

use super::{Metadata, PYTHON};
use crate::{
    build::{
        BIN,
        launchers::{beside, start, start_found, write_script},
        windows::{Argument, Launcher, Program},
    },
    model::{Arch, CommandName, InnerPath, PythonSeries, Result, Runtime, TreeEntry},
    sys::{files, os},
};

/// `private` is the pinned Python in the tree; any other must be of this series and CPU.
/// Returns the paths that were written outside `bin`.
pub fn write(
    tree: &Path,
    site: &Path,
    (series, cpu): (PythonSeries, Option<Arch>),
    private: Option<&InnerPath>,
) -> Result<[&'static str; 2]> {
    let bin = tree.join(BIN);
    for name in files::names_in(&bin)? {
        adapt(&bin.join(name))?;
    }
    for info in Metadata::dirs_in(site)? {
        let entry_points = files::if_present(fs::read(info.join("entry_points.txt")))?.unwrap_or_default();
        for (name, target) in scripts_in(&String::from_utf8_lossy(&entry_points)) {
            if let Some(script) = entry_script(target).filter(|_| name.parse::<CommandName>().is_ok()) {
                write_python(&bin.join(name), script.as_bytes())?;
            }
        }
    }
    let [settings, starter] = ["pyvenv.cfg", "lib/start.py"];
    let (private, starter_path) = (private.map(|python| format!("../{python}")), format!("../{starter}"));
    if cfg!(windows) {
        let program = private.map_or(Program::Runtime(Runtime::Python { series, pinned: None }), Program::Beside);
        let launcher = Launcher::new(program, [Argument::Text("-S".to_owned()), Argument::Beside(starter_path)]);
        files::write(&bin.join(PYTHON), launcher.line(), TreeEntry::mode(true))?;
        // This is `sys.executable`, which the tool may start.
        os::link_command(Path::new(PYTHON), &bin.join("python.exe"))?;
    } else {
        let options = format!("-S {}", beside(&starter_path));
        let cpu = cpu.map_or("", |cpu| if cpu == Arch::Aarch64 { "arm64" } else { "x86_64" });
        let finder = include_str!("python.sh").trim_start_matches("#!/bin/sh\n");
        let python = match private {
            Some(python) => start(&format!("{} {options}", beside(&python))),
            None => {
                finder.replace("@SERIES@", &series.to_string()).replace("@CPU@", cpu)
                    + &start_found("find_python", &options)
            }
        };
        write_script(&bin.join(PYTHON), &python)?;
    }
    files::write(&tree.join(settings), "include-system-site-packages = false\n", TreeEntry::mode(false))?;
    files::write(&tree.join(starter), include_str!("start.py"), TreeEntry::mode(false))?;
    Ok([settings, starter])
}

/// A wheel's own script says `#!python` where the interpreter's path is to go.
fn adapt(script: &Path) -> Result<()> {
    if !files::is_file(script)? {
        return Ok(());
    }
    let mut start = Vec::new();
    fs::File::open(script)?.take(8).read_to_end(&mut start)?;
    if start != b"#!python" {
        return Ok(os::set_mode(script, TreeEntry::mode(true))?);
    }
    write_python(script, fs::read(script)?.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default())
}

/// A shell script that has the `python` beside it run the same file. After a form feed, `#` opens a comment
/// for Python but not for the shell, so Python sees nothing before the docstring.
fn write_python(path: &Path, body: &[u8]) -> Result<()> {
    let line = start(&format!("{} \"$0\"", beside(PYTHON)));
    // A comment that names the encoding counts only on the first two lines.
    let separator = if body.starts_with(b"#") { ' ' } else { '\n' };
    let itself = Argument::Beside(path.file_name().unwrap_or_default().to_string_lossy().into_owned());
    let header = match cfg!(windows) {
        true => Launcher::new(Program::Beside(PYTHON.to_owned()), [itself]).line() + "\n",
        false => format!("#!/bin/sh\n\x0c#/ 2>/dev/null; {line}{separator}"),
    };
    Ok(files::write(path, [header.as_bytes(), body].concat(), TreeEntry::mode(true))?)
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
        "import sys\nfrom {module} import {imported}\n\nif __name__ == \"__main__\":\n    sys.exit({function}())\n"
    ))
}
