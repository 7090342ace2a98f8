//! Whole transcripts of what users see: each command's help and normal output, and each error.
//!
//! The snapshots are in `expected`. `support::Transcript` records them, and says how to update them.

mod cache;
mod errors;
mod help;
mod installing;
mod maintaining;
mod reporting;
mod running;

use serde_json::Value;

use crate::support::*;

/// A release that is not compressed, so that its size and digest are the same on every machine.
fn plain_release(name: &str, version: &str) -> Vec<u8> {
    tar(&[(name, 0o755, &script(name, version)), ("share/notes", 0o644, version.as_bytes())])
}

/// Publishes and pins `demo` at this version.
fn pin_demo(project: &Project, version: &str) {
    project.pin(version, &plain_release("demo", version), "description = 'A demo'\nlicense = 'MIT'");
}

/// A project that pins `demo` 1.0.0.
fn demo_project() -> Project {
    let project = Project::new();
    pin_demo(&project, "1.0.0");
    project
}

/// A project that has installed `demo` 1.0.0.
fn installed_project() -> Project {
    let project = demo_project();
    project.hatpin("install").ok();
    project
}

/// A project that pins `alpha`, `beta` and the optional `extra`.
fn three_tool_project() -> Project {
    let project = Project::new();
    let mut manifest = String::new();
    for (name, keys) in [("alpha", ""), ("beta", ""), ("extra", "optional = true")] {
        manifest += &project.publish(name, "1.0.0", &plain_release(name, "1.0.0"), keys, "");
    }
    project.write_manifest(manifest);
    project
}

/// A project that pins `demo` 1.0.0 from GitHub, where 2.0.0 is out.
fn github_project() -> Project {
    let project = Project::new();
    let publish = |version: &str| -> Value {
        github_release(&project, &format!("v{version}"), &[("demo.tar", &plain_release("demo", version))])
    };
    serve_releases(&project, vec![publish("2.0.0"), publish("1.0.0")]);

    let url = project.server.url("/acme/demo/releases/download/v{version}/demo.tar");
    let tables = tool("demo", "1.0.0", "") + &artifact("demo", "any", &url, &plain_release("demo", "1.0.0"), "");
    project.write_manifest(format!("format = 2\n\n{tables}"));
    project
}
