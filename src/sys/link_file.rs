//! A file that stands in for a link, where links cannot be relied on. It ends with its target and a mark,
//! so that it can begin with a program.

use std::path::{Path, PathBuf};

const MARK: &[u8] = b"\0hatpin-link";

/// No more of a file need be read.
pub const LONGEST_ENDING: u64 = 4096;

pub fn ending(target: &Path) -> Vec<u8> {
    [b"\0", target.to_string_lossy().as_bytes(), MARK].concat()
}

pub fn target(end_of_file: &[u8]) -> Option<PathBuf> {
    let rest = end_of_file.strip_suffix(MARK)?;
    str::from_utf8(&rest[rest.iter().rposition(|byte| *byte == 0)? + 1..]).ok().map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_ends_as_a_link_is_one() {
        let to = Path::new(".hatpin/démo/current/bin/demo");
        let link = [b"MZ\0", MARK, b"\0code", &ending(to)].concat();
        assert!(link.len() as u64 <= LONGEST_ENDING);
        assert_eq!(target(&link).as_deref(), Some(to));
        for other in [&link[..link.len() - 1], &[&link[..], b"\n"].concat(), MARK, b""] {
            assert_eq!(target(other), None);
        }
    }
}
