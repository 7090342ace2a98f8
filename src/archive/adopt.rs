//! Takes stock of a tree that was put together from several archives.

use std::path::Path;

use fs_err as fs;

use super::{Unpacked, commands, unsafe_archive};
use crate::{
    model::{Commands, InnerPath, Result, Tree, TreeEntry},
    sys::{self, os},
};

/// Records everything in `dir`, and gives it the modes that an unpacked archive would have.
/// Files in `known` are not read again, and only its links may be there.
pub fn adopt(dir: &Path, commands: Commands, known: &Tree) -> Result<Unpacked> {
    let mut tree = Tree::new();
    let mut found = Vec::new();
    let mut pending = vec![InnerPath::default()];
    while let Some(parent) = pending.pop() {
        os::set_mode(&dir.join(&parent), 0o755)?;
        for entry in fs::read_dir(dir.join(&parent))? {
            let entry = entry?;
            let path: InnerPath =
                format!("./{parent}/{}", entry.file_name().display()).parse().map_err(unsafe_archive)?;
            match entry.file_type()? {
                kind if kind.is_file() => found.push(path),
                kind if kind.is_dir() => {
                    tree.insert(path.clone(), TreeEntry::Dir);
                    pending.push(path);
                }
                _ if matches!(known.get(&path), Some(TreeEntry::Link(_))) => found.push(path),
                _ => return Err(unsafe_archive(format!("{:?} is neither a file nor a directory", path.as_str()))),
            }
        }
    }
    let entries =
        sys::map_on_cores(&found, |path| known.get(path).cloned().map_or_else(|| adopt_file(&dir.join(path)), Ok));
    for (path, entry) in found.into_iter().zip(entries) {
        tree.insert(path, entry?);
    }
    commands::make_executable(&commands, dir, &mut tree)?;
    Ok(Unpacked { tree, commands })
}

fn adopt_file(path: &Path) -> Result<TreeEntry> {
    let found = fs::metadata(path)?;
    let mode = os::mode(&found).unwrap_or(TreeEntry::mode(false));
    let executable = mode & 0o111 != 0;
    if mode != TreeEntry::mode(executable) {
        os::set_mode(path, TreeEntry::mode(executable))?;
    }
    Ok(TreeEntry::File { size: found.len(), executable, blake3: sys::hash_file(path)? })
}
