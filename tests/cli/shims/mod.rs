//! `shims` and `trust`, and the shims themselves.

mod real_agents;
mod starting;
mod trust;

use crate::support::*;

/// Runs a script in `dir` as a user whose profile has put the shims first on PATH.
fn with_shims(project: &Project, dir: &str, script: &str) -> Call {
    shell(project, &format!("PATH=\"$(hatpin shims):$PATH\"\n{script}")).in_dir(project.path(dir))
}

/// Writes a manifest that pins `demo` in `dir`, and trusts it.
fn trusted_demo(project: &Project, dir: &str, version: &str) {
    project.write(&format!("{dir}/pins.toml"), project.publish("demo", version, &release("demo", version), "", ""));
    project.hatpin("trust").in_dir(project.path(dir)).ok();
}
