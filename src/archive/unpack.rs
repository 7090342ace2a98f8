//! Detects the format of a download, and sends it through the decoder and the reader for that format.

use std::{io::BufRead, path::Path};

use tempfile::{NamedTempFile, TempPath};

use super::{
    commands, decode, tar,
    tree_writer::{Member, TreeWriter},
    zip,
};
use crate::{
    model::{
        CommandName, Commands, Compression, Format, InnerPath, Layout, Result, ToolName, Tree, TreeEntry, windows,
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

/// What streaming a download has left on disk. Call `finish` only once the digest has matched.
pub struct Pending {
    writer: TreeWriter,
    content: PendingContent,
}

enum PendingContent {
    /// The members of a tar archive, which are written already.
    Tar,
    /// A download that is no archive. It was written to this path.
    SingleFile(InnerPath),
    /// A zip has its index at the end, so it waits whole in this file. Dropping it removes the file, and so a download
    /// that is rejected leaves nothing beside the tree.
    Zip(TempPath),
}

/// Unpacks `input` into the new directory `dir`. It is decompressed on a thread of its own.
pub fn unpack(mut input: PipeReader, dir: &Path, layout: &Layout, tool: &ToolName) -> Result<Pending> {
    let mut writer = TreeWriter::create(dir, layout.root.clone())?;
    let start = input.fill_buf()?;
    let (is_zip, compression) = match layout.format {
        Some(format) => (format == Format::Zip, format.compression()),
        None => (starts_zip(start), detect_compression(start)),
    };

    let content = if let Some(compression) = compression {
        let (decoder_output, decompressed) = pipe();
        let (decoded, written) = sys::both(
            || decode::decode(compression, input, decoder_output),
            || write_uncompressed(decompressed, &mut writer, layout, tool),
        )?;
        // To the writer, a failed decoder looks like a truncated archive. So the decoder's error comes first.
        decoded?;
        written?
    } else if is_zip {
        let zip = NamedTempFile::with_prefix_in(".zip-", dir.with_file_name("."))?.into_temp_path();
        input.save_as(&zip)?;
        PendingContent::Zip(zip)
    } else {
        write_uncompressed(input, &mut writer, layout, tool)?
    };
    Ok(Pending { writer, content })
}

/// Writes the members of a tar archive, or else the whole input as one file.
fn write_uncompressed(
    mut input: PipeReader,
    writer: &mut TreeWriter,
    layout: &Layout,
    tool: &ToolName,
) -> Result<PendingContent> {
    let start = input.fill_buf()?;
    let is_tar = match layout.format {
        Some(format) => format.is_tar(),
        None => tar::starts_archive(start),
    };
    if is_tar {
        tar::unpack(&mut input, writer)?;
        return Ok(PendingContent::Tar);
    }

    let command = match layout.bin.as_ref().and_then(|bin| bin.keys().next()) {
        Some(command) => command.clone(),
        None => CommandName::from(tool),
    };
    let path = single_file_name(&command, start);
    writer.add_single_file(&path, &mut input)?;
    Ok(PendingContent::SingleFile(path))
}

/// A single file is named after its command. A Windows program also gets `.exe`, without which Node and Bun cannot
/// start it again. The content decides and not the host, so that the tree is the same everywhere.
fn single_file_name(command: &CommandName, start: &[u8]) -> InnerPath {
    // Cosmopolitan's programs start with `MZ` too, and run on every system.
    let is_for_windows = start.starts_with(b"MZ") && !start.starts_with(b"MZqFpD");
    if is_for_windows && let Ok(path) = format!("{}.exe", windows::without_exe(command.as_str())).parse() {
        return path;
    }
    InnerPath::from(command)
}

impl Pending {
    /// For a tree of which only the digest is wanted, so that it need not be complete on disk.
    pub fn allow_case_clashes(&mut self) {
        self.writer.allow_case_clashes();
    }

    pub fn is_one_file(&self) -> bool {
        matches!(self.content, PendingContent::SingleFile(_))
    }

    /// Completes the tree, and finds its commands.
    pub fn finish(self, layout: &Layout, tool: &ToolName) -> Result<Unpacked> {
        let Self { mut writer, content } = self;
        if let PendingContent::Zip(zip) = &content {
            zip::unpack(zip, &mut writer)?;
        }
        let dir = writer.dir().to_owned();
        let mut tree = writer.finish()?;

        let commands = match (&layout.bin, &content) {
            (Some(bin), PendingContent::SingleFile(path)) => {
                bin.keys().map(|command| (command.clone(), path.clone())).collect()
            }
            (Some(bin), _) => bin.clone(),
            (None, _) => commands::find_default(tool, &tree)?,
        };
        commands::make_executable(&commands, &dir, &mut tree)?;
        Ok(Unpacked { tree, commands })
    }
}

/// Unpacks all of a verified zip file into the new directory `dir`.
pub fn unzip(path: &Path, dir: &Path) -> Result<Tree> {
    let mut writer = TreeWriter::create(dir, InnerPath::default())?;
    zip::unpack(path, &mut writer)?;
    writer.finish()
}

/// Copies `files` from the directory `from` into the new directory `dir`. The result describes the copies, so it
/// differs from `files` if an original was altered.
pub fn copy(from: &Path, files: &Tree, dir: &Path) -> Result<Tree> {
    let mut writer = TreeWriter::create(dir, InnerPath::default())?;
    for (path, entry) in files {
        let name = path.as_str().as_bytes();
        match entry {
            TreeEntry::Dir => writer.add(name, Member::Dir)?,
            TreeEntry::Link(target) => writer.add(name, Member::Symlink(target.as_bytes()))?,
            TreeEntry::File { executable, .. } => writer.copy_file(&from.join(path), path, *executable)?,
        }
    }
    writer.finish()
}

fn starts_zip(start: &[u8]) -> bool {
    // The second signature starts an empty archive.
    matches!(start, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])
}

fn detect_compression(start: &[u8]) -> Option<Compression> {
    match start {
        [0x1f, 0x8b, ..] => Some(Compression::Gzip),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Compression::Bzip2),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Compression::Xz),
        // The second form is a skippable frame, which pzstd writes first.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Compression::Zstd),
        _ => None,
    }
}
