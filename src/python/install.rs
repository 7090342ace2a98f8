//! Has uv or pip put verified wheels into a new virtual environment.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use fs_err::{self as fs, os::unix::fs::symlink};

use super::{Interpreter, relocate};
use crate::{
    model::{Code, Env, Reporter, Result},
    sys::{files, program},
};

/// Makes the environment at `tree`, and returns its site-packages. The caller must remove `scratch`.
pub fn install(
    python: &Interpreter,
    wheels: &[PathBuf],
    tree: &Path,
    scratch: &Path,
    env: &Env,
    reporter: Reporter,
) -> Result<PathBuf> {
    let site = tree.join(format!("lib/python{}/site-packages", python.series));
    let [inner_python, settings, lib64] = ["bin/python", "pyvenv.cfg", "lib64"].map(|name| tree.join(name));
    files::create_dirs(&site)?;
    files::create_dir(&tree.join("bin"))?;
    // The Python on PATH may itself be a virtual environment's.
    let base = fs::canonicalize(&python.path)?;
    symlink(&base, &inner_python)?;
    // Some systems keep compiled packages there, and the tree must not depend on that.
    symlink("lib", &lib64)?;
    let home = base.parent().unwrap_or(tree).display();
    fs::write(&settings, format!("home = {home}\n{}", relocate::SETTINGS))?;

    let (name, mut command) = match program::on_path("uv", env).next() {
        Some(uv) => ("uv", with_uv(&uv, &inner_python, &scratch.join("uv"))),
        None => ("pip", with_pip(python, &inner_python)?),
    };
    // The user's settings could add packages, or send these elsewhere.
    let is_setting = |name: &&str| ["UV_", "PIP_", "PYTHON"].iter().any(|prefix| name.starts_with(prefix));
    for name in env.names().filter(|name| is_setting(name) && *name != "PYTHONHOME") {
        command.env_remove(name);
    }
    command.env("PIP_CONFIG_FILE", "/dev/null").env("TMPDIR", scratch);
    reporter.step(format!("installing with {name}"));
    command.args(["--quiet", "--no-index", "--no-deps"]).args(wheels);
    program::run(name, &mut command, "if it says that a wheel is not supported, this system is too old for the tool")?;

    [inner_python, settings, lib64].iter().try_for_each(fs::remove_file)?;
    relocate::relocate(tree, &site, python.series)?;
    Ok(site)
}

fn with_uv(uv: &Path, inner_python: &Path, cache: &Path) -> Command {
    let mut command = Command::new(uv);
    // The links are to a throwaway cache, so none is left shared.
    command.args(["pip", "install", "--no-config", "--offline", "--link-mode=hardlink", "--python"]);
    command.arg(inner_python).arg("--cache-dir").arg(cache);
    command
}

/// Runs the outer Python's pip inside the environment, in the one way that old pips allow too.
fn with_pip(python: &Interpreter, inner_python: &Path) -> Result<Command> {
    let place =
        program::answer(Command::new(&python.path).args(["-c", "import pip; print(pip.__path__[0])"]).current_dir("/"));
    let place = place.ok_or_else(|| {
        Code::NoRuntime
            .because(format!("uv is not on PATH, and {} has no pip", python.path.display()))
            .hint("install either; on Debian and Ubuntu, pip is the package python3-pip")
    })?;
    let mut command = Command::new(inner_python);
    command.arg(place.trim_end_matches('\n'));
    command.args(["install", "--ignore-installed", "--no-compile", "--no-cache-dir", "--disable-pip-version-check"]);
    Ok(command)
}
