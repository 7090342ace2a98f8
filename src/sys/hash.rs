use std::{
    io::{self, BufRead, BufReader},
    path::Path,
};

use super::interrupt;

/// The BLAKE3 that a receipt records.
pub fn hash_file(path: &Path) -> io::Result<[u8; 32]> {
    let mut file = BufReader::with_capacity(1 << 18, fs_err::File::open(path)?);
    let mut hasher = blake3::Hasher::new();
    loop {
        interrupt::check()?;
        let chunk = file.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hasher.finalize().into());
        }
        hasher.update(chunk);
        let count = chunk.len();
        file.consume(count);
    }
}
