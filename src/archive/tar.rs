//! Walks a tar stream. The `tar` crate parses each header, but its own walk reads extension records
//! of any size, trips on newlines in pax values, and leaves bsdtar's sparse files unexpanded.

use std::io::{self, BufRead, Read};

use tar::{EntryType, Header};

use super::{
    sparse::{self, Expanded},
    too_large,
    tree_writer::{Member, TreeWriter},
    unreadable,
};
use crate::model::{Result, limits};

pub const BLOCK: usize = 512;

pub fn starts_archive(start: &[u8]) -> bool {
    start.get(..BLOCK).is_some_and(|block| has_valid_checksum(Header::from_byte_slice(block)))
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
    sparse: sparse::Records,
}

pub fn unpack(input: &mut dyn BufRead, writer: &mut TreeWriter) -> Result<()> {
    let mut extensions = Extensions::default();
    while let Some(header) = next_header(input)? {
        let stated_size = header.entry_size().map_err(unreadable)?;
        match header.entry_type() {
            EntryType::GNULongName => extensions.name = Some(long_name(input, stated_size)?),
            EntryType::GNULongLink => extensions.link = Some(long_name(input, stated_size)?),
            EntryType::XHeader => extensions.read_pax(&metadata(input, stated_size)?)?,
            // Holds only remarks, such as the commit that `git archive` packed.
            EntryType::XGlobalHeader => drop(metadata(input, stated_size)?),
            _ => add_member(input, &header, std::mem::take(&mut extensions), writer)?,
        }
    }
    // The compressor's own checksum comes after the end marker.
    io::copy(input, &mut io::sink())?;
    Ok(())
}

fn next_header(input: &mut dyn BufRead) -> Result<Option<Header>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut header = Header::new_old();
    input.read_exact(header.as_mut_bytes()).map_err(|_| unreadable("it ends in the middle of a tar header"))?;
    if header.as_bytes() == &[0; BLOCK] {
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
    let stored = size.map_or_else(|| header.entry_size(), Ok).map_err(unreadable)?;
    let executable = header.mode().is_ok_and(|mode| mode & 0o111 != 0);

    match header.entry_type() {
        EntryType::Symlink => return writer.add(&name, Member::Symlink(&link)),
        EntryType::Link if stored == 0 => return writer.add(&name, Member::HardLink(&link)),
        EntryType::Directory => return writer.add(&name, Member::Dir),
        // The oldest tars mark a directory only by its final slash.
        EntryType::Regular if name.ends_with(b"/") && stored == 0 => return writer.add(&name, Member::Dir),
        EntryType::Char | EntryType::Block | EntryType::Fifo => return writer.add(&name, Member::Special),
        EntryType::GNUSparse => sparse.read_gnu_map(header, input)?,
        EntryType::Regular | EntryType::Continuous | EntryType::Link => {}
        other => {
            return Err(unreadable(format!("it has a member of the unknown type {:?}", char::from(other.as_byte()))));
        }
    }

    let mut body = Read::take(&mut *input, stored);
    match sparse.real_size {
        None => writer.add(&name, Member::File { executable, size: stored, body: &mut body })?,
        Some(size) => {
            let mut expanded = io::BufReader::with_capacity(1 << 18, Expanded::new(sparse, &mut body)?);
            writer.add(&name, Member::File { executable, size, body: &mut expanded })?;
        }
    }
    let unread = body.limit();
    skip(input, unread.saturating_add(padding(stored)))
}

fn metadata(input: &mut dyn BufRead, size: u64) -> Result<Vec<u8>> {
    if size > limits::TAR_METADATA_BYTES {
        return Err(too_large(format!("{} MiB for one tar header", limits::TAR_METADATA_BYTES / limits::MIB)));
    }
    let mut bytes = vec![0; size as usize];
    input.read_exact(&mut bytes).map_err(|_| unreadable("it ends in the middle of a tar header"))?;
    skip(input, padding(size))?;
    Ok(bytes)
}

fn long_name(input: &mut dyn BufRead, size: u64) -> Result<Vec<u8>> {
    let mut name = metadata(input, size)?;
    name.pop_if(|last| *last == 0);
    Ok(name)
}

pub fn padding(size: u64) -> u64 {
    size.wrapping_neg() % BLOCK as u64
}

fn skip(input: &mut dyn BufRead, count: u64) -> Result<()> {
    if io::copy(&mut input.take(count), &mut io::sink())? != count {
        return Err(unreadable("it ends in the middle of a member"));
    }
    Ok(())
}

pub fn number(digits: &[u8]) -> Result<u64> {
    let parsed = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
    parsed.ok_or_else(|| unreadable("a tar header holds a malformed number"))
}

impl Extensions {
    fn read_pax(&mut self, mut records: &[u8]) -> Result<()> {
        while !matches!(records, [] | [0, ..]) {
            let (key, value, rest) = split_record(records).ok_or_else(|| unreadable("a pax header is malformed"))?;
            match key {
                b"path" => self.name = Some(value.to_vec()),
                b"linkpath" => self.link = Some(value.to_vec()),
                b"size" => self.size = Some(number(value)?),
                _ => self.sparse.read_pax(key, value)?,
            }
            records = rest;
        }
        Ok(())
    }
}

/// A record is `LENGTH key=value\n`. Only the length tells where it ends: values hold any bytes.
fn split_record(records: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let space = records.iter().position(|byte| *byte == b' ')?;
    let (record, rest) = records.split_at_checked(number(&records[..space]).ok()?.try_into().ok()?)?;
    let pair = record.get(space + 1..)?.strip_suffix(b"\n")?;
    let equals = pair.iter().position(|byte| *byte == b'=')?;
    Some((&pair[..equals], &pair[equals + 1..], rest))
}
