//! bzip2, several blocks at a time. The decoder is young and has unsafe code, so unlike the others
//! it sees only bytes whose digest has matched.

use std::{
    io::{self, Read},
    path::Path,
};

use fs_err as fs;
use mibz2::{ErrorKind, Kernels, StreamDecoder};

use super::decode::pump;
use crate::{
    model::Result,
    sys::{self, pipe::Inlet},
};

/// More would take an install past 64 MB of memory.
const THREADS: usize = 2;
const BLOCKS_IN_FLIGHT: usize = 3;

pub fn decode(path: &Path, mut output: Inlet) -> Result<()> {
    let file = fs::File::open(path)?;
    let decoder = StreamDecoder::new(THREADS, BLOCKS_IN_FLIGHT, Kernels::detect());
    let (fed, pumped) = sys::both(
        || {
            let fed = feed(file, &decoder);
            decoder.close();
            fed
        },
        || {
            let pumped = pump(&mut Decoded(&decoder), &mut output, &mut 0);
            decoder.cancel();
            pumped
        },
    );
    fed?;
    pumped
}

fn feed(mut file: fs::File, decoder: &StreamDecoder) -> io::Result<()> {
    loop {
        let mut piece = Vec::with_capacity(1 << 18);
        if (&mut file).take(1 << 18).read_to_end(&mut piece)? == 0 || decoder.write(piece).is_err() {
            return Ok(());
        }
    }
}

struct Decoded<'a>(&'a StreamDecoder);

impl Read for Decoded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer) {
            // bsdtar pads the last stream with zeros.
            Err(error) if matches!(error.kind, ErrorKind::TrailingData) => Ok(0),
            read => Ok(read?),
        }
    }
}
