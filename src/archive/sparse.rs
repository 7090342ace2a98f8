//! Sparse tar members, in GNU's old form and in pax forms 0.0, 0.1 and 1.0.
//! bsdtar writes one for any file with a hole, without being asked.

use std::{
    collections::VecDeque,
    io::{self, BufRead, Read},
};

use tar::{GnuExtSparseHeader, GnuSparseHeader, Header};

use super::{
    tar::{number, padding},
    too_large, unreadable,
};
use crate::model::{Result, limits};

#[derive(Default)]
pub struct Records {
    pub name: Option<Vec<u8>>,
    /// Present only for a sparse member.
    pub real_size: Option<u64>,
    /// The offset and then the length of each stretch of data.
    map: VecDeque<u64>,
    map_leads_data: bool,
}

impl Records {
    pub fn read_pax(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        match key.strip_prefix(b"GNU.sparse.") {
            Some(b"name") => self.name = Some(value.to_vec()),
            Some(b"size" | b"realsize") => self.real_size = Some(number(value)?),
            Some(b"major") => self.map_leads_data = number(value)? == 1,
            Some(b"offset" | b"numbytes" | b"map") => {
                value.split(|byte| *byte == b',').try_for_each(|digits| self.push(number(digits)?))?;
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

    fn push_gnu(&mut self, stretches: &[GnuSparseHeader]) -> Result<()> {
        for stretch in stretches.iter().filter(|stretch| !stretch.is_empty()) {
            self.push(stretch.offset().map_err(unreadable)?)?;
            self.push(stretch.length().map_err(unreadable)?)?;
        }
        Ok(())
    }

    /// Form 1.0 puts a count and the map before the data, a number a line, padded to a block.
    fn read_leading_map(&mut self, data: &mut dyn BufRead) -> Result<()> {
        let mut consumed = 0;
        let mut next = || {
            let mut line = Vec::new();
            consumed += Read::take(&mut *data, 32).read_until(b'\n', &mut line)? as u64;
            number(line.trim_ascii_end())
        };
        for _ in 0..next()?.saturating_mul(2) {
            self.push(next()?)?;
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

/// A sparse member's content with its holes filled in. Zeros follow the last stretch without end.
pub struct Expanded<'a> {
    data: &'a mut dyn BufRead,
    map: VecDeque<u64>,
    position: u64,
    stretch: std::ops::Range<u64>,
}

impl<'a> Expanded<'a> {
    pub fn new(mut records: Records, data: &'a mut dyn BufRead) -> Result<Self> {
        if records.map_leads_data {
            records.read_leading_map(data)?;
        }
        Ok(Self { data, map: records.map, position: 0, stretch: 0..0 })
    }
}

impl Read for Expanded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.position >= self.stretch.end {
            self.stretch = match (self.map.pop_front(), self.map.pop_front()) {
                (Some(offset), Some(length)) if offset >= self.position => offset..offset.saturating_add(length),
                (None, _) => u64::MAX..u64::MAX,
                _ => return Err(io::Error::other("a sparse map is malformed")),
            };
        }
        let room = |end: u64| (end - self.position).min(buffer.len() as u64) as usize;
        let count = if self.position < self.stretch.start {
            let count = room(self.stretch.start);
            buffer[..count].fill(0);
            count
        } else {
            let count = room(self.stretch.end);
            self.data.read(&mut buffer[..count])?
        };
        self.position += count as u64;
        Ok(count)
    }
}
