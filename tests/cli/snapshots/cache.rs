//! The commands that fill, describe and empty the cache.

use super::{demo_project, installed_project, pin_demo, plain_release, three_tool_project};
use crate::support::*;

#[test]
fn fetch() {
    snapshot_text_and_json("cache/fetch", |transcript| {
        let project = three_tool_project();
        transcript.run(&project, "fetch alpha");
        transcript.run(&project, "fetch");
    });
}

#[test]
fn fetch_unpack() {
    snapshot_text_and_json("cache/fetch-unpack", |transcript| {
        let project = demo_project();
        transcript.run(&project, "fetch --unpack");
    });
}

#[test]
fn dir() {
    snapshot_text_and_json("cache/dir", |transcript| {
        let project = Project::new();
        transcript.run(&project, "cache dir");
    });
}

#[test]
fn key() {
    snapshot_text_and_json("cache/key", |transcript| {
        let project = demo_project();
        transcript.run(&project, "cache key");
    });
}

#[test]
fn prune() {
    snapshot_text_and_json("cache/prune", |transcript| {
        let project = installed_project();
        pin_demo(&project, "2.0.0");
        project.hatpin("fetch").ok();
        transcript.run(&project, "cache prune --unpinned --dry-run");
        transcript.run(&project, "cache prune --unpinned");
    });
}

#[test]
fn push() {
    snapshot_text_and_json("cache/push", |transcript| {
        let project = demo_project();
        serve_empty_registry(&project.server);
        let registry = format!("oci://{}/team/cache", project.server.host());
        transcript.record(&project, project.hatpin("cache push --shared-cache").arg(registry));
    });
}

/// An OCI registry that has nothing, and accepts the upload of `demo` 1.0.0.
fn serve_empty_registry(server: &Server) {
    server.put("/v2/", "{}");

    let accepted = Reply::With(202, vec![("location", "/upload".to_owned())], Vec::new());
    server.handle("/v2/team/cache/blobs/uploads/", move |_| accepted.clone());
    server.handle("/upload", |_| Reply::status(201));

    let manifest = format!("/v2/team/cache/manifests/sha256-{}", sha256(plain_release("demo", "1.0.0")));
    server.handle(&manifest, |request| Reply::status(if request.method == "PUT" { 201 } else { 404 }));
}
