//! `import` reads a `mise.lock`.

use serde_json::json;
use sha2::{Digest, Sha512};

use crate::support::*;

fn entry(key: &str, version: &str, backend: &str) -> String {
    format!("[[tools.\"{key}\"]]\nversion = \"{version}\"\nbackend = \"{backend}\"\nnovelty = 1\n")
}

fn file(key: &str, platform: &str, url: &str, more: &str) -> String {
    format!("[tools.\"{key}\".\"platforms.{platform}\"]\nurl = \"{url}\"\n{more}\n")
}

#[test]
fn each_digest_is_carried_and_what_cannot_be_is_listed() {
    let project = Project::new();
    let tool = |name: &str, checksum: &dyn Fn(&[u8]) -> String| {
        let (key, path, bytes) = (format!("github:acme/{name}"), format!("/{name}-1.0.0.tgz"), release(name, "1.0.0"));
        project.server.put(&path, &bytes[..]);
        // The checksum of a file counts under whichever platform it is written.
        let (url, checksum) = (project.server.url(&path), format!("checksum = '{}'", checksum(&bytes)));
        entry(&key, "1.0.0", &key)
            + &file(&key, &host_target(), &url, "")
            + &file(&key, &format!("{}-baseline", host_target()), &url, &checksum)
    };
    let lock = [
        "\u{feff}lockfile_version = 7\n".to_owned(),
        tool("wrong", &|_| format!("blake3:{}", blake3::hash(b"other"))),
        tool("a", &|bytes| format!("sha256:{}", sha256(bytes))),
        tool("b", &|bytes| format!("blake3:{}", blake3::hash(bytes))),
        entry("github:acme/b", "2.0.0", "github:acme/b"),
        tool("c", &|bytes| format!("sha512:{}", const_hex::encode(Sha512::digest(bytes)))),
        tool("weak", &|_| "md5:00".to_owned()),
        entry("cargo:flame", "1.0.0", "cargo:flame"),
        entry("pipx:acme/repo", "1.0.0", "pipx:acme/repo"),
        entry("built", "1", "core:built") + &file("built", "linux-x64", DEAD, "install = 'source'"),
        entry("pieces", "1", "github:a/b") + &file("pieces", "linux-x64", DEAD, "additional_artifacts = []"),
    ];
    project.write("work/mise.lock", lock.concat().replace('\n', "\r\n"));

    let run = project.hatpin("import mise.lock --json").fails(4, "mise's lock says");
    let reasons = [
        "second version",
        "is not in SHA-256",
        "no download for cargo:flame",
        "from a repository",
        "from source",
        "`parts`",
    ];
    let report = reasons.iter().fold(run, |run, reason| run.says(reason)).json();
    let added: Vec<_> = report["tools"].as_array().unwrap().iter().filter(|tool| tool["status"] == "added").collect();
    assert_eq!(Vec::from_iter(added.iter().map(|tool| &tool["name"])), ["a", "b", "c"]);
    for tool in added {
        let [artifact] = &tool["artifacts"].as_array().unwrap()[..] else { panic!("{tool}") };
        assert_eq!(artifact["checked_against"], json!(["mise-lock"]));
    }
    project.hatpin("install").ok();
    assert_eq!(project.version_of("b"), "b 1.0.0");

    let before = project.manifest();
    assert!(before.contains("/a-{version}.tgz"));
    project.hatpin("import mise.lock").fails(4, "current a 1.0.0");
    assert_eq!(project.manifest(), before);
}

#[test]
fn no_entry_is_lost_without_a_word() {
    let project = Project::new();
    let locked = |key: &str, path: &str, keys: &str, file_keys: &str| {
        let bytes = release("cli", path);
        project.server.put(path, &bytes[..]);
        let checksum = format!("checksum = 'sha256:{}'\n{file_keys}", sha256(bytes));
        entry(key, "1.0.0", key) + keys + &file(key, &host_target(), &project.server.url(path), &checksum)
    };
    let lock = [
        locked("github:one/cli", "/one-1.0.0.tgz", "", ""),
        locked("github:two/cli", "/two-1.0.0.tgz", "", ""),
        locked("github:one/cli", "/variant-1.0.0.tgz", "options = { flavour = 'lite' }\n", ""),
        locked("conda:needy", "/needy-1.0.0.tgz", "", "conda_deps = ['libneeded-1.0']"),
    ];
    project.write("work/mise.lock", lock.concat());

    let run = project.hatpin("import mise.lock").run();
    let run =
        run.says("`cli` and `two-cli` both have the command").says("second version or variant").says("conda_deps");
    assert_ne!(run.code, 0);
    assert_eq!(manifest_json(&project)["tools"].as_object().unwrap().len(), 1, "{}", run.all());
}

#[test]
fn a_package_that_the_catalog_has_gets_the_catalogs_settings() {
    let project = Project::new();
    let (wrapper, build) = ("@anthropic-ai/claude-code", real::CLAUDE);
    let executable = tar_gz(&[("package/claude", 0o755, &script("claude", "9.0.0"))]);
    let platform = json!({ "os": ["linux"], "cpu": ["x64"] });
    serve_npm_versions(&project, build, "9.0.0", &[npm_version(&project, build, "9.0.0", &executable, platform)]);
    let fields = json!({ "bin": { "claude": "index.js" }, "optionalDependencies": { build: "9.0.0" } });
    let launcher = Tarball::new(wrapper, "9.0.0", fields.clone()).bytes;
    serve_npm_versions(&project, wrapper, "9.0.0", &[npm_version(&project, wrapper, "9.0.0", &launcher, fields)]);

    let key = format!("npm:{wrapper}");
    project.write("work/mise.lock", entry(&key, "9.0.0", &key));
    project.hatpin("import mise.lock").ok();
    assert_eq!(manifest_json(&project)["tools"]["claude-code"]["env"]["DISABLE_AUTOUPDATER"], "1");
}

#[test]
fn a_file_that_is_no_lock_of_mise_changes_nothing() {
    let project = Project::new();
    project.hatpin("import mise.lock").fails(2, "pass the path of a mise.lock");
    for (text, cause) in [("[tools]\nnode = '24'\n", "locks no tool"), ("{ \"json\": 1 }", "`mise lock` writes")] {
        project.write("home/file", text);
        project.hatpin("import ../home/file").fails(2, cause);
    }
    assert!(project.names_in("work").is_empty());
}

#[test]
#[ignore = "needs the real mise and Goose, Node, npm, Python and uv"]
fn a_lock_that_the_real_mise_wrote_is_carried_over() {
    let project = Project::new();
    project.write("home/mise.tgz", real::tarball("@jdxcode/mise-linux-x64", "2026.9.15"));
    project.server.put("/goose-1.50.0.tgz", real::tarball(real::GOOSE, "1.50.0"));
    serve_tarballs(
        &project.server,
        &["1.0.0", "2.0.0"].map(|it| Tarball::new("script", it, json!({ "bin": "index.js" }))),
    );
    serve_wheels(&project.server, &[Wheel::demo("1.0"), Wheel::demo("2.0"), Wheel::pure("helper", "1.0", "")]);
    let page = b"<a href=\"/files/demo-1.0-py3-none-any.whl\">demo-1.0-py3-none-any.whl</a>";
    project.server.handle("/html/demo/", |_| Reply::With(200, vec![("content-type", "text/html".into())], page.into()));
    let url = project.server.url("/goose-1.50.0.tgz");
    let goose = format!("'http:goose' = {{ version = '1.50.0', platforms.linux-x64.url = '{url}' }}");
    project.write("work/mise.toml", format!("[tools]\n{goose}\n'npm:script' = '1.0.0'\n'pipx:demo' = '1.0'\n"));

    let story = "tar -xzf ~/mise.tgz -C ~ && touch mise.lock && ~/package/bin/mise install http:goose && ~/package/bin/mise lock";
    let path = format!("{}:/usr/bin:/bin", real::packages_dir().join("uv/bin").display());
    let mise =
        project.call("sh").args(["-c", story]).env("PATH", path).env("MISE_TRUSTED_CONFIG_PATHS", project.path("work"));
    let mise = mise.env("MISE_USE_VERSIONS_HOST", "0").env("MISE_MINIMUM_RELEASE_AGE", "0s");
    mise.env("MISE_PIPX_REGISTRY_URL", project.server.url("/html/{}/"))
        .env("UV_DEFAULT_INDEX", project.server.url("/simple"))
        .ok();

    project.with_uv("import mise.lock").ok().says("matches mise-lock").never_says("not probed");
    project.with_uv("install").ok();
    assert_eq!(["goose", "script", "demo"].map(|it| project.version_of(it)), ["1.50.0", "script 1.0.0", "demo 1.0"]);

    std::fs::remove_file(project.path("work/pins.toml")).unwrap();
    project.server.put("/goose-1.50.0.tgz", release("goose", "1.50.0"));
    project.with_uv("import mise.lock").fails(4, "mise's lock says");
}
