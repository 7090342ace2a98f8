//! Guards around the parsers of `pep508_rs`, which panic on some names and recurse without a bound.
//! Requirements and markers must be parsed through this module.

use pep508_rs::{MarkerTree, Pep508Error, Requirement};
use serde::{Deserialize, Deserializer, de::Error};

const MAX_BYTES: usize = 4096;
const MAX_PARENTHESES: usize = 64;

/// Parses a requirement such as `requests[socks]>=2; os_name == "posix"`.
pub fn requirement(text: &str) -> Result<Requirement, String> {
    check_size(text)?;
    if has_name_ending_in_punctuation(text) {
        return Err(format!("{text:?} is not a requirement: a name ends with a letter or a digit"));
    }
    text.parse().map_err(|error: Pep508Error| format!("{text:?} is not a requirement: {}", error.message))
}

/// Deserializes an environment marker such as `os_name == "posix"`.
pub fn marker<'de, D: Deserializer<'de>>(deserializer: D) -> Result<MarkerTree, D::Error> {
    let text = String::deserialize(deserializer)?;
    check_size(&text).map_err(D::Error::custom)?;
    text.parse().map_err(|error: Pep508Error| D::Error::custom(format!("this is not a marker: {}", error.message)))
}

/// Whether the package's name or one of its extras ends in `.`, `_` or `-`. The parser panics on such a name.
fn has_name_ending_in_punctuation(requirement: &str) -> bool {
    let end_of_extras = requirement
        .find(|c: char| !is_name_character(c) && !"[],".contains(c) && !c.is_whitespace())
        .unwrap_or(requirement.len());
    let mut names = requirement[..end_of_extras].split(|c| !is_name_character(c));
    names.any(|name| name.ends_with(['.', '_', '-']))
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-".contains(c)
}

/// Bounds the depth of the parser's recursion.
fn check_size(text: &str) -> Result<(), String> {
    if text.len() > MAX_BYTES || text.matches('(').count() > MAX_PARENTHESES {
        return Err(format!(
            "a requirement or a marker has at most {MAX_BYTES} bytes and {MAX_PARENTHESES} parentheses"
        ));
    }
    Ok(())
}
