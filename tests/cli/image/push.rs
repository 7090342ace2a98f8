//! `--to oci://`, against a registry that can misbehave and against a real one.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

use super::{BOTH_ARCHITECTURES, pin_alpha_and_beta, project_with_alpha_and_beta};
use crate::support::{
    daemons::{Login, PASSWORD, Registry, encoded_login},
    image::{BaseEntry, base_layer, serve_base},
    *,
};

const UPLOADS: &str = "/v2/agents/blobs/uploads/";
const TAG: &str = "/v2/agents/manifests/1";

/// Makes `server` accept pushes to `agents:1`, and returns that address. `refuse` may answer an upload's request first.
fn accept_pushes(server: &Server, refuse: impl Fn(&Request) -> Option<u16> + Send + Sync + 'static) -> String {
    let sessions = Arc::new(Mutex::new(HashMap::<String, Vec<u8>>::new()));
    let storage = server.clone();
    server.handle(UPLOADS, move |request| {
        if let Some(status) = refuse(request) {
            return Reply::status(status);
        }
        let query = request.path.split_once('?').unwrap_or_default().1;
        let query: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let mut sessions = sessions.lock().unwrap();
        let id = query.get("id").cloned().unwrap_or_else(|| sessions.len().to_string());
        let received = sessions.entry(id.clone()).or_default();
        if let Some(range) = request.header("content-range") {
            assert_eq!(range, format!("{}-{}", received.len(), received.len() + request.body.len() - 1));
        }
        received.extend(&request.body);
        if let Some(digest) = query.get("digest") {
            assert_eq!(*digest, format!("sha256:{}", sha256(&received)));
            storage.put(&format!("/v2/agents/blobs/{digest}"), "");
            return Reply::status(201);
        }
        Reply::With(202, vec![("location", format!("{UPLOADS}?id={id}"))], Vec::new())
    });
    server.handle(TAG, |_| Reply::status(201));
    format!("oci://{}/agents:1", server.host())
}

fn count_uploads(server: &Server) -> usize {
    server.requests().iter().filter(|request| request.method == "PUT" && request.path.starts_with(UPLOADS)).count()
}

#[test]
fn only_the_missing_blobs_are_uploaded_and_the_tag_moves_last() {
    let project = project_with_alpha_and_beta();
    let registry = Server::start();
    let destination = accept_pushes(&registry, |_| None);

    let digest = project.hatpin("image -q --to").arg(&destination).ok().stdout;
    assert_eq!(count_uploads(&registry), 3);
    let last = registry.requests().pop().unwrap();
    assert_eq!((last.path.as_str(), format!("sha256:{}\n", sha256(&last.body))), (TAG, digest));

    pin_alpha_and_beta(&project, "2.0.0");
    project.hatpin("image --to").arg(&destination).ok();
    assert_eq!(count_uploads(&registry), 5, "one layer and the configuration are new");
}

#[test]
fn an_upload_is_retried_and_one_that_keeps_failing_leaves_the_tag() {
    let project = Project::with_demo();
    let registry = Server::start();
    let destination = accept_pushes(&registry, |request| if request.method == "PUT" { Some(403) } else { None });
    project.hatpin("image --to").arg(&destination).fails(5, "docker login").never_says("wrote");
    assert!(!registry.paths().contains(&TAG.to_owned()));

    let failures = Mutex::new(vec![503, 500]);
    accept_pushes(
        &registry,
        move |request| if request.method == "PUT" { failures.lock().unwrap().pop() } else { None },
    );
    project.hatpin("image --to").arg(&destination).ok().says("trying again");
}

#[test]
fn a_large_layer_goes_in_chunks_unless_the_registry_refuses_them() {
    const LIMIT: usize = 34_000_000;
    let project = Project::new();
    project.pin("1.0.0", &tar(&[("demo", 0o755, &script("demo", "1.0.0")), ("data", 0o644, &noise(1, LIMIT))]), "");

    let capped = Server::start();
    let destination = accept_pushes(&capped, |request| if request.body.len() > LIMIT { Some(413) } else { None });
    project.hatpin("image --to").arg(destination).ok();
    assert_eq!(capped.requests().iter().filter(|request| request.method == "PATCH").count(), 2);

    let monolithic = Server::start();
    let destination = accept_pushes(&monolithic, |request| if request.method == "PATCH" { Some(405) } else { None });
    project.hatpin("image --to").arg(destination).ok();
    assert!(monolithic.requests().iter().any(|request| request.body.len() > LIMIT));
}

#[test]
fn a_layer_of_the_base_is_uploaded_if_the_registry_declines_to_mount_it() {
    let project = Project::with_demo();
    let registry = Server::start();
    let base = serve_base(&registry, &BOTH_ARCHITECTURES, &[base_layer(&[("bin/sh", BaseEntry::File)])], json!({}));
    let destination = accept_pushes(&registry, |_| None);

    project.hatpin(&format!("image --from {base} --to {destination}")).ok();
    assert_eq!(registry.paths().iter().filter(|path| path.contains("&from=base")).count(), 1);
    assert_eq!(count_uploads(&registry), 3);
}

#[test]
#[ignore = "needs docker-registry and skopeo"]
fn skopeo_accepts_an_index_that_was_pushed_with_a_login_onto_a_mounted_base() {
    let project = project_with_two_tools();
    let registry = Registry::start(Login::Token);
    let host = registry.host();
    let image = |arguments: String| project.hatpin(&format!("image --target linux/amd64,linux/arm64 {arguments}"));
    image(format!("alpha --to oci://{host}/base:1")).fails(5, "docker login");

    let login = json!({ "auths": { host: { "auth": encoded_login(PASSWORD) } } });
    project.write("home/.docker/config.json", login.to_string());
    let base = image(format!("alpha -q --to oci://{host}/base:1")).ok().stdout;
    let run = image(format!("beta -v --json --from oci://{host}/base@{base} --to oci://{host}/agents:1")).ok();
    // Two configurations and two layers of `beta`. The layers of `alpha` were mounted.
    assert_eq!(run.stderr.lines().filter(|line| line.contains("PUT") && line.contains("/blobs/uploads/")).count(), 4);

    // skopeo checks every digest as it copies.
    let source = format!("docker://{host}/agents:1");
    project.call("skopeo").args(["copy", "--all", "--src-tls-verify=false", &source, "oci:copy:1"]).ok();
    let index = project.call("skopeo").args(["inspect", "--raw", "oci:copy:1"]).ok().stdout;
    assert_eq!(run.json()["digest"], format!("sha256:{}", sha256(index)));

    image("--to out".to_owned()).ok();
    image("--to out.tar".to_owned()).ok();
    for name in ["oci:copy:1", "oci:out", "oci-archive:out.tar"] {
        for architecture in BOTH_ARCHITECTURES {
            let call = project.call("skopeo").args(["inspect", "--override-arch", architecture, name]);
            let facts: Value = call.ok().json();
            assert_eq!(facts["Architecture"], architecture);
            assert_eq!(facts["Layers"].as_array().unwrap().len(), 2);
        }
    }
}
