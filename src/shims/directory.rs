//! One directory of shims, and how a running hatpin finds out that it is a shim.

use std::{
    collections::BTreeSet,
    fs::Metadata,
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::ShimSettings;
use crate::{
    model::{Code, CommandName, Result, windows},
    sys::{files, os},
};

const SHIMS: &str = "shims";
const SETTINGS: &str = "shims.json";

pub struct ShimDir {
    /// Holds the directory itself and its settings.
    root: PathBuf,
}

/// This process, when it was started as a shim.
pub struct Shim {
    pub dir: ShimDir,
    pub command: CommandName,
}

/// Whether `dir`, which is an entry of PATH, holds hatpin's shims.
pub fn is_shim_dir(dir: &Path) -> bool {
    ShimDir::at(dir).is_some_and(|dir| files::is_file(&dir.settings_path()).unwrap_or(false))
}

impl Shim {
    /// Goes by the path of the executable, since the caller may pass any name as the first argument.
    pub fn detect(executable: &Path) -> Option<Self> {
        let dir = ShimDir::at(executable.parent()?)?;
        // Linux adds this suffix if the shim was renewed while it was starting.
        let name = executable.file_name()?.to_str()?.trim_end_matches(" (deleted)");
        let name = if cfg!(windows) { windows::without_exe(name) } else { name };

        // hatpin itself may have been put into some other program's `shims`.
        if name == "hatpin" && !is_shim_dir(&dir.path()) {
            return None;
        }
        Some(Self { command: name.parse().ok()?, dir })
    }

    pub fn path(&self) -> PathBuf {
        self.dir.shim(&self.command)
    }

    /// Whether this shim is a copy of the hatpin at `path`.
    pub fn is_copy_of(&self, path: &Path) -> io::Result<bool> {
        is_copy_of(&self.path(), &fs::metadata(path)?)
    }
}

impl ShimDir {
    pub(super) fn inside(root: PathBuf) -> Self {
        Self { root }
    }

    /// Returns `None` if `path` does not have the name of a shim directory.
    pub fn at(path: &Path) -> Option<Self> {
        // Windows ignores case, and tells a program its own path as the caller spelled it.
        let name = path.file_name()?;
        let is_shims = if cfg!(windows) { name.eq_ignore_ascii_case(SHIMS) } else { name == SHIMS };
        if !is_shims {
            return None;
        }
        Some(Self { root: path.parent()?.to_owned() })
    }

    /// The directory that goes on PATH.
    pub fn path(&self) -> PathBuf {
        self.root.join(SHIMS)
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub fn shim(&self, command: &CommandName) -> PathBuf {
        self.path().join(command.file_name())
    }

    pub fn settings(&self) -> Result<ShimSettings> {
        let path = self.settings_path();
        let bytes = files::if_present(fs::read(&path))?.unwrap_or_default();
        serde_json::from_slice(&bytes).map_err(|_| {
            Code::CannotRun
                .because(format!("the settings of this shim, {}, are missing or damaged", path.display()))
                .hint("run `hatpin shims`, or the `hatpin env` or `hatpin run` that put it on PATH")
        })
    }

    /// The commands that have a shim.
    pub fn commands(&self) -> io::Result<BTreeSet<CommandName>> {
        let mut commands = BTreeSet::new();
        for name in files::names_in(&self.path())? {
            let name = if cfg!(windows) { windows::without_exe(&name) } else { &name };
            commands.extend(name.parse::<CommandName>());
        }
        Ok(commands)
    }

    /// Writes the settings, unless they are already the same. They are private, since an option may hold a password.
    pub(super) fn save_settings(&self, settings: &ShimSettings) -> io::Result<()> {
        if self.settings().is_ok_and(|saved| saved == *settings) {
            return Ok(());
        }
        files::create_shared_dirs(&self.root)?;
        files::create_atomically(&self.settings_path(), &serde_json::to_vec(settings)?, 0o600)
    }

    /// Removes everything but the shims of these commands, because whatever is here comes first on PATH.
    pub(super) fn remove_all_but(&self, commands: &BTreeSet<CommandName>) -> io::Result<()> {
        let wanted: BTreeSet<PathBuf> = commands.iter().map(|command| self.shim(command)).collect();
        for entry in files::if_present(fs::read_dir(self.path()))?.into_iter().flatten() {
            let path = entry?.path();
            if !wanted.contains(&path) {
                files::remove(&path).or_else(|_| self.move_aside(&path))?;
            }
        }
        Ok(())
    }

    /// Makes the shim of `command` a hard link to `executable`, in one step.
    pub fn link(&self, command: &CommandName, executable: &Path) -> io::Result<()> {
        files::create_shared_dirs(&self.path())?;
        let shim = self.shim(command);
        let temporary = self.root.join(format!(".new-{}", std::process::id()));
        files::remove(&temporary)?;
        // Some filesystems have no hard links, and NTFS allows only 1,023 for each file.
        if fs::hard_link(executable, &temporary).is_err() {
            copy_executable(executable, &temporary)?;
        }

        if files::find(&shim)?.is_some_and(|metadata| metadata.is_dir()) {
            files::remove(&shim)?;
        }
        let renamed = fs::rename(&temporary, &shim).or_else(|_| {
            self.move_aside(&shim)?;
            os::rename(&temporary, &shim)
        });
        // If the shim was already a link to the same file, the rename has done nothing.
        let _ = files::remove(&temporary);
        renamed
    }

    /// Windows lets a running program be renamed, but neither replaced nor removed.
    pub(super) fn move_aside(&self, path: &Path) -> io::Result<()> {
        let aside = self.root.join(".replaced");
        let _ = files::remove(&aside);
        files::create_dirs(&aside)?;
        let place = files::create_unique(aside.join("shim"), |dir| fs::create_dir(dir))?.join("shim");
        os::patiently(|| std::fs::rename(path, &place))
    }

    fn settings_path(&self) -> PathBuf {
        self.root.join(SETTINGS)
    }
}

/// Copies a program with its time, by which `is_copy_of` recognises it later.
pub(super) fn copy_executable(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = fs::File::open(from)?.into_parts().0;
    let mut copy = fs::File::create_new(to)?.into_parts().0;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(source.metadata()?.modified()?)?;
    os::sync(to)?;
    // Read-only, so that a tool that updates itself through its name on PATH cannot overwrite every shim at once.
    os::set_mode(to, 0o555)
}

/// Whether the file at `path` is an executable copy of the program that has the metadata `original`.
pub(super) fn is_copy_of(path: &Path, original: &Metadata) -> io::Result<bool> {
    let Some(copy) = files::find(path)? else {
        return Ok(false);
    };
    // Whole seconds, because the two filesystems may differ in precision.
    let seconds = |metadata: &Metadata| {
        let since_epoch = metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
        Some(since_epoch.as_secs())
    };
    let is_executable = os::mode(&copy).is_none_or(|mode| mode & 0o100 != 0);
    Ok(copy.is_file() && is_executable && copy.len() == original.len() && seconds(&copy) == seconds(original))
}
