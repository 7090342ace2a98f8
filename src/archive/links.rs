//! The symbolic links of a tree: where they lead, and that none leads out of it.

use std::{io, path::Path};

use cap_std::{ambient_authority, fs::Dir};

use super::errors::unsafe_archive;
use crate::{
    model::{Error, InnerPath, Result, Tree, TreeEntry},
    sys::{files, os},
};

/// As many as Linux follows in one path.
const MAX_LINKS_FOLLOWED: usize = 40;

/// Each link in `tree`, with its target.
pub fn links_in(tree: &Tree) -> impl Iterator<Item = (&InnerPath, &str)> {
    tree.iter().filter_map(|(path, entry)| match entry {
        TreeEntry::Link(target) => Some((path, target.as_str())),
        _ => None,
    })
}

/// Follows the links in `path`, or returns `None` if they form a cycle. It looks only at `tree`, because on Windows
/// the links on disk are plain files.
pub fn resolve(tree: &Tree, path: &InnerPath) -> Option<InnerPath> {
    let mut resolved = InnerPath::default();
    // A stack, with the next component on top.
    let mut remaining: Vec<_> = path.as_str().rsplit('/').collect();
    let mut links_followed = 0;

    while let Some(name) = remaining.pop() {
        resolved = if name == ".." { resolved.parent() } else { resolved.join(&name.parse().ok()?) };
        if let Some(TreeEntry::Link(target)) = tree.get(&resolved) {
            links_followed += 1;
            if links_followed >= MAX_LINKS_FOLLOWED {
                return None;
            }
            remaining.extend(target.rsplit('/'));
            resolved = resolved.parent();
        }
    }
    Some(resolved)
}

/// Fails if a link of `tree`, which is on disk at `dir`, leads out of it. A link whose target looks harmless can still
/// do that by way of other links, so the filesystem is asked.
pub fn require_links_inside(dir: &Path, tree: &Tree) -> Result<()> {
    let confined = Dir::open_ambient_dir(dir, ambient_authority())?;
    for (path, target) in links_in(tree) {
        match files::if_present(confined.metadata(path)) {
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(leaves_tree(path, target)),
            // A cycle leads nowhere, like a dangling link.
            Err(error) if os::is_link_loop(&error) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

pub fn leaves_tree(path: &InnerPath, target: &str) -> Error {
    unsafe_archive(format!("the link {:?} leads out of the tree, to {target:?}", path.as_str()))
}
