//! The links and shell scripts through which a tree's commands start.
//!
//! A script sets no variable of its own, since the caller may have exported any name.

use std::{io, path::Path};

use super::{BIN, TREE};
use crate::{
    model::{Commands, Entry, InnerPath, Tree, Variables, shell_quoted},
    sys::{files, os},
};

/// Starts the script again by its real path. By then the link may lead to another version, which then runs whole.
const RESOLVE: &str = r#"[ -L "$0" ] && exec "$(command -p readlink -f -- "$0")" "$@""#;

/// Shows that the tree is in use, even after the program has rewritten its arguments.
const HOLD: &str = r#"{ true <&9; } 2>/dev/null || exec 9<"$0""#;

/// Behind a launcher, a command still starts through a link, and so sees its own name.
const LINKS: &str = "links";

/// One line of shell for a script in a tree's `bin`, which ends by running `command` with the arguments.
pub fn start(command: &str) -> String {
    format!(r#"{RESOLVE}; {HOLD}; exec {command} "$@""#)
}

/// The same, for the program that the shell function `finder` prints.
pub fn start_found(finder: &str, options: &str) -> String {
    format!(r#"{RESOLVE}; {HOLD}; set -- "$({finder})" {options} "$@"; [ "$1" ] && exec "$@"; exit 127"#)
}

/// The shell's word for a path that is relative to the script.
pub fn beside(path: &str) -> String {
    format!(r#""${{0%/*}}"/{}"#, shell_quoted(path))
}

pub fn write_script(path: &Path, body: &str) -> io::Result<()> {
    files::write(path, format!("#!/bin/sh\n{body}\n"), Entry::mode(true))
}

/// A directory of this name with a link for each command.
pub fn links(dir: &'static str, commands: &Commands) -> Tree {
    let dir = InnerPath::fixed(dir);
    let link = |(command, path)| (dir.join(&InnerPath::from(command)), Entry::Link(format!("../{TREE}/{path}")));
    commands.iter().map(link).chain([(dir.clone(), Entry::Dir)]).collect()
}

pub(super) fn write(dir: &Path, commands: &Commands, env: &Variables) -> io::Result<Tree> {
    files::remove(&dir.join(BIN))?;
    let mut written = links(if env.is_empty() { BIN } else { LINKS }, commands);
    for (path, entry) in &written {
        match entry {
            Entry::Link(target) => os::link(Path::new(target), &dir.join(path))?,
            _ => files::create_dir(&dir.join(path))?,
        }
    }
    if env.is_empty() {
        return Ok(written);
    }
    let bin = InnerPath::fixed(BIN);
    files::create_dir(&dir.join(&bin))?;
    let export =
        |(name, value): (_, &String)| format!("[ \"${{{name}+set}}\" ] || export {name}={}\n", shell_quoted(value));
    let exports: String = env.iter().map(export).collect();
    for command in commands.keys() {
        let text = format!("#!/bin/sh\n{RESOLVE}\n{exports}exec {} \"$@\"\n", beside(&format!("../{LINKS}/{command}")));
        let path = bin.join(&command.into());
        files::write(&dir.join(&path), &text, Entry::mode(true))?;
        let (size, blake3) = (text.len() as u64, blake3::hash(text.as_bytes()).into());
        written.insert(path, Entry::File { size, executable: true, blake3 });
    }
    written.insert(bin, Entry::Dir);
    Ok(written)
}
