//! Finds a tool's commands in its tree.

use std::path::Path;

use fs_err as fs;

use crate::{
    model::{Code, Commands, Entry, InnerPath, Result, ToolName, Tree, listed},
    sys::{files, os},
};

/// The default command: the one regular file named as the tool.
pub fn named_as(tool: &ToolName, tree: &Tree) -> Result<Commands> {
    let named = |name: &str| regular_files(tree).filter(|path| path.file_name() == name).collect::<Vec<_>>();
    let mut found = named(tool.as_str());
    if found.is_empty() {
        found = named(&format!("{tool}.exe"));
    }
    let problem = match found[..] {
        [path] => return Ok(Commands::from([(tool.into(), path.clone())])),
        [] => format!("no file in the archive is named `{tool}`; candidates: {}", candidates(tree)),
        _ => format!("several files in the archive are named `{tool}`: {}", listed(found)),
    };
    Err(Code::NotInArchive.because(problem).hint(format!("choose one with bin = {{ {tool} = \"PATH\" }}")))
}

pub fn make_executable(commands: &Commands, dir: &Path, tree: &mut Tree) -> Result<()> {
    let dir = fs::canonicalize(dir)?;
    for (command, path) in commands {
        // A command may be a link, and then the file behind it needs the mode.
        let real = files::if_present(fs::canonicalize(dir.join(path)))?;
        let inner = real.as_ref().and_then(|real| real.strip_prefix(&dir).ok()?.to_str()?.parse::<InnerPath>().ok());
        match (real, inner.and_then(|inner| tree.get_mut(&inner))) {
            (Some(real), Some(Entry::File { executable, .. })) => {
                *executable = true;
                os::set_mode(&real, Entry::mode(true))?;
            }
            _ => {
                return Err(Code::NotInArchive
                    .because(format!(
                        "the archive has no file `{path}` for `{command}`; candidates: {}",
                        candidates(tree)
                    ))
                    .hint("correct `bin`, whose paths start at `root`"));
            }
        }
    }
    Ok(())
}

fn regular_files(tree: &Tree) -> impl Iterator<Item = &InnerPath> {
    tree.iter().filter(|(_, entry)| matches!(entry, Entry::File { .. })).map(|(path, _)| path)
}

/// The executables, or every file if the archive marks none.
fn candidates(tree: &Tree) -> String {
    let is_executable = |path: &&InnerPath| matches!(tree[*path], Entry::File { executable: true, .. });
    if regular_files(tree).any(|path| is_executable(&path)) {
        listed(regular_files(tree).filter(is_executable))
    } else {
        listed(regular_files(tree))
    }
}
