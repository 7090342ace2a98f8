//! `hatpin image`.

mod base;
mod layers;
mod push;
mod real_agents;
mod runtimes;

use crate::support::{image::Layout, *};

const BOTH_ARCHITECTURES: [&str; 2] = ["amd64", "arm64"];

/// The layout that `--to out` writes.
fn layout(project: &Project) -> Layout {
    Layout(project.path("work/out"))
}

/// Pins `alpha` 1.0.0, and `beta` at this version.
fn pin_alpha_and_beta(project: &Project, beta: &str) {
    let publish = |name, version| project.publish(name, version, &release(name, version), "", "");
    project.write_manifest(publish("alpha", "1.0.0") + &publish("beta", beta));
}

fn project_with_alpha_and_beta() -> Project {
    let project = Project::new();
    pin_alpha_and_beta(&project, "1.0.0");
    project
}
