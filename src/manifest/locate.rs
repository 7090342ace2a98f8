use std::{os::unix::fs::MetadataExt, path::Path};

use fs_err as fs;

use super::{FILE_NAME, Manifest, Origin};
use crate::{
    model::{Code, Result, limits},
    sys::files,
};

impl Manifest {
    /// The named manifest, else the nearest at or above `cwd`, else the built-in catalog.
    pub fn locate(named: Option<&Path>, cwd: &Path) -> Result<Self> {
        if let Some(path) = named {
            return Self::read(path);
        }
        let Some(dir) = cwd.ancestors().find(|dir| files::is_present(&dir.join(FILE_NAME))) else {
            return Self::catalog();
        };
        let path = dir.join(FILE_NAME);
        if dir != cwd {
            refuse_if_a_strangers(&path)?;
        }
        Self::read(&path)
    }

    pub fn catalog() -> Result<Self> {
        Self::parse(Origin::Catalog, include_str!("../../pins.toml").to_owned())
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bad = |why: String| Code::BadManifest.because(why);
        let bytes = fs::File::open(path)
            .and_then(|file| files::read_up_to(file, limits::MANIFEST_BYTES))
            .map_err(|error| bad(error.to_string()).hint("pass --manifest the path of a pins.toml"))?
            .ok_or_else(|| {
                let limit = limits::MANIFEST_BYTES / limits::MIB;
                bad(format!("{} is larger than the limit of {limit} MiB", path.display()))
                    .hint("check that it is the right file, or split it")
            })?;
        let text = String::from_utf8(bytes)
            .map_err(|error| bad(format!("{} is not UTF-8 text: {error}", path.display())).hint("save it as UTF-8"))?;
        Self::parse(Origin::File(path.to_owned()), text)
    }
}

/// Anyone can plant a manifest in a shared parent such as /tmp, and a manifest chooses what runs.
fn refuse_if_a_strangers(path: &Path) -> Result<()> {
    let user = rustix::process::geteuid().as_raw();
    for owner in [fs::symlink_metadata(path)?.uid(), fs::metadata(path)?.uid()] {
        if owner != user && owner != 0 {
            return Err(Code::BadManifest
                .because(format!("{} belongs to another user (uid {owner})", path.display()))
                .hint("if you trust it, name it with --manifest"));
        }
    }
    Ok(())
}
