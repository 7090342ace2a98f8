//! Replacements of byte ranges in a text.

use std::ops::Range;

pub struct Splice {
    range: Range<usize>,
    replacement: String,
}

impl Splice {
    pub fn replace(range: Range<usize>, replacement: String) -> Self {
        Self { range, replacement }
    }

    pub fn insert(offset: usize, text: String) -> Self {
        Self::replace(offset..offset, text)
    }

    pub fn delete(range: Range<usize>) -> Self {
        Self::replace(range, String::new())
    }
}

/// Applies all the splices at once. Deletions may overlap, and insertions at one offset keep their order.
pub fn apply(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));

    let mut result = String::new();
    let mut copied = 0;
    for Splice { range, replacement } in splices {
        if range.start > copied {
            result += &text[copied..range.start];
        }
        result += &replacement;
        copied = copied.max(range.end);
    }
    result + &text[copied..]
}

/// The line end that `text` uses.
pub fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
