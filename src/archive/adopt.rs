//! Describes a tree that was put together on disk from several archives.

use std::path::Path;

use fs_err as fs;

use super::{commands, errors::unsafe_archive, unpack::Unpacked};
use crate::{
    model::{Commands, InnerPath, Result, Tree, TreeEntry},
    sys::{self, os},
};

/// Records everything in `dir`, and gives it the modes that an unpacked archive would have.
///
/// The files that `known` lists are not hashed again. A link is accepted only if `known` lists it.
pub fn adopt(dir: &Path, commands: Commands, known: &Tree) -> Result<Unpacked> {
    let mut tree = Tree::new();
    let mut unknown_files = Vec::new();
    let mut dirs_to_visit = vec![InnerPath::default()];

    while let Some(parent) = dirs_to_visit.pop() {
        os::set_mode(&dir.join(&parent), 0o755)?;
        for found in fs::read_dir(dir.join(&parent))? {
            let found = found?;
            let name = found.file_name().into_string();
            let name = name.map_err(|name| unsafe_archive(format!("the name {name:?} is not UTF-8")))?;
            let path: InnerPath = format!("./{parent}/{name}").parse().map_err(unsafe_archive)?;

            let file_type = found.file_type()?;
            match known.get(&path) {
                _ if file_type.is_dir() => {
                    tree.insert(path.clone(), TreeEntry::Dir);
                    dirs_to_visit.push(path);
                }
                Some(entry) if file_type.is_file() || matches!(entry, TreeEntry::Link(_)) => {
                    tree.insert(path, entry.clone());
                }
                None if file_type.is_file() => unknown_files.push(path),
                _ => return Err(unsafe_archive(format!("{:?} is neither a file nor a directory", path.as_str()))),
            }
        }
    }

    let entries = sys::map_on_cores(&unknown_files, |path| adopt_file(&dir.join(path)));
    for (path, entry) in unknown_files.into_iter().zip(entries) {
        tree.insert(path, entry?);
    }
    commands::make_executable(&commands, dir, &mut tree)?;
    Ok(Unpacked { tree, commands })
}

fn adopt_file(path: &Path) -> Result<TreeEntry> {
    let metadata = fs::metadata(path)?;
    let mode = os::mode(&metadata).unwrap_or(TreeEntry::mode(false));
    let executable = mode & 0o111 != 0;
    if mode != TreeEntry::mode(executable) {
        os::set_mode(path, TreeEntry::mode(executable))?;
    }
    Ok(TreeEntry::File { size: metadata.len(), executable, blake3: sys::hash_file(path)? })
}
