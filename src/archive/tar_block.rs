//! The basics of tar's encoding, which plain and sparse members share.

use super::errors::unreadable;
use crate::model::Result;

/// Headers are this long, and contents are padded to a multiple of it.
pub const BLOCK_BYTES: usize = 512;

/// The number of bytes between the end of `size` bytes of content and the next block.
pub fn padding(size: u64) -> u64 {
    size.wrapping_neg() % BLOCK_BYTES as u64
}

/// Parses a decimal number, as pax records and sparse maps hold them.
pub fn parse_decimal(digits: &[u8]) -> Result<u64> {
    let parsed = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
    parsed.ok_or_else(|| unreadable("a tar header holds a malformed number"))
}
