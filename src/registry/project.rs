//! The files in and above the working directory in which package managers find a project's settings.

use std::{io::ErrorKind, path::Path};

use crate::{
    model::{Env, Reporter, Result},
    sys::files,
};

#[derive(PartialEq)]
pub enum SettingsFile {
    Absent,
    Trusted,
    /// Anyone can plant a file in a shared parent such as /tmp, and settings choose what is pinned and run.
    OfAnotherUser {
        uid: u32,
    },
}

/// A file in the working directory itself is trusted, whoever owns it.
pub fn look(dir: &Path, name: &str, env: &Env) -> Result<SettingsFile> {
    match files::foreign_owner(&dir.join(name)) {
        Ok(Some(uid)) if dir != env.cwd => Ok(SettingsFile::OfAnotherUser { uid }),
        Ok(_) => Ok(SettingsFile::Trusted),
        // A directory that is closed to this user, as after `su`, is not one of their projects.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            Ok(SettingsFile::Absent)
        }
        Err(error) => Err(error.into()),
    }
}

/// Whether there is a file to obey. One that belongs to another user is ignored, with a warning.
pub fn has_settings(dir: &Path, name: &str, env: &Env, reporter: Reporter) -> Result<bool> {
    let found = look(dir, name, env)?;
    if let SettingsFile::OfAnotherUser { uid } = found {
        reporter.warn(format!(
            "ignoring {}: it belongs to another user (uid {uid}); if you trust it, run hatpin in that directory",
            dir.join(name).display()
        ));
    }
    Ok(found == SettingsFile::Trusted)
}

/// Whether one of the patterns of a workspace at `root` names `dir`.
pub fn is_member<'p>(dir: &Path, root: &Path, patterns: impl IntoIterator<Item = &'p str>) -> bool {
    let Ok(relative) = dir.strip_prefix(root) else {
        return false;
    };
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    patterns.into_iter().any(|pattern| {
        let pattern = glob::Pattern::new(pattern.trim_start_matches("./").trim_end_matches('/'));
        pattern.is_ok_and(|pattern| pattern.matches_path_with(relative, options))
    })
}
