use std::io::{self, BufRead, Read};

use liblzma::stream::{CONCATENATED, Stream};

use super::{too_large, unreadable};
use crate::{
    model::{Compression, Result, limits},
    sys::{
        interrupt,
        pipe::{PipeReader, PipeWriter},
    },
};

/// Decompresses all of `input` into `output`, or until no one reads it any more.
pub fn decode(compression: Compression, mut input: PipeReader, mut output: PipeWriter) -> Result<()> {
    let mut total = 0;
    // Parallel compressors write many streams in a row, and bsdtar pads the last with zeros.
    loop {
        pump(&mut open_stream(compression, &mut input).map_err(unreadable)?, &mut output, &mut total)?;
        if !output.is_open() || matches!(input.fill_buf()?, [] | [0, ..]) {
            return Ok(());
        }
    }
}

/// Moves one stream's bytes into `output`, and counts them in `total`.
fn pump(stream: &mut dyn Read, output: &mut PipeWriter, total: &mut u64) -> Result<()> {
    while output.is_open() {
        interrupt::check()?;
        match output.fill_from(stream).map_err(unreadable)?.len() {
            0 => break,
            count => *total += count as u64,
        }
        // The slack is for tar's headers, which the limit on files does not count.
        if *total > limits::UNPACKED_BYTES + limits::GIB {
            return Err(too_large(format!("{} GiB unpacked", limits::UNPACKED_BYTES / limits::GIB)));
        }
    }
    Ok(())
}

fn open_stream(compression: Compression, input: &mut PipeReader) -> io::Result<Box<dyn Read + '_>> {
    Ok(match compression {
        Compression::Gzip => Box::new(flate2::bufread::GzDecoder::new(input)),
        Compression::Bzip2 => Box::new(bzip2::bufread::BzDecoder::new(input)),
        Compression::Xz => {
            let stream = Stream::new_stream_decoder(limits::DECODER_MEMORY, CONCATENATED)?;
            Box::new(liblzma::bufread::XzDecoder::new_stream(input, stream))
        }
        Compression::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
            decoder.window_log_max(limits::DECODER_MEMORY.ilog2())?;
            Box::new(decoder)
        }
    })
}
