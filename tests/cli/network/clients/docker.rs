//! Docker's `config.json`, compared with Buildah.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

fn configs(host: &str) -> [Value; 4] {
    let stored = |login| json!({ "auth": BASE64_STANDARD.encode(login) });
    [
        json!({ "auths": { host: stored("me:p:w") } }),
        json!({ "auths": { format!("https://{host}/v2/"): stored("me:p:w"), "other": {} }, "psFormat": "table" }),
        json!({ "credHelpers": { host: "test" } }),
        json!({ "auths": { host: stored("me:stale") }, "credHelpers": { host: "test" } }),
    ]
}

/// A helper that knows one server.
fn install_helper(project: &Project, server: &str) {
    let answer = json!({ "ServerURL": server, "Username": "me", "Secret": "p:w" });
    project.program("bin/docker-credential-test", &format!("[ \"$1 $(cat)\" = 'get {server}' ] && echo '{answer}'"));
}

/// A guarded registry that holds `demo`. Its paths begin with `origin` if it is asked as a proxy.
fn registry(origin: &str) -> Server {
    let (registry, bytes) = (Server::start(), release("demo", "1.0.0"));
    registry.require(basic_auth("me:p:w"));
    registry.put(&format!("{origin}/v2/"), "{}");
    registry.put(&format!("{origin}/v2/team/tools/blobs/sha256:{}", sha256(&bytes)), bytes);
    registry
}

fn fetch_through(project: &Project, host: &str) -> Call {
    project.hatpin(&format!("fetch --shared-cache oci+http://{host}/team/tools"))
}

fn gets_in(client: impl Fn(&Project, &str) -> Call) {
    let (registry, outsider) = (registry(""), Project::with_demo());
    // curl's logins are not Docker's.
    outsider.write("home/.netrc", "machine 127.0.0.1 login me password p:w");
    let refused = client(&outsider, registry.host()).run();
    assert!(refused.code != 0 || refused.all().contains("401"));
    for config in configs(registry.host()) {
        let project = Project::with_demo();
        install_helper(&project, registry.host());
        project.write("home/.docker/config.json", config.to_string());
        println!("{config}");
        client(&project, registry.host()).ok();
        assert_eq!(project.server.paths(), [""; 0]);
    }
}

#[test]
fn hatpin_gets_in() {
    gets_in(fetch_through);
}

#[test]
#[ignore = "needs buildah"]
fn buildah_gets_in() {
    // With no password given, it tries the stored one, and fails for want of a terminal if that is refused.
    gets_in(|project, host| {
        let call = project.call("buildah").args(["login", "--tls-verify=false", host]);
        call.env("DOCKER_CONFIG", project.path("home/.docker"))
    });
}

#[test]
fn docker_hubs_login_is_stored_under_its_old_address() {
    let key = "https://index.docker.io/v1/";
    let in_file = json!({ "auths": { key: { "auth": BASE64_STANDARD.encode("me:p:w") } } });
    let in_store = json!({ "auths": { key: {} }, "credsStore": "test" });
    for config in [in_file, in_store, json!({ "credHelpers": { key: "test" } })] {
        let (project, proxy) = (Project::with_demo(), registry("http://registry-1.docker.io"));
        install_helper(&project, key);
        project.write("home/.docker/config.json", config.to_string());
        fetch_through(&project, "docker.io").env("http_proxy", proxy.url("")).ok().never_says("warning");
    }
}

#[test]
fn a_helper_that_hangs_or_is_missing_is_named() {
    for (helper, cause) in [("test", "gave no answer in time"), ("absent", "is not on PATH")] {
        let (project, registry) = (Project::with_demo(), registry(""));
        project.program("bin/docker-credential-test", "exec sleep 86400");
        project.write("home/.docker/config.json", json!({ "credsStore": helper }).to_string());
        let run = fetch_through(&project, registry.host()).args(["--stall-timeout", "2"]).ok();
        run.says(&format!("docker-credential-{helper}")).says(cause);
        assert_eq!(project.server.paths(), ["/demo-1.0.0"]);
    }
}
