//! Lets hatpin choose its bin directory as it does for users, without putting the system's directories at risk.
//!
//! Tests may run as root with `/usr/bin` on PATH, and hatpin installs there if it finds nothing better. So every call
//! starts out with `HATPIN_BIN_DIR` set to the project's `bin`, and loses the variable only if the default is sure to
//! be that same directory. A test that needs a named directory passes `--bin-dir`.

use std::{
    ffi::OsStr,
    fs,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::{Path, PathBuf},
    process::Command,
};

use super::HATPIN;

/// Removes `HATPIN_BIN_DIR` from a command that is about to start, if hatpin will choose that directory anyway.
pub(super) fn use_default_bin_dir_if_safe(command: &mut Command) {
    // A script or a wrapper could change PATH or the directory before it starts hatpin.
    if command.get_program() != HATPIN {
        return;
    }
    let (Some(bin), Some(path)) = (variable(command, "HATPIN_BIN_DIR"), variable(command, "PATH")) else {
        return;
    };
    let bin = Path::new(bin);
    let dirs: Vec<PathBuf> = std::env::split_paths(path).collect();
    if dirs[0] != bin || dirs[1..].iter().any(|dir| is_preferred(dir)) {
        return;
    }

    // hatpin passes over a directory that does not exist. If it cannot be made, the next check fails.
    let _ = fs::DirBuilder::new().mode(0o755).create(bin);
    if is_acceptable(bin) {
        command.env_remove("HATPIN_BIN_DIR");
    }
}

fn variable<'a>(command: &'a Command, name: &str) -> Option<&'a OsStr> {
    let (_, value) = command.get_envs().find(|(key, _)| *key == name)?;
    value
}

/// Whether hatpin could take this directory even though another comes before it on PATH.
fn is_preferred(dir: &Path) -> bool {
    let Ok(dir) = dir.canonicalize() else {
        return false;
    };
    let is_usual_for_root = Path::new("/usr/local/bin").canonicalize().is_ok_and(|usual| usual == dir);
    is_usual_for_root || dir.join(".hatpin").exists()
}

/// Whether hatpin takes this directory when it comes first on PATH.
fn is_acceptable(dir: &Path) -> bool {
    let has_usual_mode =
        dir.metadata().is_ok_and(|found| found.is_dir() && found.permissions().mode() & 0o777 == 0o755);
    let is_writable = rustix::fs::access(dir, rustix::fs::Access::WRITE_OK).is_ok();
    let is_virtual_env = dir.join("../pyvenv.cfg").exists() || dir.join("../conda-meta").exists();
    dir.ends_with("bin") && has_usual_mode && is_writable && !is_virtual_env
}

#[test]
fn the_variable_stays_wherever_the_default_could_be_another_directory() {
    use super::{Call, Project};

    // Nothing is started, so a wrong answer harms no directory.
    let uses_default = |mut call: Call| {
        use_default_bin_dir_if_safe(&mut call.0);
        variable(&call.0, "HATPIN_BIN_DIR").is_none()
    };
    let project = Project::new();
    let bin = project.path("bin");
    let with_path = |path: String| project.hatpin("install").env("PATH", path);

    assert!(uses_default(project.hatpin("install")));
    assert!(!uses_default(project.call("sh")));
    assert!(!uses_default(with_path(format!("/usr/bin:{}", bin.display()))));
    if Path::new("/usr/local/bin").exists() {
        assert!(!uses_default(with_path(format!("{}:/usr/local/bin", bin.display()))));
    }

    project.write("used/.hatpin/file", "");
    assert!(!uses_default(with_path(format!("{}:{}", bin.display(), project.path("used").display()))));

    fs::set_permissions(&bin, fs::Permissions::from_mode(0o777)).unwrap();
    assert!(!uses_default(project.hatpin("install")));
}
