//! Turns a download into a directory tree. The input is not yet verified, so nothing here trusts it.

mod adopt;
mod commands;
mod decode;
mod sparse;
mod tar;
mod tree_writer;
mod writeback;
mod zip;

use std::{
    io::BufRead,
    path::{Path, PathBuf},
};

pub use adopt::adopt;
pub use commands::{make_executable, resolve};

use self::tree_writer::{Member, TreeWriter};
use crate::{
    model::{
        Code, CommandName, Commands, Compression, Error, Format, InnerPath, Layout, Result, ToolName, Tree, TreeEntry,
    },
    sys::{
        self,
        pipe::{PipeReader, pipe},
    },
};

/// A tree on disk, with its commands found and made executable.
pub struct Unpacked {
    pub tree: Tree,
    pub commands: Commands,
}

/// What the stream left on disk. Call `finish` only once the digest has matched.
pub struct Pending {
    writer: TreeWriter,
    content: UnpackedContent,
}

enum UnpackedContent {
    Tree,
    OneFile(InnerPath),
    /// Waits whole in this file, because a zip's index is at its end.
    Zip(PathBuf),
}

/// Unpacks `input` into the new directory `dir`, decompressing on a thread of its own.
pub fn unpack(mut input: PipeReader, dir: &Path, layout: &Layout, tool: &ToolName) -> Result<Pending> {
    let mut writer = TreeWriter::create(dir, layout.root.clone())?;
    let start = input.fill_buf()?;
    let is_zip = layout.format.map_or_else(|| is_zip(start), |format| format == Format::Zip);
    let compression = layout.format.map_or_else(|| compression_of(start), Format::compression);

    let content = match compression {
        Some(compression) => {
            let (inlet, plain) = pipe();
            let decode = || decode::decode(compression, input, inlet);
            let (decoded, written) = sys::both(decode, || write_plain(plain, &mut writer, layout, tool))?;
            // A failed decoder looks like a short archive to the writer, so it speaks first.
            decoded.and(written)?
        }
        None if is_zip => {
            let spool = dir.with_extension("zip");
            input.save_as(&spool)?;
            UnpackedContent::Zip(spool)
        }
        None => write_plain(input, &mut writer, layout, tool)?,
    };
    Ok(Pending { writer, content })
}

fn write_plain(
    mut plain: PipeReader,
    writer: &mut TreeWriter,
    layout: &Layout,
    tool: &ToolName,
) -> Result<UnpackedContent> {
    let start = plain.fill_buf()?;
    if layout.format.map_or_else(|| tar::starts_archive(start), Format::is_tar) {
        tar::unpack(&mut plain, writer)?;
        return Ok(UnpackedContent::Tree);
    }
    let command = layout.bin.iter().flat_map(Commands::keys).next().cloned();
    let path = InnerPath::from(&command.unwrap_or_else(|| CommandName::from(tool)));
    writer.lone_file(path.clone(), &mut plain)?;
    Ok(UnpackedContent::OneFile(path))
}

/// Unpacks a verified zip file, whole, into the new directory `dir`.
pub fn unzip(path: &Path, dir: &Path) -> Result<Tree> {
    let mut writer = TreeWriter::create(dir, InnerPath::default())?;
    zip::unpack(path, &mut writer)?;
    Ok(writer.finish()?.1)
}

/// Copies `files` from one directory into a new one, and returns what it found there.
pub fn copy(from: &Path, files: &Tree, dir: &Path) -> Result<Tree> {
    let mut writer = TreeWriter::create(dir, InnerPath::default())?;
    for (path, entry) in files {
        let name = path.as_str().as_bytes();
        match *entry {
            TreeEntry::Dir => writer.add(name, Member::Dir)?,
            TreeEntry::Link(ref target) => writer.add(name, Member::Symlink(target.as_bytes()))?,
            TreeEntry::File { executable, .. } => writer.copy_file(&from.join(path), path, executable)?,
        }
    }
    Ok(writer.finish()?.1)
}

impl Pending {
    pub fn is_one_file(&self) -> bool {
        matches!(self.content, UnpackedContent::OneFile(_))
    }

    pub fn finish(mut self, layout: &Layout, tool: &ToolName) -> Result<Unpacked> {
        if let UnpackedContent::Zip(spool) = &self.content {
            zip::unpack(spool, &mut self.writer)?;
            fs_err::remove_file(spool)?;
        }
        let (dir, mut tree) = self.writer.finish()?;
        let commands = match (self.content, &layout.bin) {
            (UnpackedContent::OneFile(path), Some(bin)) => {
                bin.keys().map(|name| (name.clone(), path.clone())).collect()
            }
            (_, Some(bin)) => bin.clone(),
            (_, None) => commands::named_as(tool, &tree)?,
        };
        commands::make_executable(&commands, &dir, &mut tree)?;
        Ok(Unpacked { tree, commands })
    }
}

fn is_zip(start: &[u8]) -> bool {
    matches!(start, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])
}

fn compression_of(start: &[u8]) -> Option<Compression> {
    match start {
        [0x1f, 0x8b, ..] => Some(Compression::Gzip),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Compression::Bzip2),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Compression::Xz),
        // The second form is a skippable frame, which pzstd writes first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Compression::Zstd),
        _ => None,
    }
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Code::BadArchive
        .because(format!("the archive cannot be read: {why}"))
        .hint("check `format` in the manifest, or pin another of the release's files")
}

fn unsafe_archive(why: impl std::fmt::Display) -> Error {
    Code::UnsafeArchive
        .because(format!("the archive is unsafe: {why}"))
        .hint("tell its publisher, and pin another of the release's files")
}

fn too_large(what: impl std::fmt::Display) -> Error {
    Code::TooLarge
        .because(format!("the archive is past hatpin's limit of {what}"))
        .hint("check that the pin names the right file")
}
