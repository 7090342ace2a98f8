//! Writes the commands of a Node tool. They start `bin/node`, which starts the pinned Node or finds one on PATH.

use std::{collections::BTreeSet, io, path::Path};

use nodejs_semver::Version;

use super::{platform::npm_cpu, read_package};
use crate::{
    build::{
        BIN,
        launchers::{beside, start, start_found, write_script},
        windows::{Argument, Launcher, Program},
    },
    lock::NodeRange,
    model::{Arch, CommandName, InnerPath, Result, Runtime, Tree, TreeEntry, shell_quoted},
    sys::{Header, files, os},
};

const NODE: &str = "node";

/// Writes `bin/NAME` for the commands of several packages. If two have the same command, the first keeps it.
pub struct CommandWriter<'a> {
    tree: &'a Path,
    has_pinned_node: bool,
    written: BTreeSet<CommandName>,
    links: Tree,
}

impl<'a> CommandWriter<'a> {
    pub fn new(tree: &'a Path, has_pinned_node: bool) -> Self {
        Self { tree, has_pinned_node, written: BTreeSet::new(), links: Tree::new() }
    }

    /// Writes the commands of the package at this path.
    pub fn write_for(&mut self, package: &InnerPath) -> Result<()> {
        for (name, script) in read_package(self.tree, package.as_str())?.unwrap_or_default().commands() {
            let script = package.join(&script);
            let Ok(command) = name.parse::<CommandName>() else {
                continue;
            };
            if !files::is_file(&self.tree.join(&script))? {
                continue;
            }
            os::set_mode(&self.tree.join(&script), TreeEntry::mode(true))?;
            if self.written.insert(command.clone()) {
                self.write_command(&command, &script)?;
            }
        }
        Ok(())
    }

    /// The links that were made.
    pub fn into_links(self) -> Tree {
        self.links
    }

    fn write_command(&mut self, command: &CommandName, script: &InnerPath) -> Result<()> {
        let header = Header::read(&self.tree.join(script))?;
        let path = self.tree.join(BIN).join(command.as_str());
        if cfg!(windows) {
            return Ok(windows_launcher(&header, script).write(&path)?);
        }

        // As under npm, the script starts through a link, and so sees the name that it was called by.
        let link = InnerPath::fixed("node_modules/.bin").join(&command.into());
        let target = format!("../../{script}");
        files::create_dirs(&self.tree.join(link.parent()))?;
        os::link(Path::new(&target), &self.tree.join(&link))?;

        let mut words = interpreter(&header, script, self.has_pinned_node);
        words.push(beside(&format!("../{link}")));
        write_script(&path, &start(&words.join(" ")))?;
        self.links.insert(link, TreeEntry::Link(target));
        Ok(())
    }
}

/// Windows does not obey a `#!` line. So whatever is not a native program is given to Node, with that line's flags.
fn windows_launcher(header: &Header, script: &InnerPath) -> Launcher {
    let script = format!("../{script}");
    let words = match header {
        Header::Native { .. } => return Launcher::new(Program::Beside(script), []),
        Header::Script { words } => &words[..],
        Header::Other => &[],
    };

    let mut arguments = Vec::new();
    for flag in words.iter().map(|word| word.trim_end()).skip_while(|word| !word.ends_with(NODE)).skip(1) {
        if !flag.is_empty() {
            arguments.push(Argument::Text(flag.to_owned()));
        }
    }
    arguments.push(Argument::Beside(script));
    Launcher::new(Program::Beside(NODE.to_owned()), arguments)
}

/// The shell words that come before the script's path. Where its `#!` line names Node, the tool's own Node takes that
/// place, and keeps the line's variables and flags.
fn interpreter(header: &Header, script: &InnerPath, has_pinned_node: bool) -> Vec<String> {
    let is_javascript = [".js", ".cjs", ".mjs"].iter().any(|extension| script.as_str().ends_with(extension));
    let mut words = match header {
        Header::Native { .. } => return Vec::new(),
        // npm repairs a first line that ends as on Windows.
        Header::Script { words } => words.iter().map(|word| word.trim_end_matches('\r')).collect(),
        Header::Other if is_javascript => vec![NODE],
        // Under npm, the caller's shell runs a file that names no interpreter.
        Header::Other => vec!["/bin/sh"],
    };
    words.retain(|word| !word.is_empty());

    let is_node = |word: &&str| matches!(word.rsplit('/').next(), Some("node" | "nodejs"));
    let Some(node_index) = words.iter().position(is_node) else {
        return other_interpreter(&words, has_pinned_node);
    };

    let mut command = Vec::new();
    for variable in words[..node_index].iter().filter(|word| word.contains('=')) {
        command.push(shell_quoted(variable));
    }
    if !command.is_empty() {
        command.insert(0, "/usr/bin/env".to_owned());
    }
    command.push(beside(NODE));
    command.extend(words[node_index + 1..].iter().map(|flag| shell_quoted(flag)));
    command
}

/// The shell words for a `#!` line that does not name Node.
fn other_interpreter(words: &[&str], has_pinned_node: bool) -> Vec<String> {
    let mut command = Vec::new();
    if has_pinned_node {
        // The script may start `node` itself, and the machine may have no other.
        command.push(r#"/usr/bin/env PATH="$PATH:${0%/*}""#.to_owned());
    }
    if let Some((program, arguments)) = words.split_first() {
        command.push(shell_quoted(program));
        // The kernel gives an interpreter the rest of the line as one argument.
        if !arguments.is_empty() {
            command.push(shell_quoted(&arguments.join(" ")));
        }
    }
    command
}

/// Writes a `bin/node` that starts the program at `path`, which is relative to `bin`.
pub fn write_pinned_node(tree: &Path, path: String) -> io::Result<()> {
    let node = tree.join(BIN).join(NODE);
    if cfg!(windows) {
        Launcher::new(Program::Beside(path), []).write(&node)
    } else {
        write_script(&node, &start(&beside(&path)))
    }
}

/// Writes a `bin/node` that starts the first Node on PATH that is in `range` and has this CPU.
pub fn write_node_finder(tree: &Path, range: &NodeRange, cpu: Option<Arch>) -> io::Result<()> {
    let node = tree.join(BIN).join(NODE);
    if cfg!(windows) {
        let runtime = Runtime::Node { range: range.to_string(), pinned: None };
        return Launcher::new(Program::Runtime(runtime), []).write(&node);
    }

    let has_cpu = match cpu {
        Some(cpu) => {
            let name = npm_cpu(cpu);
            format!(r#"[ "$(NODE_OPTIONS= "$dir/node" -p process.arch </dev/null 2>/dev/null)" = {name} ]"#)
        }
        None => "true".to_owned(),
    };
    let functions = include_str!("node.sh")
        .trim_start_matches("#!/bin/sh\n")
        .replace("HAS_CPU", &has_cpu)
        .replace("IN_RANGE", &range_condition(range))
        .replace("@RANGE@", &range.to_string());
    write_script(&node, &(functions + &start_found("find_node", "")))
}

/// The range as shell arithmetic on `_number`, which `node.sh` computes from a version.
fn range_condition(range: &NodeRange) -> String {
    // In its normal form, a range is a list of alternatives, each with up to two simple bounds.
    let mut alternatives = Vec::new();
    for alternative in range.range.to_string().split("||") {
        let bounds: Vec<_> = alternative.split_whitespace().map(bound_condition).collect();
        alternatives.push(bounds.join(" && "));
    }
    alternatives.join(" || ")
}

/// Turns `>=18.1.0` into `_number >= 18001000`.
fn bound_condition(bound: &str) -> String {
    let (operator, version) = bound.split_at(bound.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    let Ok(version) = version.parse::<Version>() else {
        // `*` allows every version.
        return "1".to_owned();
    };
    let number = version
        .major()
        .saturating_mul(1_000_000)
        .saturating_add(version.minor().saturating_mul(1000))
        .saturating_add(version.patch());
    let operator = if operator.is_empty() { "==" } else { operator };
    format!("_number {operator} {number}")
}
