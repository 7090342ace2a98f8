//! The only way into `pep508_rs`'s parsers, which panic on some names and recurse without a bound.

use pep508_rs::{MarkerTree, Pep508Error, Requirement};
use serde::{Deserialize, Deserializer, de::Error};

const MAX_BYTES: usize = 4096;
const MAX_PARENTHESES: usize = 64;

pub fn requirement(text: &str) -> Result<Requirement, String> {
    refuse_if_large(text)?;
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let names = text.split(|c: char| !is_in_name(c) && !"[],".contains(c) && !c.is_whitespace()).next();
    if names.unwrap_or_default().split(|c| !is_in_name(c)).any(|name| name.ends_with(['.', '_', '-'])) {
        return Err(format!("{text:?} is not a requirement: a name ends with a letter or a digit"));
    }
    text.parse().map_err(|error: Pep508Error| format!("{text:?} is not a requirement: {}", error.message))
}

pub fn marker<'de, D: Deserializer<'de>>(from: D) -> Result<MarkerTree, D::Error> {
    let text = String::deserialize(from)?;
    refuse_if_large(&text).map_err(D::Error::custom)?;
    text.parse().map_err(|error: Pep508Error| D::Error::custom(format!("this is not a marker: {}", error.message)))
}

fn refuse_if_large(text: &str) -> Result<(), String> {
    if text.len() > MAX_BYTES || text.matches('(').count() > MAX_PARENTHESES {
        return Err(format!(
            "a requirement or a marker has at most {MAX_BYTES} bytes and {MAX_PARENTHESES} parentheses"
        ));
    }
    Ok(())
}
