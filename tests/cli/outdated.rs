//! `outdated` reports newer versions, and changes nothing.

use serde_json::json;

use crate::support::*;

#[test]
fn outdated_shows_pinned_newest_and_age_and_downloads_nothing() {
    let project = Project::new();
    pin_github(&project, "v{version}", "optional = true\nrange = '^1'");
    serve_releases(&project, ["2.0.0", "1.1.0", "1.0.0"].map(|version| demo_release(&project, version)).to_vec());

    let table = assert_refused(&project, on_github(&project, "outdated"), 1, "hatpin update").stdout;
    let row = "demo  1.0.0   1.1.0   30d  behind; 2.0.0 is outside the range ^1";
    assert_eq!(table.lines().collect::<Vec<_>>(), ["TOOL  PINNED  NEWEST  AGE  STATUS", row]);
    let report = on_github(&project, "outdated --json").run().exits(1).json();
    let tool = &report["tools"][0];
    assert_eq!([&tool["status"], &tool["newest"], &tool["held_back"]["version"]], ["outdated", "1.1.0", "2.0.0"]);
    assert_eq!(tool["age_seconds"].as_u64().unwrap() / 86_400, 30);
    on_github(&project, "outdated --range ~1.0").ok();
    assert!(project.server.paths().iter().all(|path| path.starts_with(RELEASES_PATH)));
}

#[test]
fn npm_keeps_to_latest_and_passes_over_builds_and_deprecations() {
    let project = Project::new();
    let listed = ["1.1.0", "1.2.0", "1.3.0", "1.3.0-linux-x64", "1.4.0-beta.1", "1.4.0-beta.1-linux-x64"];
    let versions = listed.map(|version| {
        npm_version(&project, "@acme/demo", version, b"", json!({ "deprecated": version == "1.2.0", "bin": "cli.js" }))
    });
    project.pin("1.0.0", b"", "upstream = 'npm:@acme/demo'");
    let newest = |latest, flags: &str| {
        serve_npm_versions(&project, "@acme/demo", latest, &versions);
        project.hatpin(&format!("outdated --json {flags}")).run().exits(1).json()["tools"][0]["newest"].clone()
    };
    assert_eq!(newest("1.3.0", "--min-age 3d"), "1.3.0");
    assert_eq!(newest("1.2.0", ""), "1.1.0");
    assert_eq!(newest("0.9.1", ""), "1.3.0");
    assert_eq!(newest("1.3.0", "--prerelease"), "1.4.0-beta.1");
}

#[test]
fn paging_stops_at_the_limit_or_once_it_finds_nothing_better() {
    for (stable, requests) in [(0, 11), (1, 2)] {
        let project = Project::new();
        pin_github(&project, "v{version}", "");
        serve_releases(&project, [vec![demo_release(&project, "1.0.0"); stable], prereleases(&project, 1200)].concat());
        // A pinned release that is beyond the last page is looked up by its tag.
        project.server.put(&format!("{RELEASES_PATH}/tags/v1.0.0"), demo_release(&project, "1.0.0").to_string());
        on_github(&project, "outdated").ok();
        assert_eq!(project.server.paths().len(), requests);
    }
}

#[test]
fn a_declared_repository_learns_its_tags_from_the_pinned_version() {
    let project = Project::new();
    project.pin("1.0.0", b"", "upstream = 'github:acme/demo'");
    let tags = ["v7.0.0", "cli-2.0.0", "cli-1.0.0-hotfix", "cli-1.0.0"];
    serve_releases(&project, tags.map(|tag| github_release(&project, tag, &[])).to_vec());
    assert_eq!(on_github(&project, "outdated --json").run().exits(1).json()["tools"][0]["newest"], "2.0.0");
}

#[test]
fn a_secondary_rate_limit_is_not_taken_for_a_bad_token() {
    let project = project_behind_github();
    project.server.handle(RELEASES_PATH, |_| Reply::With(403, vec![("retry-after", "120".into())], Vec::new()));
    on_github(&project, "outdated").env("GH_TOKEN", "good").fails(5, "rate limit holds until").never_says("refused");
}

#[test]
fn a_renamed_repository_is_followed_and_reported() {
    let project = project_behind_github();
    project.write_manifest(project.manifest().replace("/acme/", "/old/"));
    let moved = Reply::With(301, vec![("location", project.server.url(RELEASES_PATH))], Vec::new());
    project.server.handle("/repos/old/demo/releases", move |_| moved.clone());
    on_github(&project, "outdated").fails(1, "old/demo is now acme/demo");
}

#[test]
fn a_page_that_github_cannot_make_in_time_is_asked_for_in_smaller_ones() {
    let project = Project::new();
    pin_github(&project, "v{version}", "");
    // The best is past a page that is no better than the one before, but within the second hundred.
    let newest = [vec![demo_release(&project, "1.0.0")], prereleases(&project, 160)].concat();
    let releases = [newest, vec![demo_release(&project, "2.0.0")]].concat();
    project.server.handle(RELEASES_PATH, move |request| {
        let number = |key: &str| request.path.split(['?', '&']).find_map(|pair| pair.strip_prefix(key)?.parse().ok());
        let (size, page): (usize, usize) = (number("per_page=").unwrap(), number("page=").unwrap_or(1));
        if size > 25 && page > 1 {
            return Reply::status(504);
        }
        let link = (releases.len() > size * page).then(|| ("link", r#"<?page=next>; rel="next""#.to_owned()));
        Reply::With(200, Vec::from_iter(link), json!(releases.chunks(size).nth(page - 1)).to_string().into())
    });
    on_github(&project, "outdated").fails(1, "2.0.0");
    let queries: Vec<_> = project.server.paths().iter().map(|path| path.replace(RELEASES_PATH, "")).collect();
    assert_eq!(queries[..3], ["?per_page=100", "?per_page=100&page=2", "?per_page=25&page=5"]);
    assert_eq!(queries.len(), 5);

    project.server.handle(RELEASES_PATH, |_| Reply::With(504, vec![("retry-after", "3600".into())], Vec::new()));
    on_github(&project, "outdated").fails(5, "HTTP 504");
}

#[test]
fn outdated_passes_over_yanked_releases_prereleases_and_source_archives() {
    let project = Project::new();
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0")]);
    let links = [
        ("1.1-py3-none-any.whl", ""),
        ("1.2-py3-none-any.whl", "data-yanked"),
        ("1.3rc1-py3-none-any.whl", ""),
        ("1.4.tar.gz", ""),
    ];
    let page: String = links.iter().map(|(file, mark)| format!("<a href=\"demo-{file}\" {mark}>x</a>")).collect();
    project.server.script("/simple/demo/", [Reply::body(page)]);

    let tool = &project.with_index("outdated --json").run().exits(1).json()["tools"][0];
    assert_eq!((&tool["upstream"], &tool["newest"]), (&json!("pypi:demo"), &json!("1.1")));
}
