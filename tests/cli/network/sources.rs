//! URLs, npm packages, alternative sources and mirrors.

use serde_json::json;

use crate::support::*;

fn pin_alternatives(project: &Project, sources: &[&str], bytes: &[u8]) {
    let artifacts: String = sources.iter().map(|source| artifact("demo", "any", source, bytes, "")).collect();
    project.write_manifest(tool("demo", "1.0.0", "") + &artifacts);
}

fn npm_project() -> (Project, Vec<u8>) {
    let (project, bytes) = (Project::new(), release("demo", "1.0.0"));
    pin_alternatives(&project, &["@team/demo@{version}"], &bytes);
    (project, bytes)
}

#[test]
fn a_package_at_the_usual_path_costs_one_request() {
    let (project, bytes) = npm_project();
    project.server.put_package("@team/demo", "1.0.0", bytes);
    project.hatpin("install").ok();
    assert_eq!(project.server.paths(), ["/@team/demo/-/demo-1.0.0.tgz"]);
}

#[test]
fn a_package_elsewhere_is_found_through_its_metadata() {
    let (project, bytes) = npm_project();
    project.server.put("/blobs/7", bytes);
    let listing = json!({ "versions": { "1.0.0": { "dist": { "tarball": project.server.url("/blobs/7") } } } });
    project.server.put("/@team%2fdemo", listing.to_string());
    project.hatpin("install").ok();
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}

#[test]
fn npm_settings_are_layered_as_npm_does() {
    let (project, bytes) = npm_project();
    let registry_used = |call: Call| {
        call.ok();
        project.server.paths().pop().unwrap().split('/').nth(1).unwrap().to_owned()
    };
    let install = || project.hatpin("install --force --no-cache").without("npm_config_registry");
    let at = |name: &str| {
        project.server.put(&format!("/{name}/@team/demo/-/demo-1.0.0.tgz"), bytes.clone());
        project.server.url(&format!("/{name}"))
    };

    project.write("home/.npmrc", format!("\u{feff}registry = {}\r\n; a comment\r\n", at("user")));
    assert_eq!(registry_used(install()), "user");
    project.write("work/.npmrc", "registry=${WHERE}\n");
    assert_eq!(registry_used(install().env("WHERE", at("project"))), "project");
    assert_eq!(registry_used(install().env("NPM_CONFIG_REGISTRY", at("variable"))), "variable");
    project.write("home/.npmrc", format!("@team:registry={}/\n", at("scope")));
    assert_eq!(registry_used(install().env("npm_config_registry", DEAD)), "scope");
}

#[test]
fn a_registry_that_is_no_url_is_not_replaced_by_the_default() {
    let (project, _) = npm_project();
    project.hatpin("install").env("npm_config_registry", "localhost").fails(2, "registry setting is not a URL");
}

#[test]
fn alternatives_are_tried_in_order_and_a_cached_one_before_any_request() {
    let (project, bytes) = (Project::new(), release("demo", "1.0.0"));
    project.server.put_package("demo", "1.0.0", bytes.clone());
    pin_alternatives(&project, &[DEAD, &project.server.url("/absent"), "demo@{version}"], &bytes);

    project.hatpin("install").ok().says("cannot connect").says("404").never_says("trying again");
    project.hatpin("install --force").verbose().ok().says("from the cache");
    assert_eq!(project.server.paths(), ["/absent", "/demo/-/demo-1.0.0.tgz"]);
}

#[test]
fn a_host_that_never_completes_the_connection_gives_way() {
    let (project, bytes) = (Project::new(), release("demo", "1.0.0"));
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    project.server.put_package("demo", "1.0.0", bytes.clone());
    pin_alternatives(&project, &[&format!("https://{}/demo", silent.local_addr().unwrap()), "demo@{version}"], &bytes);
    project.hatpin("install --stall-timeout 86400").ok().says("no connection in time; trying the next source");
}

#[test]
fn wrong_bytes_are_not_passed_over_for_the_next_alternative() {
    let (project, bytes) = (Project::new(), release("demo", "1.0.0"));
    project.server.put("/first", "altered");
    project.server.put_package("demo", "1.0.0", bytes.clone());
    pin_alternatives(&project, &[&project.server.url("/first"), "demo@{version}"], &bytes);

    project.hatpin("install").run().exits(4);
    assert_eq!(project.server.paths(), ["/first"]);
    project.hatpin("install --source npm").ok();
}

#[test]
fn every_unreachable_source_is_named() {
    let project = Project::new();
    pin_alternatives(&project, &[DEAD, "demo@{version}"], b"");
    let run = project.hatpin("install --quiet").fails(5, "no source gave the file");
    run.says(&format!("{DEAD}/: cannot connect")).says("404");
}

#[test]
fn a_mirror_rewrites_the_url_and_leaves_the_pins_alone() {
    let (project, bytes) = (Project::new(), release("demo", "1.0.0"));
    project.server.put("/gh/team/demo.tgz", bytes.clone());
    pin_alternatives(&project, &["https://github.com/team/demo.tgz"], &bytes);
    let before = project.manifest();

    project.hatpin("install --mirror").arg(format!("https://github.com/={}", project.server.url("/gh"))).ok();
    assert_eq!(project.manifest(), before);
    // The cache remembers the source and not the mirror.
    project.hatpin("install --force --offline").ok();
    project.hatpin("install --mirror https://me:hunter2@nowhere").fails(2, "FROM=TO").never_says("hunter2");
}

#[test]
fn a_mirror_on_disk_works_offline() {
    let (project, bytes) = (Project::new(), release("demo", "1.0.0"));
    project.write("mirror/team/demo.tgz", &bytes);
    pin_alternatives(&project, &["https://github.com/team/demo.tgz"], &bytes);
    let mirror = format!("https://github.com/=file://{}/", project.path("mirror").display());
    project.hatpin("install --offline --mirror").arg(mirror).ok();

    pin_alternatives(&project, &["https://github.com/renamed/demo.tgz"], &bytes);
    project.hatpin("fetch --offline").fails(5, "cached, but from another source");
}

#[test]
fn a_file_url_works_offline() {
    let (project, bytes) = (Project::new(), release("demo", "1.0.0"));
    let url = url::Url::from_file_path(project.write("my files/demo.tgz", &bytes)).unwrap();
    pin_alternatives(&project, &[url.as_str()], &bytes);
    project.hatpin("install --offline").ok();
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}
