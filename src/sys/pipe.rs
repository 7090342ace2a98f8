//! Hands bytes from one thread to the next, in bounded memory and without copying them.

use std::{
    io::{self, BufRead, Read, Write},
    mem,
    path::Path,
    sync::mpsc::{self, Receiver, Sender, SyncSender},
};

const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_IN_FLIGHT: usize = 8;

/// Creates a pipe. Full chunks travel to the reader, which sends them back to be reused.
pub fn pipe() -> (PipeWriter, PipeReader) {
    let (send_full, receive_full) = mpsc::sync_channel(CHUNKS_IN_FLIGHT);
    let (send_recycled, receive_recycled) = mpsc::channel();
    let chunk = vec![0; CHUNK_BYTES];
    (
        PipeWriter { full: send_full, recycled: receive_recycled, chunk, filled: 0, is_open: true },
        PipeReader { full: receive_full, recycled: send_recycled, chunk: Vec::new(), position: 0 },
    )
}

/// The writing end. Dropping it ends the stream. The pipe carries no errors: the writer's thread returns them.
pub struct PipeWriter {
    full: SyncSender<Vec<u8>>,
    recycled: Receiver<Vec<u8>>,
    chunk: Vec<u8>,
    filled: usize,
    is_open: bool,
}

impl PipeWriter {
    /// Reads once from `source` into the pipe, and returns the new bytes. They are empty at the end of `source`.
    pub fn fill_from(&mut self, source: &mut (impl Read + ?Sized)) -> io::Result<&[u8]> {
        if self.filled == CHUNK_BYTES {
            self.filled = 0;
            if self.is_open {
                self.is_open = self.full.send(mem::take(&mut self.chunk)).is_ok();
                self.chunk = self.recycled.try_recv().unwrap_or_else(|_| vec![0; CHUNK_BYTES]);
            }
        }
        let start = self.filled;
        self.filled += source.read(&mut self.chunk[start..])?;
        Ok(&self.chunk[start..self.filled])
    }

    /// Whether the reading end still exists.
    pub fn is_open(&self) -> bool {
        self.is_open
    }
}

impl Drop for PipeWriter {
    fn drop(&mut self) {
        self.chunk.truncate(self.filled);
        let _ = self.full.send(mem::take(&mut self.chunk));
    }
}

/// The reading end. Every chunk but the last is full, so the first `fill_buf` returns enough to detect a file's format.
pub struct PipeReader {
    full: Receiver<Vec<u8>>,
    recycled: Sender<Vec<u8>>,
    chunk: Vec<u8>,
    position: usize,
}

impl PipeReader {
    /// Writes the rest of the stream to a new file.
    pub fn save_as(mut self, path: &Path) -> io::Result<()> {
        let mut file = fs_err::File::create(path)?;
        while !self.fill_buf()?.is_empty() {
            file.write_all(&self.chunk[self.position..])?;
            self.position = self.chunk.len();
        }
        Ok(())
    }
}

impl BufRead for PipeReader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position == self.chunk.len() {
            let recycled = mem::take(&mut self.chunk);
            if recycled.len() == CHUNK_BYTES {
                let _ = self.recycled.send(recycled);
            }
            self.chunk = self.full.recv().unwrap_or_default();
            self.position = 0;
        }
        Ok(&self.chunk[self.position..])
    }

    fn consume(&mut self, amount: usize) {
        self.position += amount;
    }
}

impl Read for PipeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
