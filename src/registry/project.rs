//! The files in and above the working directory in which package managers find a project's settings.

use std::{io::ErrorKind::*, path::Path};

use crate::{
    model::{Env, Reporter, Result},
    sys::files,
};

#[derive(PartialEq)]
pub enum SettingsFile {
    Nothing,
    Trusted,
    /// Anyone can plant a file in a shared parent such as /tmp, and settings choose what is pinned and run.
    OfAnotherUser(u32),
}

pub fn look(dir: &Path, name: &str, env: &Env) -> Result<SettingsFile> {
    match files::foreign_owner(&dir.join(name)) {
        Ok(Some(uid)) if dir != env.cwd => Ok(SettingsFile::OfAnotherUser(uid)),
        Ok(_) => Ok(SettingsFile::Trusted),
        // A directory that is closed to this user, as after `su`, is none of their projects.
        Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(SettingsFile::Nothing),
        Err(error) => Err(error.into()),
    }
}

/// Whether there are settings to heed. A stranger's get a warning.
pub fn has_settings(dir: &Path, name: &str, env: &Env, reporter: Reporter) -> Result<bool> {
    let found = look(dir, name, env)?;
    if let SettingsFile::OfAnotherUser(uid) = found {
        reporter.warn(format!(
            "ignoring {}: it belongs to another user (uid {uid}); if you trust it, run hatpin in that directory",
            dir.join(name).display()
        ));
    }
    Ok(found == SettingsFile::Trusted)
}

/// Whether one of the patterns of a workspace at `root` names `dir`.
pub fn is_member<'p>(dir: &Path, root: &Path, patterns: impl IntoIterator<Item = &'p str>) -> bool {
    let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    let patterns = patterns.into_iter().map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/'));
    let mut patterns = patterns.flat_map(glob::Pattern::new);
    dir.strip_prefix(root).is_ok_and(|path| patterns.any(|pattern| pattern.matches_path_with(path, options)))
}
