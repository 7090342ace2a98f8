//! Writes the commands of a Python environment. None holds an absolute path, so the environment can be moved.

use std::{io::Read, path::Path};

use fs_err as fs;

use super::{
    PYTHON,
    metadata::{EntryPoint, dist_info_dirs, entry_points},
};
use crate::{
    build::{
        BIN,
        launchers::{beside, start, start_found, write_script},
        windows::{Argument, Launcher, Program},
    },
    model::{Arch, CommandName, PythonSeries, Result, Runtime, TreeEntry},
    sys::{files, os},
};

/// Makes Python treat the tree as a virtual environment.
pub const SETTINGS: &str = "pyvenv.cfg";
/// The script through which `bin/python` enters the environment.
pub const STARTER: &str = "lib/start.py";

/// The Python that `bin/python` starts.
pub enum Interpreter {
    /// `path` is relative to the tree's `bin`.
    Pinned { path: String },
    /// The first on PATH that has this series and, if one is given, this CPU.
    OnPath { series: PythonSeries, cpu: Option<Arch> },
}

pub fn write(tree: &Path, site_packages: &Path, interpreter: Interpreter) -> Result<()> {
    let bin = tree.join(BIN);
    for name in files::names_in(&bin)? {
        adapt_script_file(&bin, &name)?;
    }
    for dist_info in dist_info_dirs(site_packages)? {
        let declared = files::if_present(fs::read(dist_info.join("entry_points.txt")))?.unwrap_or_default();
        for EntryPoint { name, target } in entry_points(&String::from_utf8_lossy(&declared)) {
            if name.parse::<CommandName>().is_ok()
                && let Some(source) = entry_point_source(target)
            {
                write_python_script(&bin, name, source.as_bytes())?;
            }
        }
    }

    if cfg!(windows) {
        write_windows_python(&bin, interpreter)?;
    } else {
        write_script(&bin.join(PYTHON), &python_script(interpreter))?;
    }
    files::write(&tree.join(SETTINGS), "include-system-site-packages = false\n", TreeEntry::mode(false))?;
    files::write(&tree.join(STARTER), include_str!("start.py"), TreeEntry::mode(false))?;
    Ok(())
}

/// The shell script for `bin/python`.
fn python_script(interpreter: Interpreter) -> String {
    let options = format!("-S {}", beside(&format!("../{STARTER}")));
    match interpreter {
        Interpreter::Pinned { path } => start(&format!("{} {options}", beside(&path))),
        Interpreter::OnPath { series, cpu } => {
            let cpu = match cpu {
                Some(Arch::Aarch64) => "arm64",
                Some(Arch::X86_64) => "x86_64",
                None => "",
            };
            let functions = include_str!("python.sh")
                .trim_start_matches("#!/bin/sh\n")
                .replace("@SERIES@", &series.to_string())
                .replace("@CPU@", cpu);
            functions + &start_found("find_python", &options)
        }
    }
}

fn write_windows_python(bin: &Path, interpreter: Interpreter) -> Result<()> {
    let program = match interpreter {
        Interpreter::Pinned { path } => Program::Beside(path),
        Interpreter::OnPath { series, .. } => Program::Runtime(Runtime::Python { series, pinned: None }),
    };
    let arguments = [Argument::Text("-S".to_owned()), Argument::Beside(format!("../{STARTER}"))];
    Launcher::new(program, arguments).write(&bin.join(PYTHON))?;
    // This is `sys.executable`, which the tool may start.
    Ok(os::link_command(Path::new(PYTHON), &bin.join("python.exe"))?)
}

/// Makes a file that a wheel put in `bin` runnable. A Python script has `#!python` in place of an interpreter's path.
fn adapt_script_file(bin: &Path, name: &str) -> Result<()> {
    const PLACEHOLDER: &[u8] = b"#!python";

    let path = bin.join(name);
    if !files::is_file(&path)? {
        return Ok(());
    }
    let mut start = Vec::new();
    fs::File::open(&path)?.take(PLACEHOLDER.len() as u64).read_to_end(&mut start)?;
    if start != PLACEHOLDER {
        return Ok(os::set_mode(&path, TreeEntry::mode(true))?);
    }
    let content = fs::read(&path)?;
    let after_first_line = content.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default();
    write_python_script(bin, name, after_first_line)
}

/// Writes a file that is both a shell script and a Python script. The shell has `bin/python` run the same file.
fn write_python_script(bin: &Path, name: &str, source: &[u8]) -> Result<()> {
    let header = if cfg!(windows) {
        Launcher::new(Program::Beside(PYTHON.to_owned()), [Argument::Beside(name.to_owned())]).line() + "\n"
    } else {
        // After a form feed, `#` starts a comment for Python, so the source may still begin with a docstring. For the
        // shell it is part of a command that fails, which must not end the script even under `errexit`.
        let shell_line = format!("\x0c#/ 2>/dev/null || :; {}", start(&format!("{} \"$0\"", beside(PYTHON))));
        // A comment that names the encoding counts only on the first two lines.
        let separator = if source.starts_with(b"#") { ' ' } else { '\n' };
        format!("#!/bin/sh\n{shell_line}{separator}")
    };
    Ok(files::write(&bin.join(name), [header.as_bytes(), source].concat(), TreeEntry::mode(true))?)
}

/// The Python source that calls an entry point's `module:function`.
fn entry_point_source(target: &str) -> Option<String> {
    let without_extras = target.split('[').next()?;
    let (module, function) = without_extras.split_once(':')?;
    let (module, function) = (module.trim(), function.trim());
    let imported = function.split('.').next()?;
    Some(format!(
        "import sys\nfrom {module} import {imported}\n\nif __name__ == \"__main__\":\n    sys.exit({function}())\n"
    ))
}
