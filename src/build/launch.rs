//! Works out the program that a command's launcher scripts would start, so that `run` can start it directly. A shell
//! in between would cost time, lose the program's name, and drop variables whose names it cannot spell.

use std::{
    ffi::{OsStr, OsString},
    io::Read,
    path::{Path, PathBuf},
    process::Command,
};

use fs_err as fs;

use super::{
    BIN, TREE,
    launchers::{HOLD, LINKS, RESOLVE},
    wheels::PYTHON,
    windows,
};
use crate::{
    model::{CommandName, Env, InnerPath, Result},
    sys::files,
};

/// Every launcher's command line is within this many bytes of its start.
const MAX_SCRIPT_BYTES: u64 = 8192;

// Control characters stand for the shell's expansions while a line is split into words.
const SCRIPT_DIR: char = '\u{1}';
const SCRIPT: char = '\u{2}';
const PATH: char = '\u{3}';
const FOUND_RUNTIME: char = '\u{4}';

/// One command of a finished tree.
pub struct Launch<'a> {
    /// The directory that holds `tree` and `bin`.
    pub dir: &'a Path,
    pub command: &'a CommandName,
    /// The command's path in the tree.
    pub path: &'a InnerPath,
    /// Whether the tool has an `env`. Its `bin` then holds scripts that set those variables.
    pub has_variables: bool,
    /// Whether this is a Python or Node tool, whose commands in the tree are hatpin's own scripts.
    pub has_runtime: bool,
    /// The runtime on PATH, if the tool needs one.
    pub runtime: Option<&'a Path>,
}

impl Launch<'_> {
    /// The program with its leading arguments. The caller sets the tool's variables.
    pub fn command(&self, env: &Env) -> Result<Command> {
        if cfg!(windows) {
            return windows::command(&self.dir.join(BIN).join(self.command.as_str()), env);
        }

        // Started through this link, a script sees the name of the command.
        let link = self.dir.join(if self.has_variables { LINKS } else { BIN }).join(self.command.as_str());
        let mut program = link;
        let mut arguments = Vec::new();
        if self.has_runtime {
            let mut script = self.dir.join(TREE).join(self.path);
            while let Some(mut words) = self.words_of_script(&script, env)? {
                program = PathBuf::from(words.remove(0));
                arguments.splice(..0, words);
                script.clone_from(&program);
            }
        }
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(command)
    }

    /// The command line that `script` ends in, or `None` if it is not one of hatpin's launchers.
    fn words_of_script(&self, script: &Path, env: &Env) -> Result<Option<Vec<OsString>>> {
        let mut start = Vec::new();
        if let Some(file) = files::if_present(fs::File::open(script))?
            && script.starts_with(self.dir)
        {
            file.take(MAX_SCRIPT_BYTES).read_to_end(&mut start)?;
        }
        if !start.starts_with(b"#!/bin/sh\n") {
            return Ok(None);
        }
        let Some(words) = split_command_line(&String::from_utf8_lossy(&start)) else {
            return Ok(None);
        };

        let mut expanded_words = Vec::new();
        for word in words {
            let mut expanded = OsString::new();
            for character in word.chars() {
                match (character, self.runtime) {
                    (SCRIPT_DIR, _) => expanded.push(script.parent().unwrap_or(script)),
                    (SCRIPT, _) => expanded.push(script),
                    (PATH, _) => expanded.push(env.var_os("PATH").unwrap_or(OsStr::new(""))),
                    (FOUND_RUNTIME, Some(runtime)) => expanded.push(runtime),
                    (FOUND_RUNTIME, None) => return Ok(None),
                    _ => expanded.push(character.to_string()),
                }
            }
            expanded_words.push(expanded);
        }
        Ok(Some(expanded_words))
    }
}

/// The program that `tree/bin/python` starts, in the directory of a tool that has a pinned Python.
pub(super) fn pinned_python(dir: &Path, env: &Env) -> Result<PathBuf> {
    let script = dir.join(TREE).join(BIN).join(PYTHON);
    if cfg!(windows) {
        return Ok(windows::command(&script, env)?.get_program().into());
    }
    let words = split_command_line(&fs::read_to_string(&script)?).unwrap_or_default();
    match words.first().and_then(|program| program.strip_prefix(&format!("{SCRIPT_DIR}/"))) {
        Some(relative) => Ok(script.with_file_name(relative)),
        None => Ok(script),
    }
}

/// Finds the line that `launchers::start` or `launchers::start_found` wrote, and splits its command into words.
fn split_command_line(script: &str) -> Option<Vec<String>> {
    let (_, rest) = script.split_once(&format!("{RESOLVE}; {HOLD}; "))?;
    let (line, _) = rest.lines().next()?.split_once(r#" "$@""#)?;
    let line = match line.strip_prefix("exec ") {
        Some(command) => command.to_owned(),
        None => {
            let (_finder, options) = line.strip_prefix(r#"set -- "$("#)?.split_once(r#")""#)?;
            format!("{FOUND_RUNTIME} {options}")
        }
    };
    let line = line
        .replace(r#""$PATH:${0%/*}""#, &format!("{PATH}:{SCRIPT_DIR}"))
        .replace(r#""${0%/*}""#, &SCRIPT_DIR.to_string())
        .replace(r#""$0""#, &SCRIPT.to_string());
    shlex::split(&line).filter(|words| !words.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::launchers::{beside, start, start_found};

    #[test]
    fn each_form_of_launcher_is_split_into_its_words() {
        let split = |line: String| split_command_line(&format!("#!/bin/sh\n{line}\n")).unwrap();
        assert_eq!(split(start(&format!("{} \"$0\"", beside("python")))), ["\u{1}/python", "\u{2}"]);
        assert_eq!(split(start(&format!("{} '--x y'", beside("it's")))), ["\u{1}/it's", "--x y"]);
        assert_eq!(split(start_found("find_python", &beside("start.py"))), ["\u{4}", "\u{1}/start.py"]);
        assert_eq!(split_command_line("#!/bin/sh\nexec other \"$@\"\n"), None);
    }
}
