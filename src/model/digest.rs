//! The SHA-256 digest that pins a download.

use std::{fmt, str::FromStr};

use sha2::{Digest as _, Sha256};

/// A SHA-256 digest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

super::stored_as_text!(Digest);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The first 16 hex digits, which are enough to tell things apart in a file name.
    pub fn short(&self) -> String {
        const_hex::encode(&self.0[..8])
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl From<aws_lc_rs::digest::Digest> for Digest {
    fn from(sha256: aws_lc_rs::digest::Digest) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(sha256.as_ref());
        Self(bytes)
    }
}

impl FromStr for Digest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_ascii_lowercase();
        let digits = text.strip_prefix("sha256:").unwrap_or(&text).trim_start();
        if let Some(bad_character) = digits.chars().find(|c| !c.is_ascii_hexdigit()) {
            return Err(format!("a SHA-256 digest is 64 hex digits, but this holds {bad_character:?}"));
        }
        let mut bytes = [0; 32];
        const_hex::decode_to_slice(digits, &mut bytes)
            .map_err(|_| format!("a SHA-256 digest is 64 hex digits, but this has {}", digits.len()))?;
        Ok(Self(bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&const_hex::encode(self.0))
    }
}
