//! Adding a tool from a URL.

use crate::support::*;

#[test]
fn a_url_template_finds_the_servers_spellings() {
    let project = Project::new();
    let go_name = |arch| if arch == "x86_64" { "amd64" } else { "arm64" };
    project.server.put(&format!("/1.2.0/demo_{HOST_OS}_{}", go_name(HOST_ARCH)), script("demo", "1.2.0"));
    project.server.put(&format!("/1.2.0/demo_linux_{}", go_name(OTHER_ARCH)), elf(OTHER_ARCH));
    project.server.put("/stable", "1.2.0\n");
    let (url, upstream) = (project.server.url("/{version}/demo_{os}_{arch}"), project.server.url("/stable"));
    project.hatpin(&format!("add demo --url {url}")).fails(2, "NAME@VERSION");
    project.hatpin(&format!("add demo@9 --url {url}")).fails(2, "/9/demo_linux_amd64");

    project.hatpin(&format!("add demo --url {url} --upstream {upstream}")).ok();
    assert_eq!(artifact_values(&project, "demo", "target").len(), 2);
    project.hatpin("install").ok();
    project.hatpin("outdated").ok().says("1.2.0   1.2.0");
}

#[test]
fn a_plain_url_needs_a_target() {
    let project = Project::new();
    project.server.put("/demo-1.2.0", script("demo", "1.2.0"));
    let url = project.server.url("/demo-1.2.0");
    project.hatpin(&format!("add demo@1.2.0 --url {url}")).fails(2, "--url TARGET=TEMPLATE");
    project.hatpin(&format!("add demo@1.2.0 --url any={url}")).ok();
    assert_eq!(artifact_values(&project, "demo", "url"), [project.server.url("/demo-{version}")]);
    assert_refused(
        &project,
        project.hatpin(&format!("add again@1.2.0 --bin demo --url any={url}")),
        2,
        "both have the command",
    );
}

#[test]
fn one_url_is_added_only_with_the_given_digest() {
    let (project, bytes) = (Project::new(), release("demo", "1.0.0"));
    project.server.put("/demo", &bytes[..]);
    let add = |path: &str, digest: String| {
        project.hatpin(&format!("add demo@1.0.0 --url any={} --sha256 {digest}", project.server.url(path)))
    };
    add("/demo", sha256("other")).fails(4, "--sha256 says");
    add("/demo-{os}", sha256(&bytes)).fails(2, "of one file");
    assert!(project.names_in("work").is_empty());
    add("/demo", sha256(&bytes)).ok().says("matches given-sha256");
}
