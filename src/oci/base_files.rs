//! Reads what a base has at the bin directory.
//!
//! A layer's entry for a directory replaces the mode and the owner that the base gave it, and hides a link in its
//! place. Leaving the entry out does not help, because runtimes then make one up. So a layer repeats the base's own
//! directories, and follows its links.

use std::{
    collections::BTreeMap,
    io::{self, BufReader, Read},
};

use fs_err as fs;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{BaseImage, Descriptor, media_type};
use crate::{
    model::{Code, Digest, InnerPath, Libc, Result},
    sys::interrupt,
};

/// What the tools' layers need to know about the files below them.
#[derive(Serialize, Deserialize)]
pub struct BaseFiles {
    /// The bin directory with its links resolved, after each of its parents. It is empty for `/`.
    pub directories: Vec<Directory>,
    pub has_shell: bool,
    has_glibc: bool,
    has_musl: bool,
}

/// A directory with the mode and the owner that the base gives it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Directory {
    /// Without a leading slash.
    pub(super) path: String,
    pub(super) mode: u32,
    pub(super) uid: u64,
    pub(super) gid: u64,
}

enum Node {
    Directory(Directory),
    /// Holds the link's target as bytes, because it may not be UTF-8.
    Link(Vec<u8>),
    File,
}

/// The directories and links of an image, and those few of its files that matter here.
#[derive(Default)]
struct Filesystem(BTreeMap<String, Node>);

impl BaseFiles {
    /// For an image that has no base.
    pub fn empty(bin_dir: &InnerPath) -> Result<Self> {
        Filesystem::default().describe(bin_dir)
    }

    /// Reads all the layers, unless an earlier build has recorded the answer.
    pub fn of(base: &BaseImage, bin_dir: &InnerPath) -> Result<Self> {
        let store = base.source.store();
        let key = Digest::of(json!(["base files", base.digest, bin_dir]).to_string());
        if let Some(known) = store.read_record(key) {
            return Ok(known);
        }

        let mut filesystem = Filesystem::default();
        for layer in &base.layers {
            let file = fs::File::open(base.source.blob(layer)?)?;
            let applied = decompress(layer, file).and_then(|tar| filesystem.apply(tar, bin_dir));
            interrupt::check()?;
            applied.map_err(|error| base.source.unusable(&format!("a layer cannot be read: {error}")))?;
        }
        let files = filesystem.describe(bin_dir)?;
        store.write_record(key, &files)?;
        Ok(files)
    }

    /// The base's C library, if it has exactly one.
    pub fn libc(&self) -> Option<Libc> {
        match (self.has_glibc, self.has_musl) {
            (true, false) => Some(Libc::Gnu),
            (false, true) => Some(Libc::Musl),
            _ => None,
        }
    }
}

fn decompress(layer: &Descriptor, file: fs::File) -> io::Result<Box<dyn Read>> {
    Ok(match layer.media_type.as_str() {
        media_type::GZIP_LAYER => Box::new(flate2::read::MultiGzDecoder::new(file)),
        media_type::ZSTD_LAYER => Box::new(zstd::Decoder::new(file)?),
        _ => Box::new(BufReader::new(file)),
    })
}

impl Filesystem {
    /// Puts a layer on top.
    fn apply(&mut self, tar: impl Read, bin_dir: &InnerPath) -> io::Result<()> {
        // Whiteouts hide only what lower layers have, so this layer's own entries go in last.
        let mut added = Vec::new();
        for entry in tar::Archive::new(tar).entries()? {
            interrupt::check()?;
            let entry = entry?;
            // Only a link can lead to a name that is not text, and `resolve` refuses such a link.
            let Ok(path) = String::from_utf8(entry.path_bytes().into_owned()) else {
                continue;
            };
            let path = components(&path).collect::<Vec<_>>().join("/");
            let name = file_name(&path);
            let parent_prefix = &path[..path.len() - name.len()];

            if name == ".wh..wh..opq" {
                self.remove_with_prefix(parent_prefix);
            } else if let Some(hidden) = name.strip_prefix(".wh.") {
                self.remove(&format!("{parent_prefix}{hidden}"));
            } else if entry.header().entry_type().is_dir() {
                let header = entry.header();
                let directory = Directory {
                    path: path.clone(),
                    mode: header.mode()? & 0o7777,
                    uid: header.uid().unwrap_or(0),
                    gid: header.gid().unwrap_or(0),
                };
                added.push((path, Node::Directory(directory)));
            } else {
                self.remove(&path);
                if entry.header().entry_type().is_symlink() {
                    let target = entry.link_name_bytes().unwrap_or_default();
                    added.push((path, Node::Link(target.into_owned())));
                } else if name == "sh" || name.starts_with("ld-") || components(bin_dir.as_str()).any(|c| c == name) {
                    added.push((path, Node::File));
                }
            }
        }
        self.0.extend(added);
        Ok(())
    }

    fn remove(&mut self, path: &str) {
        self.0.remove(path);
        self.remove_with_prefix(&format!("{path}/"));
    }

    fn remove_with_prefix(&mut self, prefix: &str) {
        let from_prefix = self.0.range(prefix.to_owned()..).map(|(path, _)| path);
        let paths: Vec<_> = from_prefix.take_while(|path| path.starts_with(prefix)).cloned().collect();
        for path in paths {
            self.0.remove(&path);
        }
    }

    fn describe(&self, bin_dir: &InnerPath) -> Result<BaseFiles> {
        let in_the_way = |why: String| {
            Code::InTheWay
                .because(format!("the base cannot have the directory /{bin_dir}: {why}"))
                .hint("choose another --bin-dir")
        };
        let names = self.resolve(bin_dir.as_str()).map_err(in_the_way)?;

        let mut directories = Vec::new();
        for depth in 1..=names.len() {
            let path = names[..depth].join("/");
            match self.0.get(&path) {
                Some(Node::Directory(directory)) => directories.push(directory.clone()),
                Some(_) => return Err(in_the_way(format!("/{path} is a file"))),
                None => directories.push(Directory { path, mode: 0o755, uid: 0, gid: 0 }),
            }
        }

        let has_loader = |prefix: &str| self.0.keys().any(|path| file_name(path).starts_with(prefix));
        let shell = self.resolve("bin").map(|bin| format!("{}/sh", bin.join("/")));
        Ok(BaseFiles {
            directories,
            has_shell: shell.is_ok_and(|shell| self.0.contains_key(&shell)),
            has_glibc: has_loader("ld-linux"),
            has_musl: has_loader("ld-musl"),
        })
    }

    /// The components of `path` once every link is followed, or the reason why the links cannot be followed.
    fn resolve<'p>(&'p self, path: &'p str) -> Result<Vec<&'p str>, String> {
        const MAX_LINKS: usize = 40;

        let mut resolved = Vec::new();
        let mut pending: Vec<_> = components(path).rev().collect();
        let mut links_followed = 0;
        while let Some(name) = pending.pop() {
            if name == ".." {
                resolved.pop();
                continue;
            }
            resolved.push(name);
            if let Some(Node::Link(target)) = self.0.get(&resolved.join("/")) {
                links_followed += 1;
                if links_followed > MAX_LINKS {
                    return Err("its links form a loop".to_owned());
                }
                let Ok(target) = str::from_utf8(target) else {
                    return Err(format!("/{} is a link to a name that is not UTF-8", resolved.join("/")));
                };
                resolved.pop();
                if target.starts_with('/') {
                    resolved.clear();
                }
                pending.extend(components(target).rev());
            }
        }
        Ok(resolved)
    }
}

fn components(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}
