//! Helpers that put text into messages and scripts.

/// Quotes `text` as one word of a POSIX shell.
pub fn shell_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Truncates text of any length, such as a publisher's description, so that it fits in a message.
pub fn shortened(text: &str) -> String {
    const MAX_CHARACTERS: usize = 500;

    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Joins items with commas. A long list ends with "and N more", and an empty one reads "none".
pub fn comma_list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    const MAX_SHOWN: usize = 20;

    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(MAX_SHOWN).map(|item| item.to_string()).collect();
    if shown.is_empty() {
        return "none".to_owned();
    }

    let remaining = items.count();
    if remaining > 0 {
        shown.push(format!("and {remaining} more"));
    }
    shown.join(", ")
}

/// The known word that `typed` most likely stands for, if any is similar enough to suggest.
pub fn closest_match<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MIN_SIMILARITY: f64 = 0.75;

    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|word| (strsim::jaro_winkler(&typed, word), word))
        .filter(|(similarity, _)| *similarity > MIN_SIMILARITY)
        .max_by(|(left, _), (right, _)| left.total_cmp(right))
        .map(|(_, word)| word)
}

/// The span of the first line with which git marks a merge conflict.
pub fn conflict_marker(text: &str) -> Option<std::ops::Range<usize>> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|marker| line.starts_with(marker)) {
            return Some(start..start + line.trim_end().len());
        }
        start += line.len();
    }
    None
}
