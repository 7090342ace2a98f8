//! The commands of a Node tool. They start `bin/node`, which is the pinned Node or a script that finds one.

use std::{
    io,
    path::{Path, PathBuf},
};

use nodejs_semver::Version;

use super::read;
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

/// Writes `bin/NAME` for each command of the package at `main`, unless it is among `links` already.
pub fn write_commands(tree: &Path, main: &InnerPath, has_own_node: bool, links: &mut Tree) -> Result<()> {
    let dir = InnerPath::fixed("node_modules/.bin");
    for (name, script) in read(tree, main.as_str())?.unwrap_or_default().commands() {
        let script = main.join(&script);
        let (Ok(name), true) = (name.parse::<CommandName>(), files::is_file(&tree.join(&script))?) else {
            continue;
        };
        os::set_mode(&tree.join(&script), TreeEntry::mode(true))?;
        if cfg!(windows) {
            let launcher = launcher(&Header::read(&tree.join(&script))?, &script);
            files::write(&tree.join(BIN).join(name.as_str()), launcher.line(), TreeEntry::mode(true))?;
            continue;
        }
        // As under npm, it starts through a link and so sees the name that it was called by.
        let (link, target) = (dir.join(&(&name).into()), format!("../../{script}"));
        if links.contains_key(&link) {
            continue;
        }
        files::create_dirs(&tree.join(&dir))?;
        os::link(Path::new(&target), &tree.join(&link))?;
        let runner = runner(&Header::read(&tree.join(&script))?, &script, has_own_node);
        write_script(&tree.join(BIN).join(name.as_str()), &start(&(runner + &beside(&format!("../{link}")))))?;
        links.insert(link, TreeEntry::Link(target));
    }
    Ok(())
}

/// Windows reads no first line, so whatever is not a program is given to Node, with that line's flags.
fn launcher(header: &Header, script: &InnerPath) -> Launcher {
    let words = match header {
        Header::Native { .. } => return Launcher::new(Program::Beside(format!("../{script}")), []),
        Header::Script { words } => &words[..],
        Header::Other => &[],
    };
    let flags = words.iter().map(|word| word.trim_end()).skip_while(|word| !word.ends_with("node")).skip(1);
    let flags = flags.filter(|flag| !flag.is_empty()).map(|flag| Argument::Text(flag.to_owned()));
    Launcher::new(Program::Beside("node".to_owned()), flags.chain([Argument::Beside(format!("../{script}"))]))
}

/// Writes `bin/node`, or moves the pinned Node there.
pub fn write_node(tree: &Path, private: Option<PathBuf>, wanted: &NodeRange, cpu: Option<Arch>) -> io::Result<()> {
    let (node, mode) = (tree.join(BIN).join("node"), TreeEntry::mode(true));
    let program = match private {
        Some(private) if cfg!(windows) => {
            fs_err::rename(private, node.with_extension("exe")).map(|()| Program::Beside("node.exe".into()))?
        }
        Some(private) => return fs_err::rename(private, node),
        None if cfg!(windows) => Program::Runtime(Runtime::Node { range: wanted.to_string(), pinned: None }),
        None => return write_script(&node, &finder(wanted, cpu)),
    };
    files::write(&node, Launcher::new(program, []).line(), mode)
}

/// The tool's Node with the variables and flags of the script's first line, unless that names another program.
fn runner(header: &Header, script: &InnerPath, has_own_node: bool) -> String {
    let words: Vec<_> = match header {
        Header::Native { .. } => return String::new(),
        // npm mends a first line that ends as on Windows.
        Header::Script { words } => words.iter().map(|word| word.trim_end_matches('\r')).collect(),
        Header::Other if [".js", ".cjs", ".mjs"].iter().any(|end| script.as_str().ends_with(end)) => vec!["node"],
        // Under npm, the caller's shell runs a file that names no interpreter.
        Header::Other => vec!["/bin/sh"],
    };
    let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
    let Some(at) = words.iter().position(|word| matches!(word.rsplit('/').next(), Some("node" | "nodejs"))) else {
        // It may well start `node`, and the machine may have none.
        let path = if has_own_node { r#"/usr/bin/env PATH="$PATH:${0%/*}" "# } else { "" };
        // The kernel gives an interpreter the rest of the line as one argument.
        let line = words.split_first().map(|(first, rest)| [(*first).to_owned(), rest.join(" ")]).unwrap_or_default();
        return line
            .iter()
            .filter(|part| !part.is_empty())
            .fold(path.to_owned(), |all, part| all + &shell_quoted(part) + " ");
    };
    let quoted = |word: &&str| shell_quoted(word) + " ";
    let variables: String = words[..at].iter().filter(|word| word.contains('=')).map(quoted).collect();
    let flags: String = words[at + 1..].iter().map(quoted).collect();
    format!("{}{variables}{} {flags}", if variables.is_empty() { "" } else { "/usr/bin/env " }, beside("node"))
}

/// A script that stands in for `node`, and starts the first on PATH that fits.
fn finder(wanted: &NodeRange, cpu: Option<Arch>) -> String {
    // Written out, a range is alternatives that each have up to two plain bounds.
    let bound = |bound: &str| {
        let (relation, version) = bound.split_at(bound.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let Ok(version) = version.parse::<Version>() else {
            return "1".to_owned();
        };
        let number = version.major().saturating_mul(1_000_000) + version.minor() * 1000 + version.patch();
        format!("_number {} {number}", if relation.is_empty() { "==" } else { relation })
    };
    let plain = wanted.range.to_string();
    let alternatives =
        plain.split("||").map(|bounds| bounds.split_whitespace().map(bound).collect::<Vec<_>>().join(" && "));
    let condition = alternatives.collect::<Vec<_>>().join(" || ");
    let finder = include_str!("node.sh").trim_start_matches("#!/bin/sh\n");
    let has_cpu = cpu.map_or_else(
        || "true".to_owned(),
        |cpu| {
            let name = if cpu == Arch::Aarch64 { "arm64" } else { "x64" };
            format!(r#"[ "$(NODE_OPTIONS= "$dir/node" -p process.arch </dev/null 2>/dev/null)" = {name} ]"#)
        },
    );
    finder.replace("HAS_CPU", &has_cpu).replace("IN_RANGE", &condition).replace("@RANGE@", &wanted.to_string())
        + &start_found("find_node", "")
}
