//! Guards around the parsers of `pep508_rs`, which panic on some input and recurse without a bound.
//! Requirements and markers must be parsed through this module.

use pep508_rs::{MarkerTree, Pep508Error, Requirement};
use serde::{Deserialize, Deserializer, de::Error};

const MAX_BYTES: usize = 4096;
const MAX_PARENTHESES: usize = 64;
const MAX_DIGITS: usize = 18;
const VERSION_VARIABLES: [&str; 3] = ["python_version", "python_full_version", "implementation_version"];

/// Parses a requirement such as `requests[socks]>=2; os_name == "posix"`.
pub fn requirement(text: &str) -> Result<Requirement, String> {
    check_size(text)?;
    check_marker(text.split_once(';').map_or("", |(_, marker)| marker))?;
    if has_name_ending_in_punctuation(text) {
        return Err(format!("{text:?} is not a requirement: a name ends with a letter or a digit"));
    }
    text.parse().map_err(|error: Pep508Error| format!("{text:?} is not a requirement: {}", error.message))
}

/// Deserializes an environment marker such as `os_name == "posix"`.
pub fn marker<'de, D: Deserializer<'de>>(deserializer: D) -> Result<MarkerTree, D::Error> {
    let text = String::deserialize(deserializer)?;
    check_size(&text).map_err(D::Error::custom)?;
    check_marker(&text).map_err(D::Error::custom)?;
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

/// Refuses the two kinds of marker on which the parser panics.
fn check_marker(marker: &str) -> Result<(), String> {
    for right_side in marker.split("~=").skip(1).map(str::trim_start) {
        let is_quoted = right_side.starts_with(['"', '\'']);
        if !is_quoted && !VERSION_VARIABLES.iter().any(|variable| right_side.starts_with(variable)) {
            return Err("in a marker, `~=` compares only versions".to_owned());
        }
    }
    // The parser adds 1 to some numbers, which overflows at the limit of 64 bits.
    if marker.split(|c: char| !c.is_ascii_digit()).any(|number| number.len() > MAX_DIGITS) {
        return Err(format!("a number in a marker has at most {MAX_DIGITS} digits"));
    }
    Ok(())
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
