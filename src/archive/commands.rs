//! Finds a tool's commands in its tree.

use std::path::Path;

use crate::{
    model::{Code, Commands, InnerPath, Result, ToolName, Tree, TreeEntry, comma_list},
    sys::os,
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
        _ => format!("several files in the archive are named `{tool}`: {}", comma_list(found)),
    };
    Err(Code::NotInArchive.because(problem).hint(format!("choose one with bin = {{ {tool} = \"PATH\" }}")))
}

/// Where `path` leads by way of the tree's links, which on Windows the system does not follow.
pub fn resolve(tree: &Tree, path: &InnerPath) -> Option<InnerPath> {
    let (mut real, mut rest) = (InnerPath::default(), Vec::from_iter(path.as_str().rsplit('/')));
    let mut links = 0;
    while let Some(name) = rest.pop() {
        real = if name == ".." { real.parent() } else { real.join(&name.parse().ok()?) };
        if let Some(TreeEntry::Link(target)) = tree.get(&real) {
            rest.extend(target.rsplit('/'));
            (real, links) = (real.parent(), Some(links + 1).filter(|links| *links < 40)?);
        }
    }
    Some(real)
}

pub fn make_executable(commands: &Commands, dir: &Path, tree: &mut Tree) -> Result<()> {
    for (command, path) in commands {
        // A command may be a link, and then the file behind it needs the mode.
        match resolve(tree, path).and_then(|real| Some((dir.join(&real), tree.get_mut(&real)?))) {
            Some((real, TreeEntry::File { executable, .. })) => {
                *executable = true;
                os::set_mode(&real, TreeEntry::mode(true))?;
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
    tree.iter().filter(|(_, entry)| matches!(entry, TreeEntry::File { .. })).map(|(path, _)| path)
}

/// The executables, or every file if the archive marks none.
fn candidates(tree: &Tree) -> String {
    let is_executable = |path: &&InnerPath| matches!(tree[*path], TreeEntry::File { executable: true, .. });
    if regular_files(tree).any(|path| is_executable(&path)) {
        comma_list(regular_files(tree).filter(is_executable))
    } else {
        comma_list(regular_files(tree))
    }
}
