//! A regular file that stands in for a symbolic link on Windows, where creating one needs privileges.
//!
//! The file ends with a trailer: a NUL byte, the target, and a marker. Anything may come before the trailer, so the
//! file can also be an executable.

use std::path::{Path, PathBuf};

const MARKER: &[u8] = b"\0hatpin-link";

/// How much of the end of a file must be read to find its trailer.
pub const MAX_TRAILER_BYTES: u64 = 4096;

/// The bytes that make a file a link to `target` when they are appended to it.
pub fn trailer(target: &Path) -> Vec<u8> {
    [b"\0", target.to_string_lossy().as_bytes(), MARKER].concat()
}

/// Reads the target from the last bytes of a file. Returns `None` if the file is not a link.
pub fn target(end_of_file: &[u8]) -> Option<PathBuf> {
    let rest = end_of_file.strip_suffix(MARKER)?;
    let start = rest.iter().rposition(|byte| *byte == 0)? + 1;
    let target = str::from_utf8(&rest[start..]).ok()?;
    Some(PathBuf::from(target))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_ends_as_a_link_is_one() {
        let to = Path::new(".hatpin/démo/current/bin/demo");
        let link = [b"MZ\0", MARKER, b"\0code", &trailer(to)].concat();
        assert!(link.len() as u64 <= MAX_TRAILER_BYTES);
        assert_eq!(target(&link).as_deref(), Some(to));
        for other in [&link[..link.len() - 1], &[&link[..], b"\n"].concat(), MARKER, b""] {
            assert_eq!(target(other), None);
        }
    }
}
