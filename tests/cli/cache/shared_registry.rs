//! An OCI registry as the shared cache, and `cache push`.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use serde_json::json;

use crate::support::{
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
    let (project, registry) = (project_with_two_tools(), Registry::start(login));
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
    assert_fifty_clients_install(&project, &registry.url());
}

#[test]
#[ignore = "needs docker-registry and htpasswd"]
fn fifty_clients_install_with_a_password() {
    let (project, registry) = filled(Login::Basic);
    assert_fifty_clients_install(&project, &registry.url());
}

#[test]
#[ignore = "needs docker-registry"]
fn fifty_clients_install_with_tokens() {
    let (project, registry) = filled(Login::Token);
    assert_fifty_clients_install(&project, &registry.url());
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
        assert_falls_back_to_upstream(&project, &registry.url()).says("docker login");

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
    let untagged = sha256(build_for("beta", "macos-aarch64"));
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
    let digest = sha256(build_for("alpha", "linux-x86_64"));
    let tools = push(&project, &registry).arg("--json").ok().json()["tools"].take();
    assert_eq!(Vec::from_iter(tools.as_array().unwrap().iter().map(|tool| &tool["status"])), ["current"; 6]);

    fs::remove_dir_all(registry.tag(&digest)).unwrap();
    push(&project, &registry).ok();
    registry.collect_garbage();
    assert_eq!(fs::read(registry.blob(&digest)).unwrap(), build_for("alpha", "linux-x86_64"));
}

#[test]
#[ignore = "needs docker-registry"]
fn wrong_bytes_in_the_registry_cost_a_warning() {
    let (project, registry) = filled(Login::None);
    for (name, target) in ["alpha", "beta"].into_iter().flat_map(|name| BUILD_TARGETS.map(|target| (name, target))) {
        fs::write(registry.blob(&sha256(build_for(name, target))), release(name, "6.6.6")).unwrap();
    }
    assert_falls_back_to_upstream(&project, &registry.url());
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
    let (project, url) = (project_with_two_tools(), DEAD.replace("http", "oci") + "/tools");
    assert_falls_back_to_upstream(&project, &url);
    project.hatpin("cache push --shared-cache").arg(url).fails(5, "127.0.0.1:1");
}

/// A stand-in that holds `demo`, the blob's path, and the address for hatpin.
fn stand_in() -> (Server, String, String) {
    let (registry, bytes) = (Server::start(), release("demo", "1.0.0"));
    let blob = format!("/v2/tools/blobs/sha256:{}", sha256(&bytes));
    registry.put("/v2/", "{}");
    registry.put(&blob, bytes);
    let url = format!("oci://{}/tools", registry.host());
    (registry, blob, url)
}

/// Has the stand-in hand out tokens that spell their number and their scope.
fn hand_out_tokens(registry: &Server) {
    let challenge = format!(r#"Bearer realm="{}",service="test""#, registry.url("/token"));
    registry.handle("/v2/", move |_| Reply::With(401, vec![("www-authenticate", challenge.clone())], Vec::new()));
    let server = registry.clone();
    registry.handle("/token", move |request| {
        let number = server.paths().iter().filter(|path| path.starts_with("/token")).count();
        Reply::body(json!({ "access_token": format!("{number}{}", request.path) }).to_string())
    });
}

#[test]
fn a_registry_that_falls_silent_costs_a_warning() {
    let (project, (registry, blob, url)) = (Project::with_demo(), stand_in());
    registry.script(&blob, [Reply::StallAfter(30_000), Reply::StallAfter(0)]);
    project.hatpin("install --stall-timeout 1 --shared-cache").arg(url).ok().says("warning").says("silent");
    assert_eq!(project.server.paths(), ["/demo-1.0.0"]);
}

#[test]
fn a_pull_is_tried_again_and_resumes() {
    let (project, (registry, blob, url)) = (Project::with_demo(), stand_in());
    registry.script(&blob, [Reply::status(503), Reply::CutAfter(4096), Reply::CutAfter(100)]);
    project.hatpin("install --shared-cache").arg(url).ok().never_says("warning");
    let starts: Vec<_> = registry.requests()[1..].iter().map(Request::range_start).collect();
    assert_eq!(starts, [None, None, Some(4096), Some(4196)]);
    assert_eq!(project.server.paths(), [""; 0]);
}

#[test]
#[ignore = "needs root"]
fn a_pull_needs_no_ca_store() {
    let (project, (_registry, _, url)) = (Project::with_demo(), stand_in());
    let story = "mount -t tmpfs none /etc/ssl && mount -t tmpfs none /usr/lib/ssl && exec \"$0\" install";
    project.call("unshare").args(["--mount", "sh", "-c", story, HATPIN]).env("HATPIN_SHARED_CACHE", url).ok();
    assert_eq!(project.server.paths(), [""; 0]);
}

#[test]
fn a_token_that_has_expired_is_renewed_and_stays_with_the_registry() {
    let (project, (registry, blob, url), storage) = (Project::with_demo(), stand_in(), Server::start());
    hand_out_tokens(&registry);
    storage.put("/blob", release("demo", "1.0.0"));
    let onward = storage.url("/blob");
    registry.handle(&blob, move |request| match request.header("authorization") {
        Some("Bearer 2/token?service=test&scope=repository%3Atools%3Apull") => Reply::redirect(&onward),
        _ => Reply::status(401),
    });
    project.hatpin("install --shared-cache").arg(url).ok().never_says("warning");
    assert_eq!(storage.requests()[0].header("authorization"), None);
}

/// Quay creates a repository when a token to push is asked for, and refuses all else until then.
#[test]
fn a_first_push_asks_only_for_a_token_to_push_and_survives_a_failed_upload() {
    let (project, (registry, blob, url)) = (Project::with_demo(), stand_in());
    let bytes = release("demo", "1.0.0");
    hand_out_tokens(&registry);
    registry.handle(&blob, |request| match request.header("authorization") {
        Some(token) if token.ends_with("pull%2Cpush") => Reply::status(404),
        _ => Reply::status(401),
    });
    let started = Reply::With(202, vec![("location", "/upload?state=a%3Db".to_owned())], Vec::new());
    registry.handle("/v2/tools/blobs/uploads/", move |_| started.clone());
    registry.script("/upload", [503, 201, 201].map(Reply::status));
    registry.script(&format!("/v2/tools/manifests/sha256-{}", sha256(&bytes)), [Reply::status(201)]);

    project.hatpin("cache push --shared-cache").arg(url).ok().never_says("warning");
    let puts: Vec<_> = registry.requests().into_iter().filter(|request| request.method == "PUT").collect();
    assert_eq!(puts[1].path, format!("/upload?state=a%3Db&digest=sha256%3A{}", sha256(&bytes)));
    assert!(puts[1].body == bytes && puts[2].body == b"{}");
    let manifest: serde_json::Value = serde_json::from_slice(&puts[3].body).unwrap();
    assert_eq!(manifest["layers"][0]["size"], bytes.len());
}

#[test]
fn a_push_needs_a_registry_and_a_network() {
    let project = project_with_two_tools();
    project.hatpin("cache push").fails(2, "--shared-cache");
    project.hatpin("cache push --shared-cache").arg(project.server.url("/{sha256}")).fails(2, "oci://");

    project.hatpin("fetch").ok();
    let registry = Server::start();
    let call = project.hatpin("cache push --offline --shared-cache").arg(registry.url("/tools").replace("http", "oci"));
    assert_ne!(call.run().says("offline").code, 0);
    assert_eq!(registry.paths(), [""; 0]);
}
