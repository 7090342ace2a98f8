//! GitHub and an npm registry on the project's server, answering as their descriptions say.

use std::time::{Duration, SystemTime};

use base64::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::support::*;

pub const RELEASES: &str = "/repos/acme/demo/releases";

pub fn days_ago(days: u64) -> String {
    humantime::format_rfc3339_seconds(SystemTime::now() - Duration::from_secs(days * 86_400)).to_string()
}

/// Runs hatpin with the project's server as GitHub.
pub fn on_github(project: &Project, line: &str) -> Call {
    project.hatpin(line).env("GITHUB_API_URL", project.server.url(""))
}

fn download_path(tag: &str, name: &str) -> String {
    format!("/acme/demo/releases/download/{}/{name}", tag.replace('/', "%2F").replace('@', "%40"))
}

/// Serves the files of a release of acme/demo, and returns what the API says about it.
pub fn github_release(project: &Project, tag: &str, files: &[(&str, &[u8])]) -> Value {
    let asset = |(name, bytes): &(&str, &[u8])| {
        project.server.put(&download_path(tag, name), *bytes);
        json!({
            "id": 1, "name": name, "state": "uploaded", "size": bytes.len(),
            "digest": format!("sha256:{}", sha256(bytes)),
            "browser_download_url": project.server.url(&download_path(tag, name)),
        })
    };
    let assets: Vec<_> = files.iter().map(asset).collect();
    json!({ "tag_name": tag, "draft": false, "prerelease": false, "published_at": days_ago(30), "assets": assets })
}

pub fn demo_release(project: &Project, version: &str) -> Value {
    github_release(project, &format!("v{version}"), &[("demo.tar.gz", &release("demo", version))])
}

/// Serves the list in pages, the newest first, and each release by its tag.
pub fn list_releases(project: &Project, releases: Vec<Value>) {
    for release in &releases {
        let tag = release["tag_name"].as_str().unwrap().replace('/', "%2F");
        project.server.put(&format!("{RELEASES}/tags/{tag}"), release.to_string());
    }
    let url = project.server.url(RELEASES);
    project.server.handle(RELEASES, move |request| {
        let number = |key: &str| request.path.split(['?', '&']).find_map(|pair| pair.strip_prefix(key)?.parse().ok());
        let (size, page): (usize, usize) = (number("per_page=").unwrap_or(30).min(100), number("page=").unwrap_or(1));
        if size * page > 1000 {
            return Reply::status(422);
        }
        let link =
            format!(r#"<{url}?per_page={size}>; rel="first", <{url}?per_page={size}&page={}>; rel="next""#, page + 1);
        let headers = if releases.len() > size * page { vec![("link", link)] } else { Vec::new() };
        let shown: Vec<_> = releases.iter().skip(size * (page - 1)).take(size).collect();
        Reply::With(200, headers, json!(shown).to_string().into())
    });
}

/// Pins `demo` 1.0.0 to the releases whose tags look like `tag`.
pub fn pin_github(project: &Project, tag: &str, keys: &str) {
    let url = project.server.url(&download_path(tag, "demo.tar.gz"));
    project.write_manifest(tool("demo", "1.0.0", keys) + &artifact("demo", "any", &url, &release("demo", "1.0.0"), ""));
}

/// Serves a tarball, and returns the version's metadata: `fields` and what a registry adds.
pub fn npm_version(project: &Project, name: &str, version: &str, tarball: &[u8], mut fields: Value) -> Value {
    project.server.put_package(name, version, tarball);
    fields["version"] = json!(version);
    fields["dist"] = json!({
        "tarball": project.server.url(&format!("/{name}/-/{}-{version}.tgz", name.rsplit('/').next().unwrap())),
        "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(tarball))),
    });
    fields
}

pub fn list_versions(project: &Project, name: &str, latest: &str, versions: &[Value]) {
    let by_version = |value: &dyn Fn(&Value) -> Value| -> Value {
        versions.iter().map(|fields| (fields["version"].as_str().unwrap(), value(fields))).collect()
    };
    let listing = json!({
        "name": name,
        "dist-tags": { "latest": latest },
        "versions": by_version(&Value::clone),
        "time": by_version(&|_| json!(days_ago(30).replace('Z', ".123Z"))),
    });
    project.server.put(&format!("/{}", name.replace('/', "%2f")), listing.to_string());
}

pub fn npm_tarball(version: &str) -> Vec<u8> {
    tar_gz(&[("package/package.json", 0o644, b"{}"), ("package/bin/demo", 0o755, &script("demo", version))])
}

/// The manifest as data.
pub fn pins(project: &Project) -> Value {
    toml::from_str(&project.manifest()).unwrap()
}

pub fn pinned(project: &Project) -> String {
    pins(project)["tools"]["demo"]["version"].as_str().unwrap().to_owned()
}

/// One key of each artifact of a tool.
pub fn column(project: &Project, tool: &str, key: &str) -> Vec<String> {
    let artifacts = pins(project)["tools"][tool]["artifacts"].as_array().unwrap().clone();
    artifacts.iter().map(|artifact| artifact[key].as_str().unwrap_or_default().to_owned()).collect()
}

/// Checks that a command fails in this way and leaves the manifest alone.
#[track_caller]
pub fn refused(project: &Project, call: Call, code: i32, text: &str) -> Run {
    let before = project.manifest();
    let run = call.fails(code, text);
    assert_eq!(project.manifest(), before);
    run
}
