//! Chooses the bin directory. A place on PATH that cannot be looked at is passed over, as a shell would.

use std::path::{Path, PathBuf};

use super::{BinDir, STORE, is_same};
use crate::{
    model::{Code, Env, Result},
    shims,
    sys::{files, os},
};

/// Chooses the directory to install into. Nothing is created yet.
pub fn for_writing(named: Option<&Path>, env: &Env) -> Result<BinDir> {
    choose(named, env, is_writable)
}

/// Like `for_writing`, but also finds an install that the user cannot change, as in an image.
pub fn for_reading(named: Option<&Path>, env: &Env) -> Result<BinDir> {
    let writable = for_writing(named, env);
    if named.is_some() || writable.as_ref().is_ok_and(|bin| is_dir(&bin.store())) {
        return writable;
    }
    choose(None, env, |_| true)
}

/// The named directory, or else every bin directory on PATH that hatpin has installed into.
pub fn all_in_use(named: Option<&Path>, env: &Env) -> Vec<BinDir> {
    match named {
        Some(path) => vec![named_dir(path, env)],
        None => candidates(env).into_iter().filter(|dir| is_dir(&dir.join(STORE))).map(BinDir::at).collect(),
    }
}

fn named_dir(path: &Path, env: &Env) -> BinDir {
    BinDir::at(env.cwd.join(path).components().collect())
}

/// The entries of PATH that could be a bin directory.
fn candidates(env: &Env) -> Vec<PathBuf> {
    let mut dirs = env.path_dirs();
    dirs.retain(|dir| dir.is_absolute() && !shims::is_shim_dir(dir));
    dirs
}

fn choose(named: Option<&Path>, env: &Env, is_usable: fn(&Path) -> bool) -> Result<BinDir> {
    if let Some(path) = named {
        return Ok(named_dir(path, env));
    }
    let on_path = candidates(env);
    if let Some(in_use) = on_path.iter().find(|dir| is_dir(&dir.join(STORE)) && is_usable(dir)) {
        return Ok(BinDir::at(in_use.clone()));
    }
    // On Windows no directory on PATH is meant for other programs, so hatpin takes its own even if that is not on PATH.
    if let Some(own) = env.windows_place() {
        return Ok(BinDir::at(own.join("bin")));
    }
    if let Some(usual) = usual_dir(env)
        && on_path.iter().any(|dir| is_same(dir, &usual))
        && is_creatable(&usual)
    {
        return Ok(BinDir::at(usual));
    }
    if cfg!(unix)
        && let Some(other) = on_path.iter().find(|dir| is_writable(dir) && is_for_programs(dir))
    {
        return Ok(BinDir::at(other.clone()));
    }

    let hint = match env.home() {
        Some(_) => r#"run `export PATH="$HOME/.local/bin:$PATH"`, or pass --bin-dir DIR"#,
        None => "pass --bin-dir DIR, or set HATPIN_BIN_DIR",
    };
    Err(Code::NoBinDir.because("no directory on PATH is writable and meant for programs").hint(hint))
}

fn usual_dir(env: &Env) -> Option<PathBuf> {
    if os::user() == os::ROOT {
        return Some("/usr/local/bin".into());
    }
    Some(env.home()?.join(".local/bin"))
}

fn is_dir(path: &Path) -> bool {
    files::is_dir(path).unwrap_or(false)
}

fn is_writable(dir: &Path) -> bool {
    is_dir(dir) && os::may_write(dir)
}

fn is_creatable(dir: &Path) -> bool {
    dir.ancestors().find(|dir| is_dir(dir)).is_some_and(is_writable)
}

/// Rules out what anyone may write to, and what another manager fills and empties.
fn is_for_programs(dir: &Path) -> bool {
    let is_world_writable = dir.metadata().is_ok_and(|found| os::mode(&found).is_some_and(|mode| mode & 0o002 != 0));
    let is_managed = ["sbin", "shims", "node_modules/.bin"].iter().any(|end| dir.ends_with(end));
    let is_virtual_env = ["../pyvenv.cfg", "../conda-meta"].iter().any(|sign| dir.join(sign).metadata().is_ok());
    !(is_world_writable || is_managed || is_virtual_env)
}
