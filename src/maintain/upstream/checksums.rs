//! Published lists of SHA-256 digests, in the GNU, BSD and OpenSSL forms or with the name first.

use crate::model::Digest;

const USUAL_NAMES: [&str; 5] = ["checksums", "sha256sums", "sha256sum", "shasums256", "sha256.sum"];

/// Whether a release's asset is, by its name, the list for all the others.
pub fn is_list(name: &str) -> bool {
    let name = name.to_lowercase();
    let stem = name.strip_suffix(".txt").unwrap_or(&name);
    let mut prefixes = USUAL_NAMES.iter().filter_map(|usual| stem.strip_suffix(usual));
    prefixes.any(|prefix| prefix.is_empty() || prefix.ends_with(['-', '_']))
}

/// Decodes a list. PowerShell writes UTF-16 with a byte order mark.
pub fn text_of(list: &[u8]) -> String {
    let decode_unit = match list {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(list).into_owned(),
    };
    let (pairs, _) = list.as_chunks();
    let units: Vec<_> = pairs.iter().copied().map(decode_unit).collect();
    String::from_utf16_lossy(&units)
}

/// The digests that a list gives for `file`. Directories are ignored, so there may be several.
pub fn digests_for(file: &str, list_name: &str, list_text: &str) -> Vec<Digest> {
    // A list such as `FILE.sha256` may hold a digest and no name.
    let is_list_for_file = list_name.strip_prefix(file).is_some_and(|rest| rest.starts_with('.'));

    let mut found = Vec::new();
    for line in list_text.lines() {
        let words =
            line.split(|c: char| c.is_whitespace() || "()=*\u{feff}".contains(c)).filter(|word| !word.is_empty());
        let (digests, names): (Vec<_>, Vec<_>) = words.partition(|word| word.parse::<Digest>().is_ok());
        let names_file = names.iter().any(|name| name.rsplit(['/', '\\']).next() == Some(file));
        if names_file || (names.is_empty() && is_list_for_file) {
            found.extend(digests.first().and_then(|digest| digest.parse::<Digest>().ok()));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_usual_form_and_never_another_files_digest() {
        let (ours, other) = (Digest::of("ours"), Digest::of("other"));
        for form in ["#  F", "# *F", "# ./dist/F", "SHA256 (F) = #", "SHA2-256(F)= #", "F #", "\u{feff}#  F\r"] {
            let line = |digest: Digest, file| form.replace('F', file).replace('#', &digest.to_string());
            let text = format!("{}\n{}\n{}\n", line(other, "t.zip.sig"), line(ours, "t.zip"), line(other, "at.zip"));
            assert_eq!(digests_for("t.zip", "SHA256SUMS", &text), [ours], "{form}");
            assert_eq!(digests_for("u.zip", "SHA256SUMS", &text), [], "{form}");
        }
        assert_eq!(digests_for("t.zip", "t.zip.sha256", &ours.to_string()), [ours]);
        assert_eq!(digests_for("u.zip", "t.zip.sha256", &ours.to_string()), []);
    }
}
