//! Decompresses a stream, from one pipe into the next.

use std::io::{self, BufRead, Read};

use liblzma::stream::{CONCATENATED, Stream};

use super::errors::{too_many_bytes, unreadable};
use crate::{
    model::{Compression, Result, limits},
    sys::{
        interrupt,
        pipe::{PipeReader, PipeWriter},
    },
};

/// Decompresses all of `input` into `output`, but stops early if the reader of `output` has gone.
pub fn decode(compression: Compression, mut input: PipeReader, mut output: PipeWriter) -> Result<()> {
    let mut total = 0;
    // Parallel compressors write many streams in a row.
    loop {
        let mut stream = open_stream(compression, &mut input).map_err(unreadable)?;
        copy_stream(&mut stream, &mut output, &mut total)?;
        drop(stream);
        // bsdtar pads the last stream with zeros.
        if !output.is_open() || matches!(input.fill_buf()?, [] | [0, ..]) {
            return Ok(());
        }
    }
}

/// Copies the content of one stream into `output`, and adds its size to `total`.
fn copy_stream(stream: &mut dyn Read, output: &mut PipeWriter, total: &mut u64) -> Result<()> {
    while output.is_open() {
        interrupt::check()?;
        let count = output.fill_from(stream).map_err(unreadable)?.len();
        if count == 0 {
            break;
        }
        *total += count as u64;
        // The extra GiB is for tar's headers, which do not count towards the limit.
        if *total > limits::UNPACKED_BYTES + limits::GIB {
            return Err(too_many_bytes());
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
