//! Decides what a confined probe may see: the system's programs and libraries, the runtimes, and its own files.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{
    model::Env,
    sys::{confine::SandboxPolicy, files, os, program},
};

const SYSTEM_PATHS: &[&str] = &[
    "/bin",
    "/dev/random",
    "/dev/urandom",
    "/etc",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/proc",
    "/sbin",
    "/sys",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib32",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/local",
    "/usr/sbin",
    "/usr/share",
];

/// The directories among those that hold secrets, such as `/etc/shadow` and the host's SSH keys.
const SETTINGS_DIRS: &[&str] = &["/etc", "/usr/local/etc"];

/// What a runtime reads below its prefix. conda's Node does not start without its OpenSSL settings.
const RUNTIME_PATHS: &[&str] = &["lib", "lib64", "share/zoneinfo", "ssl/openssl.cnf", "ssl/cacert.pem"];

const WRITABLE_DEVICES: &[&str] = &["/dev/full", "/dev/null", "/dev/zero"];

/// The policy for a build in the throwaway directory `scratch`. `runtime` is the Python or Node that it was made for.
pub fn sandbox_policy(env: &Env, project: &Path, scratch: &Path, runtime: Option<&Path>) -> io::Result<SandboxPolicy> {
    let mut private: Vec<_> = [project, &env.cwd].into_iter().chain(env.home()).filter_map(real_path).collect();
    for dir in SETTINGS_DIRS.iter().filter_map(real_path) {
        find_secrets(&dir, &mut private);
    }

    let mut wanted: Vec<_> = SYSTEM_PATHS.iter().filter_map(real_path).collect();
    wanted.extend(runtime_paths(env, runtime));
    // The project itself is often on the library path, and must stay private.
    wanted.extend(library_dirs(env).into_iter().filter(|dir| !private.contains(dir)));

    let mut readable = Vec::new();
    for path in wanted {
        grant_except_private(path, &private, &mut readable)?;
    }
    let mut writable: Vec<_> = WRITABLE_DEVICES.iter().map(PathBuf::from).collect();
    writable.push(scratch.to_owned());
    // Programs search this directory to learn which distribution they run on.
    let listable = vec![PathBuf::from("/etc")];
    Ok(SandboxPolicy { readable, listable, writable })
}

/// The files of `runtime`, and of the Node and Python on PATH. Even a native tool may be a script, or start one.
fn runtime_paths(env: &Env, runtime: Option<&Path>) -> Vec<PathBuf> {
    let programs =
        [runtime.map(Path::to_owned), program::on_path("node", env).next(), program::on_path("python3", env).next()];

    let mut paths = Vec::new();
    for program in programs.into_iter().flatten().filter_map(real_path) {
        // The program is PREFIX/bin/NAME.
        if let Some(prefix) = program.ancestors().nth(2) {
            paths.extend(RUNTIME_PATHS.iter().filter_map(|path| real_path(prefix.join(path))));
        }
        paths.push(program);
    }
    paths
}

fn library_dirs(env: &Env) -> Vec<PathBuf> {
    let Some(library_path) = env.var_os("LD_LIBRARY_PATH") else {
        return Vec::new();
    };
    std::env::split_paths(library_path).filter(|dir| dir.is_absolute()).filter_map(real_path).collect()
}

/// Collects what lies below `dir` and is not readable by everyone. A probe runs as the user, who may be root, so the
/// permissions alone would not keep it out.
fn find_secrets(dir: &Path, secrets: &mut Vec<PathBuf>) {
    const READABLE_BY_OTHERS: u32 = 0o004;

    // What this user cannot inspect, the probe cannot read either.
    for path in files::paths_in(dir).unwrap_or_default() {
        let Ok(metadata) = path.symlink_metadata() else {
            continue;
        };
        if os::mode(&metadata).is_some_and(|mode| mode & READABLE_BY_OTHERS == 0) {
            secrets.push(path);
        } else if metadata.is_dir() {
            find_secrets(&path, secrets);
        }
    }
}

/// The path with all links resolved. A path that cannot be resolved is not granted.
fn real_path(path: impl AsRef<Path>) -> Option<PathBuf> {
    path.as_ref().canonicalize().ok()
}

/// Grants `path`, apart from any private path below it, such as a project in `/usr/local/src`. Landlock has no rules
/// that deny, so the other entries of such a directory are granted one by one.
fn grant_except_private(path: PathBuf, private: &[PathBuf], granted: &mut Vec<PathBuf>) -> io::Result<()> {
    let holds_private_path = private.iter().any(|private| private.starts_with(&path) && *private != path);
    if !holds_private_path {
        granted.push(path);
        return Ok(());
    }
    for child in files::paths_in(&path)? {
        // Granting a link would grant its target, wherever that is.
        if !private.contains(&child) && !child.is_symlink() {
            grant_except_private(child, private, granted)?;
        }
    }
    Ok(())
}
