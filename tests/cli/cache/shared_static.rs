//! A web server or a directory as the shared cache, and the rules for every kind of shared cache.

use std::fs;

use crate::support::{
    daemons::{Nginx, PASSWORD, USER},
    *,
};

fn filled_nginx(needs_login: bool) -> (Project, Nginx, String) {
    let (project, nginx) = (project_with_two_tools(), Nginx::start(needs_login));
    project.hatpin("fetch --cache-dir").arg(nginx.root()).ok();
    let url = format!("http://{}/sha256/{{sha256}}", nginx.host());
    (project, nginx, url)
}

/// A shared cache that holds `demo` at this version. Returns it, and the file's path there.
fn holding(version: &str) -> (Server, String) {
    let (shared, bytes) = (Server::start(), release("demo", version));
    let path = format!("/{}", sha256(&bytes));
    shared.put(&path, bytes);
    (shared, path)
}

fn through(project: &Project, line: &str, shared: &Server) -> Call {
    project.hatpin(line).env("HATPIN_SHARED_CACHE", shared.url("/{sha256}"))
}

#[test]
#[ignore = "needs nginx"]
fn fifty_clients_install_from_nginx() {
    let (project, _nginx, url) = filled_nginx(false);
    assert_fifty_clients_install(&project, &url);
}

#[test]
#[ignore = "needs nginx and htpasswd"]
fn fifty_clients_install_with_a_netrc_login() {
    let (project, _nginx, url) = filled_nginx(true);
    assert_falls_back_to_upstream(&project, &url).says("401");
    project.write("home/.netrc", format!("machine 127.0.0.1 login {USER} password {PASSWORD}\n"));
    assert_fifty_clients_install(&project, &url);
}

#[test]
#[ignore = "needs nginx and htpasswd"]
fn a_login_in_the_url_is_used_and_never_shown() {
    let (project, _nginx, url) = filled_nginx(true);
    let with_login = |password: &str| url.replace("://", &format!("://{USER}:{}@", password.replace('@', "%40")));
    let call = project.hatpin("install --verbose --json --shared-cache").arg(with_login(PASSWORD));
    call.ok().never_says("warning").never_says("sesame");
    assert_eq!(project.server.paths().len(), 2);
    assert_falls_back_to_upstream(&project, &with_login("hunter2")).never_says("hunter2");
}

#[test]
fn a_hit_spares_the_upstream_and_fills_the_local_cache() {
    let (project, (shared, path)) = (Project::with_demo(), holding("1.0.0"));
    through(&project, "install", &shared).ok().never_says("warning");
    through(&project, "install --force", &shared).ok();
    project.hatpin("install --force --offline").ok();
    assert_eq!((shared.paths(), project.server.paths()), (vec![path], vec![]));
}

#[test]
fn caches_are_asked_in_order_and_a_miss_is_no_warning() {
    let (project, empty, (full, path), last) =
        (Project::with_demo(), Server::start(), holding("1.0.0"), Server::start());
    let urls = [&empty, &full, &last].map(|shared| shared.url("/{sha256}")).join(" ");
    project.hatpin("install").env("HATPIN_SHARED_CACHE", urls).ok().never_says("warning");
    assert_eq!([empty.paths(), full.paths()], [[path.clone()], [path]]);
    assert_eq!([last.paths(), project.server.paths()], [[""; 0]; 2]);
}

#[test]
fn a_directory_serves_too() {
    let project = project_with_two_tools();
    project.hatpin("fetch").ok();
    let url = format!("file://{}/{{sha256}}", project.path("cache/sha256").display());
    for line in ["install", "install --offline"] {
        peer_of(&project).hatpin(line).env("HATPIN_SHARED_CACHE", &url).ok().never_says("warning");
    }
    assert_eq!(project.server.paths().len(), 2);
}

#[test]
fn wrong_bytes_and_outages_cost_a_warning() {
    let replies = [
        Reply::body(release("demo", "6.6.6")),
        Reply::body("<!doctype html><title>Log in</title>"),
        Reply::body(""),
        Reply::status(500),
        Reply::redirect(DEAD),
        Reply::With(429, vec![("retry-after", "3600".to_owned())], Vec::new()),
        Reply::With(200, vec![("content-length", (1_u64 << 50).to_string())], Vec::new()),
        Reply::With(200, vec![("content-length", "65000".to_owned())], noise(1, 30_000)),
    ];
    for reply in replies {
        let (project, (shared, path)) = (Project::with_demo(), holding("1.0.0"));
        shared.handle(&path, move |_| reply.clone());
        through(&project, "install", &shared).ok().says("warning");
        assert_eq!(project.version_of("demo"), "demo 1.0.0");
        assert_eq!(project.server.paths(), ["/demo-1.0.0"]);
        assert_eq!(fs::read(project.path(&format!("cache/sha256{path}"))).unwrap(), release("demo", "1.0.0"));
    }
    assert_falls_back_to_upstream(&project_with_two_tools(), &format!("{DEAD}/{{sha256}}"));
}

#[test]
fn offline_and_overrides_do_not_ask() {
    let (project, (shared, path)) = (Project::with_demo(), holding("2.0.0"));
    through(&project, "install --offline", &shared).fails(5, "offline");

    project.publish("demo", "2.0.0", &release("demo", "2.0.0"), "", "");
    through(&project, "install", &shared).env("HR_DEMO_VERSION", "2.0.0").env("HR_DEMO_SHA256", &path[1..]).ok();
    assert_eq!(shared.paths(), [""; 0]);
}

#[test]
fn the_probe_stops_old_bytes_under_a_new_version() {
    let (project, (shared, _)) = (Project::new(), holding("1.0.0"));
    project.pin("2.0.0", &release("demo", "1.0.0"), r#"probes = [{ args = ["--version"], expect = "{version}" }]"#);
    through(&project, "install", &shared).fails(6, "2.0.0");
    assert_eq!(project.server.paths(), [""; 0]);
}

#[test]
fn without_a_probe_what_knows_the_old_version_stops_its_bytes() {
    // The bin directory knows, the cache does, or the first does while the second has been misled.
    for (first, misled) in [("install --no-cache", false), ("fetch", false), ("install --no-cache", true)] {
        let (project, (shared, _)) = (Project::with_demo(), holding("1.0.0"));
        through(&project, first, &shared).ok();
        project.write_manifest(project.manifest().replace("1.0.0", "2.0.0"));
        project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
        if misled {
            through(&project, "fetch", &shared).ok();
        }
        through(&project, "install", &shared).fails(4, "hatpin update --refresh demo");

        // A publisher may release the same bytes again.
        project.server.put("/demo-2.0.0", release("demo", "1.0.0"));
        through(&project, "install", &shared).ok();
    }
}

#[test]
#[ignore = "needs root, to mount a small disk"]
fn a_gzip_that_fills_the_disk_costs_a_warning() {
    let (project, (shared, path)) = (Project::with_demo(), holding("1.0.0"));
    shared.put(&path, gzip(&vec![1; 8 << 20]));
    let story = r#"mkdir ../bin && mount -t tmpfs -o size=1m none ../bin && "$0" install && demo"#;
    let install = project.call("unshare").args(["--mount", "sh", "-c", story, HATPIN]);
    install.env("HATPIN_SHARED_CACHE", shared.url("/{sha256}")).ok().says("doing without the shared cache");
}

#[test]
fn a_url_of_neither_kind_is_refused_before_any_request() {
    let project = Project::with_demo();
    for (url, cause) in [
        ("http://me:hunter2@127.0.0.1:1/cache", "{sha256}"),
        ("s3://bucket/{sha256}", "http"),
        ("127.0.0.1:1/tools", "oci://"),
        ("oci://127.0.0.1:1", "REPOSITORY"),
    ] {
        project.hatpin("install --shared-cache").arg(url).fails(2, cause).never_says("hunter2");
    }
    assert_eq!(project.server.paths(), [""; 0]);
}

#[test]
fn a_rejected_download_of_another_format_leaves_nothing_in_the_install() {
    let project = Project::with_demo();
    project.hatpin("install --no-cache --bin-dir ../reference").ok();

    let (shared, path) = holding("1.0.0");
    shared.put(&path, zip(&[("demo", 0o755, &script("demo", "6.6.6"))]));
    through(&project, "install", &shared).ok().says("doing without the shared cache");
    assert_eq!(directory_state(&project.path("bin")), directory_state(&project.path("reference")));
}
