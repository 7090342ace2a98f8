//! Turns a download into a directory tree. The input is not yet verified, so nothing here trusts it.

mod adopt;
mod bzip2;
mod commands;
mod decode;
mod sparse;
mod tar;
mod tree_writer;
mod writeback;
mod zip;

use std::{io::BufRead, path::Path};

pub use adopt::adopt;
use tempfile::TempDir;

use self::{decode::Streamed, tree_writer::TreeWriter};
use crate::{
    model::{Code, CommandName, Commands, Compression, Error, Format, InnerPath, Layout, Result, ToolName, Tree},
    sys::{
        self,
        pipe::{Inlet, Outlet, pipe},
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
    content: Content,
}

enum Content {
    Tree,
    OneFile(InnerPath),
    /// Waits whole in this directory, because a zip's index is at its end.
    Zip(TempDir),
    /// Waits too, for the reason in `bzip2`.
    Bzip2(TempDir),
}

const SPOOL: &str = "download";

/// Unpacks `input` into the new directory `dir`, decompressing on a thread of its own.
pub fn unpack(mut input: Outlet, dir: &Path, layout: &Layout, tool: &ToolName) -> Result<Pending> {
    let mut writer = TreeWriter::create(dir, layout.root.clone())?;
    let start = input.fill_buf()?;
    let is_zip = layout.format.map_or_else(|| is_zip(start), |format| format == Format::Zip);
    let compression = layout.format.map_or_else(|| compression_of(start), Format::compression);

    let mut stream = |compression, input| {
        write_decoded(|output| decode::decode(compression, input, output), &mut writer, layout, tool)
    };
    let content = match compression {
        Some(Compression::Gzip) => stream(Streamed::Gzip, input)?,
        Some(Compression::Xz) => stream(Streamed::Xz, input)?,
        Some(Compression::Zstd) => stream(Streamed::Zstd, input)?,
        Some(Compression::Bzip2) => Content::Bzip2(spool(input, dir)?),
        None if is_zip => Content::Zip(spool(input, dir)?),
        None => write_plain(input, &mut writer, layout, tool)?,
    };
    Ok(Pending { writer, content })
}

fn spool(input: Outlet, beside: &Path) -> Result<TempDir> {
    let dir = tempfile::tempdir_in(beside.parent().unwrap_or(beside))?;
    input.save_as(&dir.path().join(SPOOL))?;
    Ok(dir)
}

fn write_decoded(
    decode: impl FnOnce(Inlet) -> Result<()> + Send,
    writer: &mut TreeWriter,
    layout: &Layout,
    tool: &ToolName,
) -> Result<Content> {
    let (inlet, plain) = pipe();
    let (decoded, written) = sys::both(|| decode(inlet), || write_plain(plain, writer, layout, tool));
    // A failed decoder looks like a short archive to the writer, so it speaks first.
    decoded.and(written)
}

fn write_plain(mut plain: Outlet, writer: &mut TreeWriter, layout: &Layout, tool: &ToolName) -> Result<Content> {
    let start = plain.fill_buf()?;
    if layout.format.map_or_else(|| tar::starts_archive(start), Format::is_tar) {
        tar::unpack(&mut plain, writer)?;
        return Ok(Content::Tree);
    }
    let command = layout.bin.iter().flat_map(Commands::keys).next().cloned();
    let path = InnerPath::from(&command.unwrap_or_else(|| CommandName::from(tool)));
    writer.lone_file(path.clone(), &mut plain)?;
    Ok(Content::OneFile(path))
}

/// Unpacks a verified zip file, whole, into the new directory `dir`.
pub fn unzip(path: &Path, dir: &Path) -> Result<Tree> {
    let mut writer = TreeWriter::create(dir, InnerPath::default())?;
    zip::unpack(path, &mut writer)?;
    Ok(writer.finish()?.1)
}

impl Pending {
    /// Completes a tarball that has no commands of its own.
    pub fn into_tree(self) -> Result<Tree> {
        Ok(self.writer.finish()?.1)
    }

    pub fn finish(mut self, layout: &Layout, tool: &ToolName) -> Result<Unpacked> {
        match &self.content {
            Content::Zip(spool) => zip::unpack(&spool.path().join(SPOOL), &mut self.writer)?,
            Content::Bzip2(spool) => {
                let path = spool.path().join(SPOOL);
                self.content = write_decoded(|output| bzip2::decode(&path, output), &mut self.writer, layout, tool)?;
            }
            Content::Tree | Content::OneFile(_) => {}
        }
        let (dir, mut tree) = self.writer.finish()?;
        let commands = match (self.content, &layout.bin) {
            (Content::OneFile(path), Some(bin)) => bin.keys().map(|name| (name.clone(), path.clone())).collect(),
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
