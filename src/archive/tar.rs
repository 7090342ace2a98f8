//! Reads a tar stream.
//!
//! The `tar` crate parses each header, but its iterator is not used. That one reads extension records of any size,
//! fails on a newline in a pax value, and does not expand the sparse files that bsdtar writes.

use std::io::{self, BufRead, Read};

use tar::{EntryType, Header};

use super::{
    errors::{too_large, unreadable},
    sparse::{SparseInfo, SparseReader},
    tar_block::{BLOCK_BYTES, padding, parse_decimal},
    tree_writer::{BUFFER_BYTES, Member, TreeWriter},
};
use crate::model::{Result, limits};

/// Whether these first bytes of a file are a tar header.
pub fn starts_archive(start: &[u8]) -> bool {
    start.get(..BLOCK_BYTES).is_some_and(|block| has_valid_checksum(Header::from_byte_slice(block)))
}

fn has_valid_checksum(header: &Header) -> bool {
    let mut recomputed = header.clone();
    recomputed.set_cksum();
    matches!((header.cksum(), recomputed.cksum()), (Ok(stated), Ok(actual)) if stated == actual)
}

/// What extension records say about the member that follows them.
#[derive(Default)]
struct Extensions {
    name: Option<Vec<u8>>,
    link: Option<Vec<u8>>,
    size: Option<u64>,
    sparse: SparseInfo,
}

pub fn unpack(input: &mut dyn BufRead, writer: &mut TreeWriter) -> Result<()> {
    let mut extensions = Extensions::default();
    while let Some(header) = next_header(input)? {
        let stated_size = header.entry_size().map_err(unreadable)?;
        match header.entry_type() {
            EntryType::GNULongName => extensions.name = Some(read_long_name(input, stated_size)?),
            EntryType::GNULongLink => extensions.link = Some(read_long_name(input, stated_size)?),
            EntryType::XHeader => extensions.read_pax(&read_extension(input, stated_size)?)?,
            // A global header holds only remarks, such as the commit that `git archive` packed.
            EntryType::XGlobalHeader => {
                read_extension(input, stated_size)?;
            }
            _ => add_member(input, &header, std::mem::take(&mut extensions), writer)?,
        }
    }
    // Read to the end, so that the decompressor gets to check its checksum.
    io::copy(input, &mut io::sink())?;
    Ok(())
}

/// Returns `None` at the end of the archive.
fn next_header(input: &mut dyn BufRead) -> Result<Option<Header>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut header = Header::new_old();
    input.read_exact(header.as_mut_bytes()).map_err(|_| unreadable("it ends in the middle of a tar header"))?;
    if header.as_bytes() == &[0; BLOCK_BYTES] {
        return Ok(None);
    }
    if !has_valid_checksum(&header) {
        return Err(unreadable("a tar header is damaged, or this is not a tar archive"));
    }
    Ok(Some(header))
}

fn add_member(input: &mut dyn BufRead, header: &Header, extensions: Extensions, writer: &mut TreeWriter) -> Result<()> {
    let Extensions { name, link, size, mut sparse } = extensions;
    let name = sparse.name.take().or(name).unwrap_or_else(|| header.path_bytes().into_owned());
    let link = link.or_else(|| Some(header.link_name_bytes()?.into_owned())).unwrap_or_default();
    let stored_size = match size {
        Some(size) => size,
        None => header.entry_size().map_err(unreadable)?,
    };
    let executable = header.mode().is_ok_and(|mode| mode & 0o111 != 0);

    match header.entry_type() {
        EntryType::Symlink => return writer.add(&name, Member::Symlink(&link)),
        EntryType::Link if stored_size == 0 => return writer.add(&name, Member::HardLink(&link)),
        EntryType::Directory => return writer.add(&name, Member::Dir),
        // The oldest tars mark a directory only by its final slash.
        EntryType::Regular if name.ends_with(b"/") && stored_size == 0 => return writer.add(&name, Member::Dir),
        EntryType::Char | EntryType::Block | EntryType::Fifo => return writer.add(&name, Member::Special),
        EntryType::GNUSparse => sparse.read_gnu_map(header, input)?,
        EntryType::Regular | EntryType::Continuous | EntryType::Link => {}
        other => {
            return Err(unreadable(format!("it has a member of the unknown type {:?}", char::from(other.as_byte()))));
        }
    }

    let mut body = Read::take(&mut *input, stored_size);
    match sparse.real_size {
        None => writer.add(&name, Member::File { executable, size: stored_size, body: &mut body })?,
        Some(size) => {
            let mut expanded = io::BufReader::with_capacity(BUFFER_BYTES, SparseReader::new(sparse, &mut body)?);
            writer.add(&name, Member::File { executable, size, body: &mut expanded })?;
        }
    }
    // The writer does not read a member that it skips.
    let unread = body.limit();
    skip(input, unread.saturating_add(padding(stored_size)))
}

/// Reads the content of an extension record into memory.
fn read_extension(input: &mut dyn BufRead, size: u64) -> Result<Vec<u8>> {
    if size > limits::TAR_METADATA_BYTES {
        return Err(too_large(format!("{} MiB for one tar header", limits::TAR_METADATA_BYTES / limits::MIB)));
    }
    let mut bytes = vec![0; size as usize];
    input.read_exact(&mut bytes).map_err(|_| unreadable("it ends in the middle of a tar header"))?;
    skip(input, padding(size))?;
    Ok(bytes)
}

fn read_long_name(input: &mut dyn BufRead, size: u64) -> Result<Vec<u8>> {
    let mut name = read_extension(input, size)?;
    name.pop_if(|last| *last == 0);
    Ok(name)
}

fn skip(input: &mut dyn BufRead, count: u64) -> Result<()> {
    if io::copy(&mut input.take(count), &mut io::sink())? != count {
        return Err(unreadable("it ends in the middle of a member"));
    }
    Ok(())
}

impl Extensions {
    fn read_pax(&mut self, mut records: &[u8]) -> Result<()> {
        // Some writers pad the records with zeros.
        while !matches!(records, [] | [0, ..]) {
            let PaxRecord { key, value } =
                take_pax_record(&mut records).ok_or_else(|| unreadable("a pax header is malformed"))?;
            match key {
                b"path" => self.name = Some(value.to_vec()),
                b"linkpath" => self.link = Some(value.to_vec()),
                b"size" => self.size = Some(parse_decimal(value)?),
                _ => self.sparse.read_pax(key, value)?,
            }
        }
        Ok(())
    }
}

struct PaxRecord<'a> {
    key: &'a [u8],
    value: &'a [u8],
}

/// Splits the first record off `records`. A record is `LENGTH key=value\n`, and only its length tells where it ends,
/// because the value may hold any bytes.
fn take_pax_record<'a>(records: &mut &'a [u8]) -> Option<PaxRecord<'a>> {
    let space = records.iter().position(|byte| *byte == b' ')?;
    let length = usize::try_from(parse_decimal(&records[..space]).ok()?).ok()?;
    let record = records.split_off(..length)?;

    let pair = record.get(space + 1..)?.strip_suffix(b"\n")?;
    let equals = pair.iter().position(|byte| *byte == b'=')?;
    Some(PaxRecord { key: &pair[..equals], value: &pair[equals + 1..] })
}
