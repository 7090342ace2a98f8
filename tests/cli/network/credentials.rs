//! Credentials go to their own origin only, and are never shown or stored.

use base64::prelude::*;
use serde_json::json;

use crate::support::*;

const SECRET: &str = "s3cr3t";

fn basic() -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("me:{SECRET}")))
}

/// Sends `path` on twice within its own server, and then twice within another, which has the file.
fn redirect_away(project: &Project, path: &str) -> Server {
    let other = Server::start();
    let onward = other.url(&format!("/first?signature={SECRET}"));
    project.server.handle(path, |_| Reply::redirect("/moved"));
    project.server.handle("/moved", move |_| Reply::redirect(&onward));
    other.handle("/first", |_| Reply::redirect("/second"));
    other.put("/second", release("demo", "1.0.0"));
    other
}

fn sent_to(server: &Server) -> Vec<Option<String>> {
    server.requests().iter().map(|request| request.header("authorization").map(str::to_owned)).collect()
}

#[track_caller]
fn assert_contained(project: &Project, other: &Server, run: Run, credential: &str) {
    assert!(sent_to(&project.server).ends_with(&[Some(credential.to_owned()), Some(credential.to_owned())]));
    assert_eq!(sent_to(other), [None, None]);
    assert!(other.requests().iter().all(|request| request.header("referer").is_none()));
    run.never_says(SECRET);
    project.call("grep").args(["-r", SECRET, "../bin", "../cache"]).run().exits(1);
    assert!(!format!("{:?}", directory_state(&project.path("cache"))).contains(SECRET));
}

#[test]
fn netrc() {
    let project = Project::with_demo();
    let other = redirect_away(&project, "/demo-1.0.0");
    project.write(
        "home/.netrc",
        format!("machine 127.0.0.1\r\n  login me\r\n  password {SECRET}\r\ndefault login any password {SECRET}\n"),
    );
    assert_contained(&project, &other, project.hatpin("install --verbose --json").ok(), &basic());
}

#[test]
fn a_login_in_the_url() {
    let project = Project::with_demo();
    let other = redirect_away(&project, "/demo-1.0.0");
    project.write_manifest(
        project
            .manifest()
            .replace("://", &format!("://me:{SECRET}@"))
            .replace("{version}", &format!("{{version}}?key={SECRET}")),
    );
    assert_contained(&project, &other, project.hatpin("install --verbose --json").ok(), &basic());
    project.hatpin("sbom").ok().never_says(SECRET);
    other.handle("/first", |_| Reply::status(403));
    project.hatpin("install --force --no-cache --json").fails(5, "403").never_says(SECRET);
}

#[test]
fn each_of_npms_forms() {
    let encoded = |text: &str| BASE64_STANDARD.encode(text);
    for (lines, credential) in [
        (vec!["_authToken=${TOKEN}".to_owned()], format!("Bearer {SECRET}")),
        (vec![format!("_auth=\"{}\"", encoded(&format!("me:{SECRET}")))], basic()),
        (vec!["username=me".to_owned(), format!("_password={}", encoded(SECRET))], basic()),
    ] {
        let project = Project::new();
        project.write_manifest(
            tool("demo", "1.0.0", "") + &artifact("demo", "any", "demo", &release("demo", "1.0.0"), ""),
        );
        let other = redirect_away(&project, "/demo/-/demo-1.0.0.tgz");
        let key = project.server.url("/:").replace("http:", "");
        project.write("home/.npmrc", lines.iter().map(|line| format!("{key}{line}\n")).collect::<String>());
        assert_contained(&project, &other, project.hatpin("install --verbose").env("TOKEN", SECRET).ok(), &credential);
    }
}

#[test]
fn a_mirror_does_not_get_the_registrys_token() {
    let (project, mirror) = (Project::new(), Server::start());
    let bytes = release("demo", "1.0.0");
    project.write_manifest(tool("demo", "1.0.0", "") + &artifact("demo", "any", "demo", &bytes, ""));
    mirror.put_package("demo", "1.0.0", bytes);
    project.write("home/.npmrc", format!("{}_authToken={SECRET}\n", project.server.url("/:").replace("http:", "")));
    project.hatpin("install --mirror").arg(format!("{}={}", project.server.url("/"), mirror.url("/"))).ok();
    assert_eq!(sent_to(&mirror), [None]);
}

/// The project's server is the API, and the returned one stands in for github.com.
fn on_github() -> (Project, Server, impl Fn(&Project) -> Call) {
    let (project, site) = (Project::new(), Server::start());
    let url = "https://github.com/team/demo/releases/download/cli%2Fv{version}/demo.tgz";
    project.write_manifest(tool("demo", "1.0.0", "") + &artifact("demo", "any", url, &release("demo", "1.0.0"), ""));
    let mirror = format!("https://github.com/={}", site.url("/"));
    let install = move |project: &Project| {
        project.hatpin("install --verbose").env("HATPIN_MIRROR", &mirror).env("GITHUB_API_URL", project.server.url(""))
    };
    (project, site, install)
}

#[test]
fn a_public_release_needs_no_api_and_gets_no_token() {
    let (project, site, install) = on_github();
    site.put("/team/demo/releases/download/cli%2Fv1.0.0/demo.tgz", release("demo", "1.0.0"));
    install(&project).env("GITHUB_TOKEN", SECRET).ok();
    assert_eq!((sent_to(&site), project.server.paths()), (vec![None], vec![]));
}

#[test]
fn a_private_release_is_fetched_through_the_api() {
    let (project, site, install) = on_github();
    let assets = json!({ "assets": [{ "id": 1, "name": "demo.tgz.sig" }, { "id": 2, "name": "demo.tgz" }] });
    project.server.put("/repos/team/demo/releases/tags/cli%2Fv1.0.0", assets.to_string());
    let other = redirect_away(&project, "/repos/team/demo/releases/assets/2");

    install(&project).env("GITHUB_TOKEN", "").fails(5, "needs GITHUB_TOKEN");
    assert!(project.server.paths().is_empty());
    assert_contained(&project, &other, install(&project).env("GH_TOKEN", SECRET).ok(), &format!("Bearer {SECRET}"));
    assert_eq!(project.server.requests()[1].header("accept"), Some("application/octet-stream"));
    assert_eq!(sent_to(&site), [None, None]);
}
