//! The directory that holds a user's shim directories, and the record of what the user trusts.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;

use super::{
    ProjectScope, Scope, ShimDir, ShimSettings,
    directory::{copy_executable, is_copy_of},
};
use crate::{
    model::{CommandName, Digest, ToolName},
    sys::{PathSet, files, os},
};

const PROJECTS: &str = "projects";

pub struct ShimHome {
    dir: PathBuf,
}

impl ShimHome {
    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// The home that a shim directory lies in.
    pub fn of(shims: &ShimDir, scope: &Scope) -> Self {
        let levels = match scope {
            Scope::User => 0,
            Scope::Project(_) => 2,
        };
        Self::at(shims.root().ancestors().nth(levels).unwrap_or(shims.root()).to_owned())
    }

    /// Whether `dir` is where `project_shims` puts a project's shims, in any home. It need not exist.
    pub fn is_project_shim_dir(dir: &Path) -> bool {
        let Some(shims) = ShimDir::at(dir) else {
            return false;
        };
        let key = shims.root().file_name().unwrap_or_default().as_encoded_bytes();
        let is_key = key.len() == 16 && key.iter().all(u8::is_ascii_hexdigit);
        is_key && shims.root().parent().is_some_and(|parent| parent.ends_with(PROJECTS))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The real paths of the manifests that the user's shims may obey.
    pub fn trusted_manifests(&self) -> PathSet {
        PathSet::stored_in(self.dir.join("trusted"))
    }

    pub fn user_shims(&self) -> ShimDir {
        ShimDir::inside(self.dir.clone())
    }

    /// The same project with the same options always gets the same directory.
    pub fn project_shims(&self, scope: &ProjectScope, named_tools: &BTreeSet<ToolName>) -> ShimDir {
        let key = Digest::of(serde_json::json!([scope, named_tools, os::user()]).to_string());
        ShimDir::inside(self.dir.join(PROJECTS).join(key.short()))
    }

    /// Makes `shims` hold exactly these commands, as copies of the hatpin that `settings` names. If it already does,
    /// nothing is written, so this also works on a read-only filesystem.
    pub fn fill(&self, shims: &ShimDir, settings: &ShimSettings, commands: &BTreeSet<CommandName>) -> io::Result<()> {
        let hatpin = Path::new(&settings.hatpin);
        let original = fs::metadata(hatpin)?;

        shims.save_settings(settings)?;
        files::create_shared_dirs(&shims.path())?;
        shims.remove_all_but(commands)?;
        for command in commands {
            if !is_copy_of(&shims.shim(command), &original)? {
                shims.link(command, &self.private_copy_of(hatpin)?)?;
            }
        }
        Ok(())
    }

    /// Removes the shim directories of projects whose manifest is gone.
    pub fn remove_orphaned_projects(&self) -> io::Result<()> {
        for name in files::names_in(&self.dir.join(PROJECTS))? {
            let shims = ShimDir::inside(self.dir.join(PROJECTS).join(name));
            if let Ok(ShimSettings { scope: Scope::Project(scope), .. }) = shims.settings()
                && let Some(manifest) = scope.manifest
                && !files::is_present(Path::new(&manifest))?
            {
                files::remove(shims.root())?;
            }
        }
        Ok(())
    }

    fn private_copy_of(&self, hatpin: &Path) -> io::Result<PathBuf> {
        let copy = self.dir.join(format!("hatpin-{}", os::user()));
        if is_copy_of(&copy, &fs::metadata(hatpin)?)? {
            return Ok(copy);
        }
        let temporary = copy.with_added_extension(std::process::id().to_string());
        files::remove(&temporary)?;
        let copied = copy_executable(hatpin, &temporary).and_then(|()| {
            fs::rename(&temporary, &copy).or_else(|_| {
                self.user_shims().move_aside(&copy)?;
                os::rename(&temporary, &copy)
            })
        });
        let _ = files::remove(&temporary);
        copied.map(|()| copy)
    }
}
