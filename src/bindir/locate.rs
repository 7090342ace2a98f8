use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{BinDir, STORE, is_same};
use crate::{
    model::{Code, Env, Result},
    sys::files,
};

impl BinDir {
    /// Chooses the directory to install into. Nothing is created yet.
    pub fn for_writing(named: Option<&Path>, env: &Env) -> Result<Self> {
        Self::choose(named, env, files::is_writable_dir)
    }

    /// Like `for_writing`, but also finds an install that the user cannot change, as in an image.
    pub fn for_reading(named: Option<&Path>, env: &Env) -> Result<Self> {
        let writable = Self::for_writing(named, env);
        if named.is_some() || writable.as_ref().is_ok_and(|bin| bin.store().is_dir()) {
            return writable;
        }
        Self::choose(None, env, |_| true)
    }

    fn choose(named: Option<&Path>, env: &Env, is_usable: fn(&Path) -> bool) -> Result<Self> {
        if let Some(path) = named {
            return Ok(Self::at(env.cwd.join(path).components().collect()));
        }
        let on_path: Vec<_> = env.path_dirs().into_iter().filter(|dir| dir.is_absolute()).collect();
        let in_use = || on_path.iter().find(|dir| dir.join(STORE).is_dir() && is_usable(dir)).cloned();
        let usual =
            || usual_dir(env).filter(|usual| on_path.iter().any(|dir| is_same(dir, usual)) && is_creatable(usual));
        let any_other = || on_path.iter().find(|dir| files::is_writable_dir(dir) && is_for_programs(dir)).cloned();
        in_use().or_else(usual).or_else(any_other).map(Self::at).ok_or_else(|| {
            let hint = match env.home() {
                Some(_) => r#"run `export PATH="$HOME/.local/bin:$PATH"`, or pass --bin-dir DIR"#,
                None => "pass --bin-dir DIR, or set HATPIN_BIN_DIR",
            };
            Code::NoBinDir.because("no directory on PATH is writable and meant for programs").hint(hint)
        })
    }
}

fn usual_dir(env: &Env) -> Option<PathBuf> {
    if rustix::process::geteuid().is_root() {
        return Some("/usr/local/bin".into());
    }
    Some(env.home()?.join(".local/bin"))
}

fn is_creatable(dir: &Path) -> bool {
    dir.ancestors().find(|dir| dir.exists()).is_some_and(files::is_writable_dir)
}

/// Rules out what anyone may write to, and what another manager fills and empties.
fn is_for_programs(dir: &Path) -> bool {
    let is_world_writable = dir.metadata().is_ok_and(|found| found.mode() & 0o002 != 0);
    let is_managed = ["sbin", "shims", "node_modules/.bin"].iter().any(|end| dir.ends_with(end));
    let is_virtual_env = ["../pyvenv.cfg", "../conda-meta"].iter().any(|sign| dir.join(sign).exists());
    !(is_world_writable || is_managed || is_virtual_env)
}
