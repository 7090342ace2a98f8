//! Published lists of SHA-256 digests, in the GNU, BSD and OpenSSL forms or with the name first.

use crate::model::Digest;

/// Whether a release's asset is, by its name, the list for all the others.
pub fn is_list(name: &str) -> bool {
    let name = name.to_lowercase();
    let stem = name.strip_suffix(".txt").unwrap_or(&name);
    ["checksums", "sha256sums", "sha256sum", "shasums256", "sha256.sum"]
        .iter()
        .any(|usual| stem.strip_suffix(usual).is_some_and(|rest| rest.is_empty() || rest.ends_with(['-', '_'])))
}

/// PowerShell writes UTF-16 with a byte order mark.
pub fn text_of(list: &[u8]) -> String {
    let unit = match list {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(list).into_owned(),
    };
    String::from_utf16_lossy(&Vec::from_iter(list.as_chunks().0.iter().copied().map(unit)))
}

/// What `text`, the content of the file `list`, gives for `file`. Directories are ignored, so there may be several.
pub fn digests_for(file: &str, list: &str, text: &str) -> Vec<Digest> {
    let on_line = |line: &str| {
        let words = line.split(|c: char| c.is_whitespace() || "()=*\u{feff}".contains(c));
        let (digests, names): (Vec<_>, Vec<_>) =
            words.filter(|word| !word.is_empty()).partition(|word| word.parse::<Digest>().is_ok());
        let is_about_file = match names[..] {
            [] => list.strip_prefix(file).is_some_and(|rest| rest.starts_with('.')),
            _ => names.iter().any(|name| name.rsplit(['/', '\\']).next() == Some(file)),
        };
        digests.first().filter(|_| is_about_file)?.parse().ok()
    };
    text.lines().filter_map(on_line).collect()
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
