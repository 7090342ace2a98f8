//! Whose a file is. Anyone can plant one in a shared parent such as /tmp.

use std::{io, os::unix::fs::MetadataExt, path::Path};

use fs_err as fs;

/// The owner's uid, if the file or its link is neither the user's nor root's.
pub fn stranger(path: &Path) -> io::Result<Option<u32>> {
    let user = rustix::process::geteuid().as_raw();
    let if_strange = |found: std::fs::Metadata| Some(found.uid()).filter(|owner| ![user, 0].contains(owner));
    match if_strange(fs::symlink_metadata(path)?) {
        None => fs::metadata(path).map(if_strange),
        of_link => Ok(of_link),
    }
}
