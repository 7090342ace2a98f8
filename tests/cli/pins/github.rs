//! GitHub as it really behaves.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn takes_the_highest_stable_release_and_not_the_latest() {
    let project = Project::new();
    pin_github(&project, "v{version}", "");
    let mut draft = demo_release(&project, "4.0.0");
    (draft["draft"], draft["published_at"]) = (json!(true), Value::Null);
    let mut releases = vec![draft, github_release(&project, "nightly", &[]), demo_release(&project, "1.9.1")];
    releases.extend([demo_release(&project, "5.0.0-rc.1"), github_release(&project, "sdk-v9.0.0", &[])]);
    releases.extend(prereleases(&project, 100));
    releases.extend([demo_release(&project, "1.10.0"), demo_release(&project, "1.9.0")]);
    serve_releases(&project, releases);

    on_github(&project, "update").ok().says("matches github-digest");
    assert_eq!(pinned_version(&project), "1.10.0");
    on_github(&project, "update").ok().says("current demo 1.10.0");
}

#[test]
fn paging_stops_at_the_limit_or_once_it_finds_nothing_better() {
    for (stable, requests) in [(0, 10), (1, 2)] {
        let project = Project::new();
        pin_github(&project, "v{version}", "");
        serve_releases(&project, [vec![demo_release(&project, "1.0.0"); stable], prereleases(&project, 1200)].concat());
        on_github(&project, "outdated").ok();
        assert_eq!(project.server.paths().len(), requests);
    }
}

#[test]
fn tags_with_a_slash_and_an_at_sign() {
    let project = Project::new();
    pin_github(&project, "@acme/demo@{version}", "");
    let ours = github_release(&project, "@acme/demo@2.0.0", &[("demo.tar.gz", &release("demo", "2.0.0"))]);
    serve_releases(&project, vec![github_release(&project, "@acme/sdk@7.0.0", &[]), ours]);

    on_github(&project, "update").ok().says("matches github-digest");
    assert_eq!(pinned_version(&project), "2.0.0");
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
fn githubs_digest_may_be_null_but_not_different() {
    let project = project_behind_github();
    let mut new = demo_release(&project, "2.0.0");
    new["assets"][0]["digest"] = json!(format!("sha256:{}", sha256("other")));
    serve_releases(&project, vec![new.clone()]);
    assert_refused(&project, on_github(&project, "update"), 4, &sha256("other"))
        .says(&sha256(release("demo", "2.0.0")));

    new["assets"][0]["digest"] = Value::Null;
    serve_releases(&project, vec![new]);
    let report = on_github(&project, "update --json").ok().json();
    assert_eq!(report["tools"][0]["artifacts"][0]["checked_against"], json!([]));
}

#[test]
fn a_rate_limit_gives_its_reset_time_and_a_named_version_gets_past_it() {
    let project = project_behind_github();
    for path in [RELEASES_PATH.to_owned(), format!("{RELEASES_PATH}/tags/v2.0.0")] {
        let headers = vec![("x-ratelimit-remaining", "0".into()), ("x-ratelimit-reset", "1800000000".into())];
        project.server.handle(&path, move |_| Reply::With(403, headers.clone(), Vec::new()));
    }
    let run =
        assert_refused(&project, on_github(&project, "update --json"), 5, "2027-01-15T08:00:00Z").says("GITHUB_TOKEN");
    assert_eq!(run.json()["tools"][0]["error"]["code"], "rate-limited");

    on_github(&project, "update demo@2.0.0").ok().says("not compared with GitHub's digests");
    assert_eq!(pinned_version(&project), "2.0.0");
}

#[test]
fn a_secondary_rate_limit_is_not_taken_for_a_bad_token() {
    let project = project_behind_github();
    project.server.handle(RELEASES_PATH, |_| Reply::With(403, vec![("retry-after", "120".into())], Vec::new()));
    on_github(&project, "outdated").env("GH_TOKEN", "good").fails(5, "rate limit holds until").never_says("refused");
}

#[test]
fn a_bad_token_is_named_and_then_left_out() {
    let project = project_behind_github();
    let listing = json!([demo_release(&project, "2.0.0")]).to_string();
    project.server.handle(RELEASES_PATH, move |request| match request.header("authorization") {
        Some(_) => Reply::status(401),
        None => Reply::body(listing.clone()),
    });
    on_github(&project, "update").env("GH_TOKEN", "expired").ok().says("refused GH_TOKEN").never_says("expired");
    assert_eq!(project.server.requests().iter().filter(|it| it.header("authorization").is_some()).count(), 1);
    assert_eq!(pinned_version(&project), "2.0.0");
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
fn a_missing_repository_mentions_the_token() {
    let project = Project::new();
    on_github(&project, "add github:acme/nonesuch").fails(2, "a private repository needs a GITHUB_TOKEN");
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
