//! Each project runs its own versions: `run`, `env`, a tool's variables and pinned runtimes.

mod real;
mod run;
mod runtimes;
mod shells;
mod variables;

use std::fs;

use crate::support::*;

/// Starts the manifest with `format = 2` and these keys.
fn to_format_2(project: &Project, keys: &str) {
    project.write_manifest(format!("format = 2\n{keys}\n{}", project.manifest()));
}

/// Runs a script in `dir`, with the hatpin under test on PATH.
fn shell(project: &Project, program: &str, dir: &str, script: &str) -> Call {
    let hatpin_dir = std::path::Path::new(HATPIN).parent().unwrap();
    let mut call =
        project.call(program).args(["-c", script]).env("PATH", format!("{}:/usr/bin:/bin", hatpin_dir.display()));
    call.0.current_dir(project.path(dir));
    call
}
