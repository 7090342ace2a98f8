//! Private CAs, images without a CA store, and proxies, over real TLS.

use crate::support::*;

/// A project whose pin is served over TLS, with the CA's certificate in `ca.pem`.
fn over_tls() -> Project {
    let mut project = Project::new();
    let (server, authority) = Server::start_tls();
    project.server = server;
    project.write("ca.pem", authority);
    project.pin_release("1.0.0");
    project
}

#[cfg(target_os = "linux")]
fn install_trusting(project: &Project) -> Call {
    project.hatpin("install --force --no-cache").env("SSL_CERT_FILE", project.path("ca.pem"))
}

#[test]
#[cfg(target_os = "linux")]
fn a_private_ca_is_trusted_only_when_named() {
    let project = over_tls();
    project.hatpin("install").fails(5, "certificate").says("SSL_CERT_FILE").never_says("trying again");
    project.server.script("/demo-1.0.0", [Reply::CutAfter(20_000)]);
    install_trusting(&project).ok();
    assert_eq!(project.version_of("demo"), "demo 1.0.0");

    project.write("ca.pem", "");
    install_trusting(&project).fails(2, "cannot set up TLS with SSL_CERT_FILE=");
}

#[test]
#[ignore = "needs root"]
fn an_image_without_a_ca_store_uses_the_built_in_roots() {
    let hide_store = "mount -t tmpfs none /etc/ssl && mount -t tmpfs none /usr/lib/ssl && exec \"$0\" install";
    let install = |project: &Project| project.call("unshare").args(["--mount", "sh", "-c", hide_store, HATPIN]);
    install(&Project::with_demo()).ok();
    // The handshake gets as far as judging the certificate, which no public root has signed.
    install(&over_tls()).fails(5, "UnknownIssuer");
}

#[test]
#[cfg(target_os = "linux")]
fn proxies_are_honoured_in_both_spellings() {
    let project = over_tls();
    let (proxy, heads) = project.server.proxy();
    let url = format!("http://me:hunter2@{proxy}");
    for (set, empty) in [("HTTPS_PROXY", "https_proxy"), ("https_proxy", "HTTPS_PROXY"), ("ALL_PROXY", "NO_PROXY")] {
        install_trusting(&project).arg("--verbose").env(set, &url).env(empty, "").ok().never_says("hunter2");
        assert!(heads.try_recv().unwrap().contains("Basic bWU6aHVudGVyMg=="));
    }
    for (name, bypass) in [("NO_PROXY", "localhost,127.0.0.1,"), ("no_proxy", "127.0.0.0/8"), ("no_proxy", "*")] {
        install_trusting(&project).env("HTTPS_PROXY", &url).env(name, bypass).ok();
        assert!(heads.try_recv().is_err(), "{bypass}");
    }
    install_trusting(&project)
        .env("HTTPS_PROXY", "http://me:hunter2@[")
        .fails(2, "not a proxy's address")
        .never_says("hunter2");
}

#[test]
fn plain_http_goes_through_its_proxy_too() {
    let (project, proxy) = (Project::with_demo(), Server::start());
    proxy.put(&project.server.url("/demo-1.0.0"), release("demo", "1.0.0"));
    project.hatpin("install").env("http_proxy", proxy.url("")).ok();
    assert_eq!((proxy.paths().len(), project.server.paths().len()), (1, 0));
}

/// Has the project's server send `path` on to a plain one, which answers with `bytes`.
#[cfg(target_os = "linux")]
fn downgrade(project: &Project, path: &str, bytes: impl Into<Vec<u8>>) -> Server {
    let plain = Server::start();
    plain.put("/plain", bytes);
    let onward = plain.url("/plain");
    project.server.handle(path, move |_| Reply::redirect(&onward));
    plain
}

#[test]
#[cfg(target_os = "linux")]
fn https_may_lead_to_http_only_where_the_digest_is_known() {
    let project = over_tls();
    let trusting = |line| project.hatpin(line).env("SSL_CERT_FILE", project.path("ca.pem"));
    project.pin("1.0.0", &release("demo", "1.0.0"), &format!("upstream = '{}'", project.server.url("/latest")));
    downgrade(&project, "/demo-1.0.0", release("demo", "1.0.0"));
    trusting("install").ok();

    let before = project.manifest();
    let plain = [downgrade(&project, "/demo-2.0.0", release("demo", "2.0.0")), downgrade(&project, "/latest", "2.0.0")];
    for line in ["update demo@2.0.0", "digest demo@2.0.0", "outdated"] {
        trusting(line).fails(5, "leads to this plain http address");
    }
    assert_eq!(project.manifest(), before);
    assert_eq!(plain.map(|server| server.paths().len()), [0, 0]);
}

#[test]
#[cfg(target_os = "linux")]
fn an_http_address_on_an_https_page_counts_as_a_redirect() {
    let (project, plain, bytes) = (over_tls(), Server::start(), release("demo", "1.0.0"));
    project.write_manifest(tool("demo", "1.0.0", "") + &artifact("demo", "any", "demo@{version}", &bytes, ""));
    plain.put("/plain", bytes);
    let listed = serde_json::json!({ "dist": { "tarball": plain.url("/plain") } });
    project.server.put("/demo", serde_json::json!({ "versions": { "1.0.0": listed, "2.0.0": listed } }).to_string());

    let digest = project.hatpin("digest demo@2.0.0").env("SSL_CERT_FILE", project.path("ca.pem"));
    digest.fails(5, "leads to this plain http address");
    install_trusting(&project).ok();
}

#[test]
#[cfg(target_os = "linux")]
fn a_github_com_pin_beside_an_enterprise_server_has_its_own_api_and_no_token() {
    let project = over_tls();
    let (proxy, heads) = project.server.proxy();
    let url = "https://github.com/acme/demo/releases/download/v{version}/demo.tgz";
    project.server.put(
        "/repos/acme/demo/releases",
        r#"[{ "tag_name": "v2.0.0", "draft": false, "prerelease": false, "assets": [] },
            { "tag_name": "v1.0.0", "draft": false, "prerelease": false, "assets": [] }]"#,
    );
    let on = |line, server, api| {
        let call = project.hatpin(line).env("SSL_CERT_FILE", project.path("ca.pem")).env("GITHUB_TOKEN", "ours");
        call.env("https_proxy", format!("http://{proxy}")).env("GITHUB_SERVER_URL", server).env("GITHUB_API_URL", api)
    };
    for keys in ["", "upstream = 'github:acme/demo'"] {
        project.write_manifest(tool("demo", "1.0.0", keys) + &artifact("demo", "any", url, b"", ""));
        for (server, api, asked, token) in [
            ("https://acme.ghe.com", "https://api.acme.ghe.com", "api.github.com", None),
            ("https://github.com", "https://api.github.com", "api.github.com", Some("Bearer ours")),
            ("", "https://api.acme.ghe.com", "api.acme.ghe.com", Some("Bearer ours")),
        ] {
            on("outdated", server, api).fails(1, "2.0.0");
            assert!(heads.try_recv().unwrap().starts_with(&format!("CONNECT {asked}:443")));
            assert_eq!(project.server.requests().pop().unwrap().header("authorization"), token);
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_private_asset_behind_an_enterprise_login_page_comes_through_the_api() {
    let (project, bytes) = (over_tls(), release("demo", "1.0.0"));
    let (server, path) = (&project.server, "/acme/demo/releases/download/v1.0.0/demo.tgz");
    let (proxy, _) = server.proxy();
    server.handle(path, |_| Reply::redirect("/login?return_to=%2Facme"));
    server.put("/login", "<!DOCTYPE html><title>Sign in</title>");
    for api in ["", "/api/v3"] {
        server.put(
            &format!("{api}/repos/acme/demo/releases/tags/v1.0.0"),
            r#"{ "assets": [{ "id": 7, "name": "demo.tgz" }] }"#,
        );
        server.put(&format!("{api}/repos/acme/demo/releases/assets/7"), bytes.clone());
    }
    let (own, cloud) = (server.url(""), "https://acme.ghe.com".to_owned());
    for (site, variable, value, api) in [
        (&own, "GITHUB_API_URL", &server.url("/api/v3"), "/api/v3"),
        (&own, "GITHUB_SERVER_URL", &own, "/api/v3"),
        (&cloud, "GITHUB_API_URL", &"https://api.acme.ghe.com".to_owned(), ""),
        (&cloud, "GITHUB_SERVER_URL", &cloud, ""),
    ] {
        project
            .write_manifest(tool("demo", "1.0.0", "") + &artifact("demo", "any", &format!("{site}{path}"), &bytes, ""));
        let install = || {
            let call = install_trusting(&project).env("https_proxy", format!("http://{proxy}"));
            call.without("GITHUB_API_URL").env(variable, value)
        };
        install().fails(5, "redirects to a login page").says("GITHUB_TOKEN");
        install().env("GITHUB_TOKEN", "ours").ok();
        let last = server.requests().pop().unwrap();
        assert_eq!(last.path, format!("{api}/repos/acme/demo/releases/assets/7"));
        assert_eq!(last.header("authorization"), Some("Bearer ours"));
    }
}
