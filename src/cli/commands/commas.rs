//! One argument that lists several things.

use std::{borrow::Borrow, str::FromStr};

use crate::model::ToolName;

/// A stray comma is no error, but an empty list is: an unset variable must not come to mean every tool.
#[derive(Clone)]
pub struct Commas<T>(Vec<T>);

impl<T> Commas<T> {
    pub fn parse(text: &str, parse: impl Fn(&str) -> Result<T, String>) -> Result<Self, String> {
        let items: Vec<_> = text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
        if items.is_empty() {
            return Err("it names no tool".to_owned());
        }
        items.into_iter().map(parse).collect::<Result<_, _>>().map(Self)
    }
}

impl<T: FromStr<Err = String>> FromStr for Commas<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, str::parse)
    }
}

/// So that several can be joined with `concat`.
impl<T> Borrow<[T]> for Commas<T> {
    fn borrow(&self) -> &[T] {
        &self.0
    }
}

/// For the commands that take their versions from the manifest.
pub fn pinned_tools(text: &str) -> Result<Commas<ToolName>, String> {
    Commas::parse(text, |item| match item.split_once('@') {
        Some((tool, _)) if tool.parse::<ToolName>().is_ok() => Err(format!(
            "versions come from the manifest: `hatpin update {item}` pins this one, and `hatpin digest {item}` \
             prints the variables that override the pin"
        )),
        _ => item.parse(),
    })
}
