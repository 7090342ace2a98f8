//! What a confined probe may see: the system's programs and libraries, the runtimes, and its own files.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{
    model::Env,
    sys::{confine::SandboxPolicy, files, program},
};

const SYSTEM: &str = "/bin /sbin /lib /lib32 /lib64 /etc /proc /sys /dev/random /dev/urandom \
    /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/share /usr/local \
    /nix/store /gnu/store /home/linuxbrew/.linuxbrew";
/// What a runtime reads under its prefix. conda's Node does not start without its OpenSSL settings.
const OF_A_RUNTIME: [&str; 5] = ["lib", "lib64", "share/zoneinfo", "ssl/openssl.cnf", "ssl/cacert.pem"];
const SINKS: [&str; 2] = ["/dev/null", "/dev/zero"];

/// For a build in the throwaway directory `scratch`. `runtime` is the Python or Node that it was made for.
pub fn sandbox_policy(env: &Env, project: &Path, scratch: &Path, runtime: Option<&Path>) -> io::Result<SandboxPolicy> {
    // A native tool may be a script, or start one.
    let usual = ["node", "python3"].into_iter().filter_map(|name| program::on_path(name, env).next());
    let mut wanted: Vec<_> = SYSTEM.split_whitespace().map(PathBuf::from).collect();
    for program in runtime.map(Path::to_owned).into_iter().chain(usual).filter_map(real) {
        let prefix = program.ancestors().nth(2).unwrap_or(&program);
        wanted.extend(OF_A_RUNTIME.map(|part| prefix.join(part)).into_iter().chain([program.clone()]));
    }
    wanted.extend(
        env.var_os("LD_LIBRARY_PATH").into_iter().flat_map(std::env::split_paths).filter(|it| it.is_absolute()),
    );

    let private = [project, &env.cwd].into_iter().chain(env.home()).filter_map(real).collect::<Vec<_>>();
    let mut readable = Vec::new();
    for path in wanted.into_iter().filter_map(real) {
        around(path, &private, &mut readable)?;
    }
    Ok(SandboxPolicy { readable, writable: SINKS.map(PathBuf::from).into_iter().chain([scratch.to_owned()]).collect() })
}

/// What cannot be resolved is not granted.
fn real(path: impl AsRef<Path>) -> Option<PathBuf> {
    path.as_ref().canonicalize().ok()
}

/// Landlock only grants, so a directory that holds a private one, as `/usr/local/src` may, is granted piece by piece.
fn around(path: PathBuf, private: &[PathBuf], granted: &mut Vec<PathBuf>) -> io::Result<()> {
    if !private.iter().any(|private| private.starts_with(&path) && *private != path) {
        granted.push(path);
        return Ok(());
    }
    for child in files::names_in(&path)?.into_iter().map(|name| path.join(name)) {
        if !private.contains(&child) && real(&child).as_ref() == Some(&child) {
            around(child, private, granted)?;
        }
    }
    Ok(())
}
