//! A fake GitHub on the project's server, with the releases of acme/demo.

use serde_json::{Value, json};

use super::{Call, Project, Reply, artifact, days_ago, release, sha256, tool};

pub const RELEASES_PATH: &str = "/repos/acme/demo/releases";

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
pub fn serve_releases(project: &Project, releases: Vec<Value>) {
    for release in &releases {
        let tag = release["tag_name"].as_str().unwrap().replace('/', "%2F");
        project.server.put(&format!("{RELEASES_PATH}/tags/{tag}"), release.to_string());
    }
    let url = project.server.url(RELEASES_PATH);
    project.server.handle(RELEASES_PATH, move |request| {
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

pub fn prereleases(project: &Project, count: usize) -> Vec<Value> {
    let mut nightly = github_release(project, "", &[]);
    nightly["prerelease"] = json!(true);
    let numbered = |number| {
        nightly["tag_name"] = json!(format!("v3.0.{number}"));
        nightly.clone()
    };
    (0..count).map(numbered).collect()
}

pub fn project_behind_github() -> Project {
    let project = Project::new();
    pin_github(&project, "v{version}", "");
    serve_releases(&project, vec![demo_release(&project, "2.0.0"), demo_release(&project, "1.0.0")]);
    project
}
