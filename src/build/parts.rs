//! Adds a tool's parts to its tree. A part is a further download, such as a helper program or a native binding.

use std::path::Path;

use super::BuiltTree;
use crate::{
    acquire::{Acquirer, require_tree},
    archive::{self, Unpacked},
    model::{Code, Error, InnerPath, Reporter, Result, Source, Tree, TreeEntry},
    plan::{Alternative, Part, Plan},
    registry::pypi::file_name,
    sys::{files, os},
};

pub(super) fn add(plan: &Plan, built: &mut BuiltTree, acquirer: &Acquirer, reporter: Reporter) -> Result<()> {
    if plan.parts.is_empty() {
        return Ok(());
    }
    let scratch = built.dir.with_extension("part");
    for part in &plan.parts {
        add_part(plan, part, &scratch, built, acquirer, reporter)?;
        files::remove(&scratch)?;
    }
    // Each archive's links stayed inside that archive, but one may lead out by way of another archive's links.
    archive::require_links_inside(&built.tree(), &built.files)
}

/// Unpacks the part into `scratch`, and then moves its files into the tree.
fn add_part(
    plan: &Plan,
    part: &Part,
    scratch: &Path,
    built: &mut BuiltTree,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<()> {
    let Alternative { download, layout, tree: pinned_tree } = &part.choice;
    let source = &download.source;
    let acquired = acquirer.acquire(&[download], reporter, &mut |_, bytes| {
        files::remove(scratch)?;
        archive::unpack(bytes, scratch, layout, &plan.tool)
    })?;
    let is_one_file = acquired.value.is_one_file();
    let Unpacked { tree: entries, commands } = acquired.value.finish(layout, &plan.tool)?;
    if let Some(pinned_tree) = pinned_tree {
        require_tree(plan, source, *pinned_tree, &entries)?;
    }

    // A single file that is not a command keeps the name under which it is published.
    let new_name = if is_one_file && commands.is_empty() { published_name(source) } else { None };
    let tree = built.tree();
    for (path, entry) in entries {
        let destination = part.into.join(new_name.as_ref().unwrap_or(&path));
        if entry == TreeEntry::Dir {
            create_dirs(&tree, &destination, &mut built.files, source)?;
            continue;
        }
        create_dirs(&tree, &destination.parent(), &mut built.files, source)?;
        if files::is_present(&tree.join(&destination))? {
            return Err(clash(source, &format!("`{destination}`")));
        }
        os::rename(&scratch.join(path), &tree.join(&destination))?;
        built.files.insert(destination, entry);
    }

    for (command, path) in commands {
        if built.commands.insert(command.clone(), part.into.join(&path)).is_some() {
            return Err(clash(source, &format!("the command `{command}`")));
        }
    }
    Ok(())
}

/// The file name in the source's address, without the extension of its compression.
fn published_name(source: &Source) -> Option<InnerPath> {
    let name = file_name(&source.to_string());
    let extensions = [".gz", ".bz2", ".xz", ".zst"];
    let name = extensions.iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(&name);
    name.parse().ok().filter(|path: &InnerPath| !path.is_top())
}

/// Creates `dir` and its parents in the tree, and adds them to `known`. No link is followed, so the part's files stay
/// inside the tree.
fn create_dirs(tree: &Path, dir: &InnerPath, known: &mut Tree, source: &Source) -> Result<()> {
    if dir.is_top() || known.get(dir) == Some(&TreeEntry::Dir) {
        return Ok(());
    }
    create_dirs(tree, &dir.parent(), known, source)?;
    if files::is_present(&tree.join(dir))? {
        return Err(clash(source, &format!("`{dir}`, as a file or a link")));
    }
    files::create_dir(&tree.join(dir))?;
    known.insert(dir.clone(), TreeEntry::Dir);
    Ok(())
}

fn clash(source: &Source, what: &str) -> Error {
    Code::BadManifest
        .because(format!("the part {source} clashes with the rest of the tool, which already has {what}"))
        .hint("give the part another `into`, `root` or `bin`")
}
