//! The links and shell scripts through which a tree's commands start.
//!
//! The scripts keep no state in shell variables. If the caller had exported the same name, the tool would see the
//! script's value.

use std::{io, path::Path};

use super::{
    BIN, TREE,
    windows::{Launcher, Program},
};
use crate::{
    model::{CommandName, Commands, InnerPath, Tree, TreeEntry, Variables, shell_quoted},
    sys::{files, os},
};

/// Starts the script again by its real path. If an upgrade switches the link meanwhile, the new version runs whole, and
/// the files of two versions are never mixed.
pub(super) const RESOLVE: &str = r#"[ -L "$0" ] && exec "$(command -p readlink -f -- "$0")" "$@""#;

/// Keeps the script open, which shows that the tree is in use even after the program has rewritten its arguments.
pub(super) const HOLD: &str = r#"{ true <&9; } 2>/dev/null || exec 9<"$0""#;

/// A tool with variables has scripts in `bin`, which start it through a link in here, so that it sees its own name.
pub(super) const LINKS: &str = "links";

/// The variables to which bash or dash gives a value if the caller has not. They are not exported then.
const SHELL_DEFAULTS: &[&str] = &["HOSTNAME", "HOSTTYPE", "MACHTYPE", "OSTYPE", "PATH", "SHELL", "TERM"];

/// One line of shell for a script in a tree's `bin`. It runs `command` with the script's arguments.
pub fn start(command: &str) -> String {
    format!(r#"{RESOLVE}; {HOLD}; exec {command} "$@""#)
}

/// Like `start`, for the program whose path the shell function `finder` prints.
pub fn start_found(finder: &str, options: &str) -> String {
    format!(r#"{RESOLVE}; {HOLD}; set -- "$({finder})" {options} "$@"; [ "$1" ] && exec "$@"; exit 127"#)
}

/// The shell word for a path that is relative to the script's directory.
pub fn beside(path: &str) -> String {
    format!(r#""${{0%/*}}"/{}"#, shell_quoted(path))
}

pub fn write_script(path: &Path, body: &str) -> io::Result<()> {
    files::write(path, format!("#!/bin/sh\n{body}\n"), TreeEntry::mode(true))
}

/// Describes the directory `dir` with a link for each command.
pub fn links(dir: &'static str, commands: &Commands) -> Tree {
    let dir = InnerPath::fixed(dir);
    let mut entries = Tree::from([(dir.clone(), TreeEntry::Dir)]);
    for (command, path) in commands {
        entries.insert(dir.join(&command.into()), TreeEntry::Link(format!("../{TREE}/{path}")));
    }
    entries
}

/// Describes everything that lies beside a tree with these commands and variables.
pub fn entries(commands: &Commands, env: &Variables) -> Tree {
    if env.is_empty() {
        return links(BIN, commands);
    }
    let mut entries = links(LINKS, commands);
    entries.insert(InnerPath::fixed(BIN), TreeEntry::Dir);
    for command in commands.keys() {
        let script = script_with_variables(command.as_str(), env);
        let blake3 = blake3::hash(script.as_bytes()).into();
        entries.insert(script_path(command), TreeEntry::File { size: script.len() as u64, executable: true, blake3 });
    }
    entries
}

/// Writes what `entries` describes into `dir`, and returns the description.
pub(super) fn write(dir: &Path, commands: &Commands, env: &Variables) -> io::Result<Tree> {
    files::remove(&dir.join(BIN))?;
    let entries = entries(commands, env);
    for (path, entry) in &entries {
        let on_disk = dir.join(path);
        match entry {
            TreeEntry::Dir => files::create_dir(&on_disk)?,
            TreeEntry::Link(target) => os::link(Path::new(target), &on_disk)?,
            TreeEntry::File { .. } => {
                files::write(&on_disk, script_with_variables(path.file_name(), env), TreeEntry::mode(true))?;
            }
        }
    }
    Ok(entries)
}

fn script_path(command: &CommandName) -> InnerPath {
    InnerPath::fixed(BIN).join(&command.into())
}

/// A receipt is compared with this text, so changing it makes existing installs count as altered.
fn script_with_variables(command: &str, env: &Variables) -> String {
    let link = format!("../{LINKS}/{command}");
    if cfg!(windows) {
        return Launcher { env: env.clone(), ..Launcher::new(Program::Beside(link), []) }.line();
    }

    let mut script = format!("#!/bin/sh\n{RESOLVE}\n");
    for (name, value) in env {
        let is_set_by_caller = if SHELL_DEFAULTS.contains(&name.as_str()) {
            format!("command -p printenv {name} >/dev/null")
        } else {
            format!("[ \"${{{name}+set}}\" ]")
        };
        script += &format!("{is_set_by_caller} || export {name}={}\n", shell_quoted(value));
    }
    script + &format!("exec {} \"$@\"\n", beside(&link))
}
