//! Sparse tar members, in GNU's old form and in pax forms 0.0, 0.1 and 1.0.
//! bsdtar writes one for any file with a hole, without being asked.

use std::{
    collections::VecDeque,
    io::{self, BufRead, Read},
    ops::Range,
};

use tar::{GnuExtSparseHeader, GnuSparseHeader, Header};

use super::{
    errors::{too_large, unreadable},
    tar_block::{padding, parse_decimal},
};
use crate::model::{Result, limits};

/// What the headers of a member say about its holes.
#[derive(Default)]
pub struct SparseInfo {
    /// The member's real name. The one in its header is a placeholder.
    pub name: Option<Vec<u8>>,
    /// The size with the holes filled in. It is present only for a sparse member.
    pub real_size: Option<u64>,
    /// The offset and then the length of each segment of data, in turn.
    map: VecDeque<u64>,
    /// In form 1.0 the map is not in the headers, but at the start of the content.
    map_is_in_content: bool,
}

impl SparseInfo {
    pub fn read_pax(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        match key.strip_prefix(b"GNU.sparse.") {
            Some(b"name") => self.name = Some(value.to_vec()),
            Some(b"size" | b"realsize") => self.real_size = Some(parse_decimal(value)?),
            Some(b"major") => self.map_is_in_content = parse_decimal(value)? == 1,
            Some(b"offset" | b"numbytes" | b"map") => {
                for digits in value.split(|byte| *byte == b',') {
                    self.push(parse_decimal(digits)?)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn read_gnu_map(&mut self, header: &Header, input: &mut dyn BufRead) -> Result<()> {
        let gnu = header.as_gnu().ok_or_else(|| unreadable("a sparse member has no GNU header"))?;
        self.real_size = Some(gnu.real_size().map_err(unreadable)?);
        self.push_gnu(&gnu.sparse)?;
        let mut continues = gnu.is_extended();
        while continues {
            let mut block = GnuExtSparseHeader::new();
            input.read_exact(block.as_mut_bytes()).map_err(unreadable)?;
            self.push_gnu(block.sparse())?;
            continues = block.is_extended();
        }
        Ok(())
    }

    fn push_gnu(&mut self, segments: &[GnuSparseHeader]) -> Result<()> {
        for segment in segments.iter().filter(|segment| !segment.is_empty()) {
            self.push(segment.offset().map_err(unreadable)?)?;
            self.push(segment.length().map_err(unreadable)?)?;
        }
        Ok(())
    }

    /// Reads the number of segments and then the map. Each number is on its own line, and the whole is padded to a block.
    fn read_map_from_content(&mut self, data: &mut dyn BufRead) -> Result<()> {
        let mut consumed = 0;
        let mut next_number = || {
            let mut line = Vec::new();
            consumed += Read::take(&mut *data, 32).read_until(b'\n', &mut line)? as u64;
            parse_decimal(line.trim_ascii_end())
        };
        for _ in 0..next_number()?.saturating_mul(2) {
            self.push(next_number()?)?;
        }
        io::copy(&mut data.take(padding(consumed)), &mut io::sink())?;
        Ok(())
    }

    fn push(&mut self, value: u64) -> Result<()> {
        if (self.map.len() * size_of::<u64>()) as u64 >= limits::TAR_METADATA_BYTES {
            return Err(too_large(format!("{} MiB for one sparse map", limits::TAR_METADATA_BYTES / limits::MIB)));
        }
        self.map.push_back(value);
        Ok(())
    }
}

/// Reads a sparse member with its holes filled in. After the last segment it gives zeros for ever, so the caller must
/// stop at the real size.
pub struct SparseReader<'a> {
    data: &'a mut dyn BufRead,
    map: VecDeque<u64>,
    position: u64,
    /// The segment of data that `position` is in, or else the next one.
    segment: Range<u64>,
}

impl<'a> SparseReader<'a> {
    pub fn new(mut info: SparseInfo, data: &'a mut dyn BufRead) -> Result<Self> {
        if info.map_is_in_content {
            info.read_map_from_content(data)?;
        }
        Ok(Self { data, map: info.map, position: 0, segment: 0..0 })
    }
}

impl Read for SparseReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.position >= self.segment.end {
            self.segment = match (self.map.pop_front(), self.map.pop_front()) {
                (Some(offset), Some(length)) if offset >= self.position => offset..offset.saturating_add(length),
                // The rest of the file is one hole.
                (None, _) => u64::MAX..u64::MAX,
                _ => return Err(io::Error::other("a sparse map is malformed")),
            };
        }
        let bytes_until = |end: u64| (end - self.position).min(buffer.len() as u64) as usize;
        let count = if self.position < self.segment.start {
            let count = bytes_until(self.segment.start);
            buffer[..count].fill(0);
            count
        } else {
            let count = bytes_until(self.segment.end);
            self.data.read(&mut buffer[..count])?
        };
        self.position += count as u64;
        Ok(count)
    }
}
