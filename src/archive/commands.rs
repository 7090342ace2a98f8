//! Finds a tool's commands in its tree.

use std::path::Path;

use super::links::resolve;
use crate::{
    model::{Code, Commands, InnerPath, Result, ToolName, Tree, TreeEntry, comma_list},
    sys::os,
};

/// The command of a tool that has no `bin`: the one regular file with the name of the tool.
pub fn find_default(tool: &ToolName, tree: &Tree) -> Result<Commands> {
    let files_named = |name: &str| regular_files(tree).filter(|path| path.file_name() == name).collect::<Vec<_>>();
    let mut found = files_named(tool.as_str());
    if found.is_empty() {
        found = files_named(&format!("{tool}.exe"));
    }

    let problem = match found[..] {
        [path] => return Ok(Commands::from([(tool.into(), path.clone())])),
        [] => format!("no file in the archive is named `{tool}`; candidates: {}", candidates(tree)),
        _ => format!("several files in the archive are named `{tool}`: {}", comma_list(found)),
    };
    Err(Code::NotInArchive.because(problem).hint(format!("choose one with bin = {{ {tool} = \"PATH\" }}")))
}

/// Makes the file of each command executable, both on disk in `dir` and in `tree`.
pub fn make_executable(commands: &Commands, dir: &Path, tree: &mut Tree) -> Result<()> {
    for (command, path) in commands {
        // A command may be a link, and then it is the file behind it that needs the mode.
        if let Some(file) = resolve(tree, path)
            && let Some(TreeEntry::File { executable, .. }) = tree.get_mut(&file)
        {
            *executable = true;
            os::set_mode(&dir.join(file), TreeEntry::mode(true))?;
        } else {
            return Err(Code::NotInArchive
                .because(format!("the archive has no file `{path}` for `{command}`; candidates: {}", candidates(tree)))
                .hint("correct `bin`, whose paths start at `root`"));
        }
    }
    Ok(())
}

fn regular_files(tree: &Tree) -> impl Iterator<Item = &InnerPath> {
    tree.iter().filter(|(_, entry)| matches!(entry, TreeEntry::File { .. })).map(|(path, _)| path)
}

/// Lists the executable files for a message, or every file if the archive marks none as executable.
fn candidates(tree: &Tree) -> String {
    let is_executable = |path: &&InnerPath| matches!(tree[*path], TreeEntry::File { executable: true, .. });
    let executables: Vec<_> = regular_files(tree).filter(is_executable).collect();
    if executables.is_empty() { comma_list(regular_files(tree)) } else { comma_list(executables) }
}
