//! Paths inside an archive or an installed tree.

use std::{fmt, path::Path, str::FromStr};

use super::{CommandName, limits, windows};

/// A normalised relative path that cannot leave its directory. The empty path is that directory.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct InnerPath(String);

super::stored_as_text!(InnerPath);

impl InnerPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Wraps a path that is written in the source code, without validating it.
    pub fn fixed(path: &'static str) -> Self {
        Self(path.to_owned())
    }

    /// Whether this is the empty path, which stands for the directory itself.
    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    /// The parent's path and the file name.
    pub fn split_last(&self) -> (&str, &str) {
        self.0.rsplit_once('/').unwrap_or(("", &self.0))
    }

    pub fn file_name(&self) -> &str {
        self.split_last().1
    }

    pub fn parent(&self) -> Self {
        Self(self.split_last().0.to_owned())
    }

    pub fn join(&self, rest: &Self) -> Self {
        Self(format!("{self}/{rest}").trim_matches('/').to_owned())
    }

    /// This path relative to `root`, or `None` if it is neither `root` nor below it.
    pub fn below(&self, root: &Self) -> Option<Self> {
        let rest = Path::new(&self.0).strip_prefix(&root.0).ok()?;
        Some(Self(rest.to_str()?.to_owned()))
    }

    /// Resolves the `target` of a symbolic link at this path, without following any other link on the way. Returns
    /// `None` if the target is outside the directory.
    pub fn follow(&self, target: &str) -> Option<Self> {
        if target.starts_with('/') {
            return None;
        }
        let mut parts: Vec<_> = self.0.split('/').collect();
        parts.pop();
        for part in target.split('/') {
            match part {
                "" | "." => {}
                ".." => {
                    parts.pop()?;
                }
                name => parts.push(name),
            }
        }
        Some(Self(parts.join("/")))
    }
}

impl FromStr for InnerPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > limits::PATH_BYTES {
            return Err(format!("a path is longer than the limit of {} bytes", limits::PATH_BYTES));
        }
        // A receipt holds thousands of paths that are normalised already.
        let is_plain_name = |part: &[u8]| !matches!(part, b"" | b"." | b"..");
        if text.as_bytes().split(|byte| *byte == b'/').all(is_plain_name) && !text.contains('\0') {
            windows::check_path(text)?;
            return Ok(Self(text.to_owned()));
        }

        let parts: Vec<_> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if text.starts_with('/') || text.contains('\0') || parts.contains(&"..") {
            return Err(format!("the path {text:?} does not stay inside the archive"));
        }
        let path = parts.join("/");
        windows::check_path(&path)?;
        Ok(Self(path))
    }
}

impl From<&CommandName> for InnerPath {
    fn from(command: &CommandName) -> Self {
        Self(command.to_string())
    }
}

impl AsRef<Path> for InnerPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl fmt::Display for InnerPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
