//! GitHub's tags, digests, tokens and rate limits.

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
fn tags_with_a_slash_and_an_at_sign() {
    let project = Project::new();
    pin_github(&project, "@acme/demo@{version}", "");
    let ours = github_release(&project, "@acme/demo@2.0.0", &[("demo.tar.gz", &release("demo", "2.0.0"))]);
    serve_releases(&project, vec![github_release(&project, "@acme/sdk@7.0.0", &[]), ours]);

    on_github(&project, "update").ok().says("matches github-digest");
    assert_eq!(pinned_version(&project), "2.0.0");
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
fn a_tag_may_lose_its_v_and_gain_it_again() {
    let project = Project::new();
    let publish = |tag: &str| {
        let (file, bytes) = (format!("demo-{tag}.tar.gz"), release("demo", tag));
        let sums = format!("{}  {file}\n", sha256(&bytes));
        serve_releases(&project, vec![github_release(&project, tag, &[(&file, &bytes), ("SUMS", sums.as_bytes())])]);
    };
    let sums = project.server.url("/acme/demo/releases/download/v{version}/SUMS");
    pin_github(&project, "v{version}", &format!("checksums = '{sums}'"));
    project.write_manifest(project.manifest().replace("demo.tar", "demo-v{version}.tar"));
    for (tag, ending) in
        [("1.1.0", "/{version}/demo-{version}.tar.gz"), ("v1.2.0", "/v{version}/demo-v{version}.tar.gz")]
    {
        publish(tag);
        on_github(&project, "update").ok().says("matches github-digest, checksum-file");
        assert!(artifact_values(&project, "demo", "url")[0].ends_with(ending));
        project.hatpin("install --no-cache").ok();
    }
}
