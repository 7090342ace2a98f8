//! The links and shell scripts through which a tree's commands start.
//!
//! A script sets no variable of its own, since the caller may have exported any name.

use std::{collections::BTreeMap, io, path::Path};

use super::{
    BIN, TREE,
    windows::{Launcher, Program},
};
use crate::{
    model::{CommandName, Commands, InnerPath, Tree, TreeEntry, Variables, shell_quoted},
    sys::{files, os},
};

/// Starts the script again by its real path. By then the link may lead to another version, which then runs whole.
pub(super) const RESOLVE: &str = r#"[ -L "$0" ] && exec "$(command -p readlink -f -- "$0")" "$@""#;

/// Shows that the tree is in use, even after the program has rewritten its arguments.
pub(super) const HOLD: &str = r#"{ true <&9; } 2>/dev/null || exec 9<"$0""#;

/// Behind a launcher, a command still starts through a link, and so sees its own name.
pub(super) const LINKS: &str = "links";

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
    files::write(path, format!("#!/bin/sh\n{body}\n"), TreeEntry::mode(true))
}

/// A directory of this name with a link for each command.
pub fn links(dir: &'static str, commands: &Commands) -> Tree {
    let dir = InnerPath::fixed(dir);
    let link = |(command, path)| (dir.join(&InnerPath::from(command)), TreeEntry::Link(format!("../{TREE}/{path}")));
    commands.iter().map(link).chain([(dir.clone(), TreeEntry::Dir)]).collect()
}

/// All that lies beside a tree with these commands and variables.
pub fn entries(commands: &Commands, env: &Variables) -> Tree {
    if env.is_empty() {
        return links(BIN, commands);
    }
    let scripts = scripts(commands, env).into_iter().map(|(path, text)| {
        (
            path,
            TreeEntry::File { size: text.len() as u64, executable: true, blake3: blake3::hash(text.as_bytes()).into() },
        )
    });
    links(LINKS, commands).into_iter().chain(scripts).chain([(InnerPath::fixed(BIN), TreeEntry::Dir)]).collect()
}

pub(super) fn write(dir: &Path, commands: &Commands, env: &Variables) -> io::Result<Tree> {
    files::remove(&dir.join(BIN))?;
    let (written, scripts) = (entries(commands, env), scripts(commands, env));
    for (path, entry) in &written {
        match entry {
            TreeEntry::Dir => files::create_dir(&dir.join(path))?,
            TreeEntry::Link(target) => os::link(Path::new(target), &dir.join(path))?,
            TreeEntry::File { .. } => files::write(&dir.join(path), &scripts[path], TreeEntry::mode(true))?,
        }
    }
    Ok(written)
}

fn scripts(commands: &Commands, env: &Variables) -> BTreeMap<InnerPath, String> {
    let export =
        |(name, value): (_, &String)| format!("[ \"${{{name}+set}}\" ] || export {name}={}\n", shell_quoted(value));
    let exports: String = env.iter().map(export).collect();
    let script = |command: &CommandName| {
        let link = format!("../{LINKS}/{command}");
        let text = match cfg!(windows) {
            true => Launcher { env: env.clone(), ..Launcher::new(Program::Beside(link), []) }.line(),
            false => format!("#!/bin/sh\n{RESOLVE}\n{exports}exec {} \"$@\"\n", beside(&link)),
        };
        (InnerPath::fixed(BIN).join(&command.into()), text)
    };
    commands.keys().map(script).collect()
}
