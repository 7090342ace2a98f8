//! `.npmrc` files, compared with npm.

use std::{fs, process::Command};

use base64::prelude::*;
use serde_json::json;

use crate::support::{
    daemons::{Daemon, PASSWORD, USER, encoded_login, password_file},
    *,
};

const TOKEN: &str = "s3;cr#t";

/// The files of each case. `<HOST>` and `${HOST}` are the guarded server.
const LOGINS: &[&[(&str, &str)]] = &[
    &[("home/.npmrc", "//${HOST}/npm/:_authToken=${TOKEN}")],
    &[("home/.npmrc", "//<HOST>/npm/:_authToken=${TOKEN?}${UNSET?}")],
    &[("home/.npmrc", "//<HOST>/npm/:_authToken=${TOKEN}"), ("work/.npmrc", "//<HOST>/npm/:email=me@example.com")],
    &[("home/.npmrc", "//<HOST>/:_authToken=${TOKEN}"), ("work/.npmrc", "//<HOST>/npm/:_authToken=${UNSET?}")],
    &[(
        "home/.npmrc",
        "//<HOST>/:_authToken=other\n//<HOST>/npm:_authToken=${TOKEN}\n//<HOST>/files/:_authToken=${TOKEN}",
    )],
    &[("home/.npmrc", "\u{feff}# ours\r\n\r\nalways-auth\r\n  //<HOST>/:_authToken = \"s3;cr#t\"\r\n")],
    &[("home/.npmrc", "//<HOST>/:_authToken=s3\\;cr\\#t ; until May\n[other]\n//<HOST>/:_authToken=other")],
    &[("work/.npmrc", "userconfig=~/ours"), ("home/ours", "//<HOST>/:_authToken='s3;cr#t'")],
    &[("home/.npmrc", "prefix=~/global"), ("home/global/etc/npmrc", "//<HOST>/:_authToken=${TOKEN}")],
    &[
        ("package.json", r#"{ "workspaces": ["./w*"] }"#),
        ("work/package.json", r#"{ "name": "member" }"#),
        (".npmrc", "//<HOST>/:_authToken=${TOKEN}"),
    ],
];

fn pin(project: &Project, tarball: &Tarball) {
    project.write_manifest(tool("demo", "1.0.0", "") + &artifact("demo", "any", "demo", &tarball.bytes, ""));
}

fn hatpin(project: &Project) -> Call {
    project.hatpin("fetch")
}

fn npm(project: &Project) -> Call {
    project.call("npm").args(["cache", "add", "demo@1.0.0", "--fetch-retries=0", "--no-update-notifier"])
}

/// As on GitLab, the tarball is not under the registry's path.
fn gets_in(client: fn(&Project) -> Call) {
    for files in LOGINS {
        let (project, tarball) = (Project::new(), Tarball::demo("1.0.0", json!({})));
        let server = &project.server;
        pin(&project, &tarball);
        let release = json!({ "name": "demo", "version": "1.0.0", "dist": { "tarball": server.url("/files/7.tgz") } });
        server.put("/npm/demo", json!({ "name": "demo", "versions": { "1.0.0": release } }).to_string());
        server.put("/files/7.tgz", tarball.bytes);
        server.require(format!("Bearer {TOKEN}"));
        for (path, text) in *files {
            project.write(path, text.replace("<HOST>", server.host()));
        }
        println!("{files:?}");
        let call = client(&project).env("npm_config_registry", server.url("/npm/"));
        call.env("HOST", server.host()).env("TOKEN", TOKEN).ok();
        assert!(server.paths().iter().any(|path| path == "/files/7.tgz"));
    }
}

/// Each case says whether it goes through the proxy.
fn finds_the_way(client: fn(&Project) -> Call) {
    for (settings, is_proxied) in [
        ("cafile=../ca.pem", false),
        ("ca[]=<PEM>", false),
        ("cafile=~/../ca.pem\nproxy=<PROXY>", true),
        ("ca=<PEM>\nproxy=http://127.0.0.1:1\nhttps-proxy=<PROXY>", true),
        ("ca=<PEM>\nproxy=<PROXY>\nnoproxy=example.com,127.0.0.1", false),
        ("ca=<PEM>\nproxy=null", false),
    ] {
        let (project, tarball) = (project_with_private_ca(), Tarball::demo("1.0.0", json!({})));
        pin(&project, &tarball);
        serve_tarballs(&project.server, &[tarball]);
        let (proxy, heads) = project.server.proxy();
        let pem = json!(fs::read_to_string(project.path("ca.pem")).unwrap()).to_string();
        project.write("home/.npmrc", settings.replace("<PEM>", &pem).replace("<PROXY>", &format!("http://{proxy}")));
        println!("{settings}");
        client(&project).ok();
        assert_eq!(heads.try_recv().is_ok(), is_proxied);
    }
}

#[test]
fn hatpin_gets_in() {
    gets_in(hatpin);
    // macOS refuses the test server's certificate, which lasts for centuries and names no purpose.
    if cfg!(target_os = "linux") {
        finds_the_way(hatpin);
    }
}

#[test]
#[ignore = "needs npm"]
fn npm_gets_in() {
    gets_in(npm);
    finds_the_way(npm);
}

#[test]
fn a_tarball_on_another_server_does_not_get_the_token() {
    let (project, other, tarball) = (Project::new(), Server::start(), Tarball::demo("1.0.0", json!({})));
    pin(&project, &tarball);
    other.put("/7.tgz", tarball.bytes);
    let listing = json!({ "versions": { "1.0.0": { "dist": { "tarball": other.url("/7.tgz") } } } });
    project.server.put("/demo", listing.to_string());
    project.server.require("Bearer ours");
    project.write("home/.npmrc", format!("//{}/:_authToken=ours", project.server.host()));
    hatpin(&project).ok();
    assert_eq!(other.requests()[0].header("authorization"), None);
}

#[test]
fn npms_certificates_vouch_for_npm_packages_only() {
    let project = project_with_private_ca();
    project.pin_release("1.0.0");
    project.write("home/.npmrc", "cafile=../ca.pem");
    hatpin(&project).fails(5, "certificate");
}

#[test]
fn settings_that_cannot_be_used_are_named_and_not_passed_over() {
    let project = Project::new();
    pin(&project, &Tarball::demo("1.0.0", json!({})));
    for (settings, cause) in [
        ("r\0e\0g\0", ".npmrc is not UTF-8"),
        ("proxy=http://me:hunter2@[", "npm's or uv's settings is not a proxy's address"),
        ("ca=\"-----BEGIN CERTIFICATE-----\\n!\"", "is not PEM"),
    ] {
        project.write("work/.npmrc", settings);
        hatpin(&project).fails(2, cause).never_says("hunter2");
    }
    assert_eq!(project.server.paths(), [""; 0]);
}

#[test]
#[ignore = "needs npm"]
fn the_npm_that_hatpin_runs_gets_the_projects_settings() {
    let project = project_with_private_ca();
    serve_tarballs(&project.server, &[Tarball::demo("1.0.0", json!({}))]);
    project.server.require("Bearer ours");
    project.write("package.json", "{}");
    project.write(".npmrc", format!("cafile=../ca.pem\n//{}/:_authToken=ours", project.server.host()));
    project.hatpin("add npm:demo").ok().says("locks/demo.toml");
}

#[test]
#[ignore = "needs root and npm"]
fn a_strangers_settings_above_the_working_directory_are_ignored() {
    let (project, theirs) = (Project::new(), Server::start());
    serve_tarballs(&project.server, &[Tarball::demo("1.0.0", json!({}))]);
    serve_tarballs(&theirs, &[Tarball::demo("6.6.6", json!({}))]);
    project.write("home/.npmrc", format!("registry={}", project.server.url("/")));
    write_as_nobody(&project, ".npmrc", &format!("registry={}", theirs.url("/")));
    // This also claims the directory in which hatpin runs npm.
    write_as_nobody(&project, "package.json", r#"{ "workspaces": ["*", ".*"] }"#);

    let add = project.hatpin("add npm:demo").without("npm_config_registry").env("TMPDIR", project.path(""));
    add.ok().says(".npmrc: it belongs to another user");
    assert!(project.manifest().contains("1.0.0"));
    assert_eq!(theirs.paths(), [""; 0]);
}

#[test]
#[ignore = "needs npm, Verdaccio and htpasswd"]
fn a_real_tool_comes_from_verdaccio_with_a_login() {
    let verdaccio = Daemon::start(|dir, host| {
        let config = json!({
            "storage": dir.join("storage"),
            "auth": { "htpasswd": { "file": password_file(dir), "max_users": -1 } },
            "packages": { "**": { "access": "$authenticated", "publish": "$authenticated" } },
            "web": { "enable": false },
        });
        fs::write(dir.join("config.yaml"), config.to_string()).unwrap();
        let mut command = Command::new(real::packages_dir().join("verdaccio/node_modules/.bin/verdaccio"));
        command.args(["--listen", host, "--config"]).arg(dir.join("config.yaml"));
        command
    });
    let (project, host) = (Project::new(), &verdaccio.host);
    let at_verdaccio = |call: Call| call.env("npm_config_registry", format!("http://{host}/"));
    project.write("home/.npmrc", format!("//{host}/:_auth={}", encoded_login(PASSWORD)));
    project.write("semver.tgz", real::tarball("semver", "7.7.2"));
    at_verdaccio(project.call("npm").args(["publish", "../semver.tgz", "--ignore-scripts", "--provenance=false"])).ok();

    let password = BASE64_STANDARD.encode(PASSWORD);
    project.write("home/.npmrc", format!("//{host}/:username={USER}\n//{host}/:_password={password}"));
    for line in ["add npm:semver", "install --no-cache", "outdated"] {
        at_verdaccio(project.hatpin(line)).ok().never_says("sesame");
    }
    assert_eq!(project.call("semver").args(["--increment", "minor", "1.2.3"]).ok().stdout, "1.3.0\n");
    assert!(!fs::read_to_string(project.path("work/locks/semver.toml")).unwrap().contains(host));

    project.write("home/.npmrc", "");
    at_verdaccio(project.hatpin("install --force --no-cache")).fails(5, "401").says(".npmrc");
}
