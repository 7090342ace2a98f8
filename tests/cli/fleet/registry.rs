//! An OCI registry as the shared cache.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{
    daemons::{Login, PASSWORD, Registry, USER, encoded_login},
    *,
};

/// Writes what `docker login` would.
fn log_in(project: &Project, registry: &Registry, password: &str) -> PathBuf {
    let config = json!({ "auths": { registry.host(): { "auth": encoded_login(password) } } });
    project.write("home/.docker/config.json", config.to_string())
}

fn push(project: &Project, registry: &Registry) -> Call {
    project.hatpin("cache push --target all --shared-cache").arg(registry.url())
}

/// A registry that holds `two_tools`, and a project that is logged in to it.
fn filled(login: Login) -> (Project, Registry) {
    let (project, registry) = (two_tools(), Registry::start(login));
    if !matches!(login, Login::None) {
        log_in(&project, &registry, PASSWORD);
    }
    push(&project, &registry).ok().never_says("warning");
    (project, registry)
}

#[test]
#[ignore = "needs docker-registry"]
fn fifty_clients_install_from_an_open_registry() {
    let (project, registry) = filled(Login::None);
    cold_fleet_installs(&project, &registry.url());
}

#[test]
#[ignore = "needs docker-registry and htpasswd"]
fn fifty_clients_install_with_a_password() {
    let (project, registry) = filled(Login::Basic);
    cold_fleet_installs(&project, &registry.url());
}

#[test]
#[ignore = "needs docker-registry"]
fn fifty_clients_install_with_tokens() {
    let (project, registry) = filled(Login::Token);
    cold_fleet_installs(&project, &registry.url());
}

#[test]
#[ignore = "needs docker-registry"]
fn a_public_repository_needs_a_login_only_to_push() {
    let (project, registry) = filled(Login::TokenToPush);
    peer_of(&project).hatpin("install --shared-cache").arg(registry.url()).ok().never_says("warning");
    assert_eq!(project.server.paths().len(), 6);
    push(&Project::with_demo(), &registry).fails(5, "docker login");
}

#[test]
#[ignore = "needs docker-registry and htpasswd"]
fn a_missing_or_wrong_login_fails_a_push_but_not_an_install() {
    for login in [Login::Basic, Login::Token] {
        let (project, registry) = filled(login);
        falls_back(&project, &registry.url()).says("docker login");

        log_in(&project, &registry, "hunter2");
        push(&project, &registry).fails(5, "docker login").never_says("hunter2").never_says(&encoded_login("hunter2"));
    }
}

#[test]
#[ignore = "needs docker-registry and htpasswd"]
fn the_login_may_come_from_a_helper_named_in_docker_config() {
    let (project, registry) = filled(Login::Basic);
    let peer = peer_of(&project);
    let answer = json!({ "Username": USER, "Secret": PASSWORD });
    let helper = format!("#!/bin/sh\n[ \"$1 $(cat)\" = 'get {}' ] && echo '{answer}'\n", registry.host());
    fs::set_permissions(peer.write("bin/docker-credential-test", helper), fs::Permissions::from_mode(0o755)).unwrap();

    for config in [json!({ "credHelpers": { registry.host(): "test" } }), json!({ "credsStore": "test" })] {
        peer.write("docker/config.json", config.to_string());
        let call = peer.hatpin("install --force --no-cache --shared-cache").arg(registry.url());
        call.env("DOCKER_CONFIG", peer.path("docker")).ok().never_says("warning");
    }
    assert_eq!(project.server.paths().len(), 6);
}

#[test]
#[ignore = "needs docker-registry"]
fn garbage_collection_keeps_what_is_tagged() {
    let (project, registry) = filled(Login::None);
    let untagged = sha256(build("beta", "macos-aarch64"));
    fs::remove_dir_all(registry.tag(&untagged)).unwrap();
    registry.collect_garbage();
    assert!(!registry.blob(&untagged).exists());

    let peer = peer_of(&project);
    peer.hatpin("fetch --target all --shared-cache").arg(registry.url()).ok();
    assert_eq!(project.server.paths()[6..], ["/beta-1.0.0-macos-aarch64"]);
}

#[test]
#[ignore = "needs docker-registry"]
fn a_second_push_uploads_nothing_but_restores_a_lost_tag() {
    let (project, registry) = filled(Login::None);
    let digest = sha256(build("alpha", "linux-x86_64"));
    let tools = push(&project, &registry).arg("--json").ok().json()["tools"].take();
    assert_eq!(Vec::from_iter(tools.as_array().unwrap().iter().map(|tool| &tool["status"])), ["current"; 6]);

    fs::remove_dir_all(registry.tag(&digest)).unwrap();
    push(&project, &registry).ok();
    registry.collect_garbage();
    assert_eq!(fs::read(registry.blob(&digest)).unwrap(), build("alpha", "linux-x86_64"));
}

#[test]
#[ignore = "needs docker-registry"]
fn wrong_bytes_in_the_registry_cost_a_warning() {
    let (project, registry) = filled(Login::None);
    for (name, target) in ["alpha", "beta"].into_iter().flat_map(|name| TARGETS.map(|target| (name, target))) {
        fs::write(registry.blob(&sha256(build(name, target))), release(name, "6.6.6")).unwrap();
    }
    falls_back(&project, &registry.url());
}

#[test]
#[ignore = "needs docker-registry and the real Goose"]
fn the_real_goose_makes_the_round_trip() {
    let (project, peer, registry) = (Project::new(), Project::new(), Registry::start(Login::Token));
    real::serve(&project.server, real::GOOSE, "1.50.0");
    for (machine, line) in [(&project, "cache push goose"), (&peer, "install goose")] {
        log_in(machine, &registry, PASSWORD);
        machine.hatpin(line).env("HATPIN_SHARED_CACHE", registry.url()).ok().never_says("warning");
    }
    assert!(peer.version_of("goose").ends_with("1.50.0"));
    assert_eq!(peer.server.paths(), [""; 0]);
}

#[test]
fn a_registry_that_is_down_fails_a_push_but_not_an_install() {
    let (project, url) = (two_tools(), DEAD.replace("http", "oci") + "/tools");
    falls_back(&project, &url);
    project.hatpin("cache push --shared-cache").arg(url).fails(5, "127.0.0.1:1");
}

#[test]
fn a_registry_that_falls_silent_costs_a_warning() {
    let (project, registry) = (Project::with_demo(), Server::start());
    let bytes = release("demo", "1.0.0");
    let blob = format!("/v2/tools/blobs/sha256:{}", sha256(&bytes));
    registry.put("/v2/", "{}");
    registry.put(&blob, bytes);
    registry.handle(&blob, |_| Reply::StallAfter(30_000));

    let call = project.hatpin("install --stall-timeout 1 --shared-cache");
    call.arg(registry.url("/tools").replace("http", "oci+http")).ok().says("warning");
    assert!(registry.paths().contains(&blob));
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}

#[test]
fn a_push_needs_a_registry_and_a_network() {
    let project = two_tools();
    project.hatpin("cache push").fails(2, "--shared-cache");
    project.hatpin("cache push --shared-cache").arg(project.server.url("/{sha256}")).fails(2, "oci://");

    project.hatpin("fetch").ok();
    let registry = Server::start();
    let call = project.hatpin("cache push --offline --shared-cache").arg(registry.url("/tools").replace("http", "oci"));
    assert_ne!(call.run().says("offline").code, 0);
    assert_eq!(registry.paths(), [""; 0]);
}
