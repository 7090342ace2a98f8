//! Validated names. They end up in paths and URLs, so none may hold a character that has a meaning there.

use std::{fmt, str::FromStr};

use super::windows;

/// Defines a string newtype. Each one does its validation in `FromStr`.
macro_rules! name {
    ($(#[$doc:meta])* $type:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(String);

        super::stored_as_text!($type);

        impl $type {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(
    /// The name of a tool in the manifest.
    ToolName
);
name!(
    /// A file name in the bin directory.
    CommandName
);
name!(
    /// An exact version, not always semver.
    Version
);
name!(
    /// An npm package, with its scope if it has one.
    PackageName
);

const MAX_LENGTH: usize = 128;

/// Whether `text` is letters, digits and `extra`, and starts with a letter or digit.
fn is_word(text: &str, extra: &str) -> bool {
    text.len() <= MAX_LENGTH
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
}

impl FromStr for ToolName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !is_word(text, "-") || text.contains(|c: char| c.is_ascii_uppercase()) {
            return Err(format!("{text:?} is not a tool name: use lower-case letters, digits and `-`"));
        }
        windows::check_path(text)?;
        Ok(Self(text.to_owned()))
    }
}

impl FromStr for CommandName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain_file_name = !text.starts_with('.') && !text.contains(|c: char| c == '/' || c.is_control());
        if text.is_empty() || text.len() > MAX_LENGTH || !is_plain_file_name {
            return Err(format!("{text:?} is not a command name: use one file name with no leading dot"));
        }
        windows::check_path(text)?;
        Ok(Self(text.to_owned()))
    }
}

impl CommandName {
    /// The command's file name in a bin directory, which ends in `.exe` on Windows.
    pub fn file_name(&self) -> String {
        if cfg!(windows) { format!("{}.exe", windows::without_exe(&self.0)) } else { self.0.clone() }
    }

    /// Whether typing `typed` would start this command. Windows ignores case and `.exe`.
    pub fn answers_to(&self, typed: &Self) -> bool {
        self == typed || (cfg!(windows) && self.file_name().eq_ignore_ascii_case(&typed.file_name()))
    }
}

impl From<&ToolName> for CommandName {
    fn from(tool: &ToolName) -> Self {
        Self(tool.0.clone())
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let version = match text.strip_prefix(['v', 'V']) {
            Some(rest) if rest.starts_with(|c: char| c.is_ascii_digit()) => rest,
            _ => text,
        };
        if is_word(version, ".+_-") && !version.contains("..") {
            Ok(Self(version.to_owned()))
        } else {
            Err(format!("{text:?} is not an exact version: use only letters, digits and `.+_-`, and no `..`"))
        }
    }
}

impl Version {
    /// The text that stands for the version in a template of the manifest.
    pub const PLACEHOLDER: &str = "{version}";

    /// Replaces each placeholder in `template` with this version.
    pub fn fill(&self, template: &str) -> String {
        template.replace(Self::PLACEHOLDER, &self.0)
    }
}

impl FromStr for PackageName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_part = |part: &str| is_word(part.trim_start_matches(['_', '-']), "._~-");
        let is_valid = match text.strip_prefix('@').and_then(|rest| rest.split_once('/')) {
            Some((scope, name)) => is_part(scope) && is_part(name),
            None => is_part(text),
        };
        if !is_valid {
            return Err(format!("{text:?} is not an npm package name"));
        }
        Ok(Self(text.to_owned()))
    }
}

impl PackageName {
    /// The name without its `@scope/`.
    pub fn unscoped(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}
