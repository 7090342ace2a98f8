//! Lays a tool's parts into its tree.

use std::path::Path;

use fs_err as fs;

use super::BuiltTree;
use crate::{
    acquire::{Acquirer, require_tree},
    archive::{self, Unpacked},
    model::{Code, Error, InnerPath, Reporter, Result, Source, Tree, TreeEntry},
    plan::{Alternative, Part, Plan},
    registry::pypi::file_name,
    sys::files,
};

pub(super) fn lay_in(plan: &Plan, built: &mut BuiltTree, acquirer: &Acquirer, reporter: Reporter) -> Result<()> {
    let (dir, tree) = (built.dir.with_extension("part"), built.tree());
    for Part { choice: Alternative { download, layout, tree: pinned }, into } in &plan.parts {
        let pending = acquirer.acquire(&[download], reporter, &mut |_, bytes| {
            files::remove(&dir)?;
            archive::unpack(bytes, &dir, layout, &plan.tool)
        })?;
        let is_one_file = pending.value.is_one_file();
        let Unpacked { tree: entries, commands } = pending.value.finish(layout, &plan.tool)?;
        pinned.map_or(Ok(()), |pinned| require_tree(plan, &download.source, pinned, &entries))?;
        let lone_name = (is_one_file && commands.is_empty()).then(|| name_of(&download.source)).flatten();
        let clash = |what: String| clash(&download.source, &what);

        for (from, entry) in entries {
            let to = into.join(lone_name.as_ref().unwrap_or(&from));
            let dir_of_it = if entry == TreeEntry::Dir { to.clone() } else { to.parent() };
            if let Some(taken) = make_dirs(&tree, &dir_of_it, &mut built.files)? {
                return Err(clash(format!("`{taken}`, as a file or a link")));
            }
            if entry != TreeEntry::Dir {
                if files::is_present(&tree.join(&to))? {
                    return Err(clash(format!("`{to}`")));
                }
                fs::rename(dir.join(from), tree.join(&to))?;
                built.files.insert(to, entry);
            }
        }
        for (command, path) in commands {
            if built.commands.insert(command.clone(), into.join(&path)).is_some() {
                return Err(clash(format!("the command `{command}`")));
            }
        }
        files::remove(&dir)?;
    }
    Ok(())
}

/// A part that is one file, and no command, keeps the name that it is published under.
fn name_of(source: &Source) -> Option<InnerPath> {
    let name = file_name(&source.to_string());
    let plain = [".gz", ".bz2", ".xz", ".zst"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    plain.parse().ok().filter(|path: &InnerPath| !path.is_top())
}

/// Returns the path that is in the way, if one is. No link is followed, so a part stays inside the tree.
fn make_dirs(tree: &Path, dir: &InnerPath, known: &mut Tree) -> Result<Option<InnerPath>> {
    if dir.is_top() || known.get(dir) == Some(&TreeEntry::Dir) {
        return Ok(None);
    }
    if let Some(taken) = make_dirs(tree, &dir.parent(), known)? {
        return Ok(Some(taken));
    }
    if files::is_present(&tree.join(dir))? {
        return Ok(Some(dir.clone()));
    }
    files::create_dir(&tree.join(dir))?;
    known.insert(dir.clone(), TreeEntry::Dir);
    Ok(None)
}

fn clash(source: &Source, what: &str) -> Error {
    Code::BadManifest
        .because(format!("the part {source} clashes with the rest of the tool, which already has {what}"))
        .hint("give the part another `into`, `root` or `bin`")
}
