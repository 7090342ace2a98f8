//! Which version `update` and `outdated` choose.

use serde_json::json;

use crate::support::*;

#[test]
fn range_age_and_prereleases_come_from_flags_or_the_manifest() {
    let project = Project::new();
    let aged = |(version, days)| {
        let mut release = demo_release(&project, version);
        release["published_at"] = json!(days_ago(days));
        release
    };
    serve_releases(&project, [("3.0.0-rc.1", 0), ("2.1.0", 1), ("2.0.0", 5), ("1.5.0", 9)].map(aged).to_vec());
    for (top, keys, flags, expected) in [
        ("", "", "", "2.1.0"),
        ("", "", "--prerelease", "3.0.0-rc.1"),
        ("", "prerelease = true", "", "3.0.0-rc.1"),
        ("", "", "--range ^1", "1.5.0"),
        ("", "range = '<2.1'", "", "2.0.0"),
        ("", "", "--min-age 3d", "2.0.0"),
        ("min_age = '1w'", "", "", "1.5.0"),
        ("min_age = '1w'", "min_age = '3d'", "", "2.0.0"),
        ("", "min_age = '3d'", "--min-age 0s", "2.1.0"),
        ("", "", "--min-age 30d", "1.0.0"),
        ("min_age = '1w'", "range = '^1'", "demo@2.1.0", "2.1.0"),
    ] {
        pin_github(&project, "v{version}", keys);
        project.write_manifest(format!("{top}\n{}", project.manifest()));
        on_github(&project, &format!("update {flags}")).ok();
        assert_eq!(pinned_version(&project), expected, "{top} {keys} {flags}");
    }
}

#[test]
fn outdated_shows_pinned_newest_and_age_and_downloads_nothing() {
    let project = Project::new();
    pin_github(&project, "v{version}", "optional = true\nrange = '^1'");
    serve_releases(&project, vec![demo_release(&project, "2.0.0"), demo_release(&project, "1.1.0")]);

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
fn a_url_may_announce_the_version_but_has_no_date() {
    let project = Project::new();
    project.pin("1.0.0", b"", &format!("upstream = '{}'", project.server.url("/stable")));
    project.server.put("/demo-2.13", release("demo", "2.13"));
    project.server.put("/stable", "<html>Sign in</html>");
    assert_refused(&project, project.hatpin("update"), 2, "does not answer with a version");

    project.server.put("/stable", "\u{feff}v2.13\r\n");
    assert_refused(&project, project.hatpin("update --min-age 3d"), 2, "has no date");
    project.hatpin("update").ok();
    assert_eq!(pinned_version(&project), "2.13");

    project.server.put("/stable", "2.9");
    project.hatpin("update").ok().says("current demo 2.13");
}

#[test]
fn a_tool_with_no_upstream_is_skipped_unless_it_is_named() {
    let project = Project::with_demo();
    for command in ["update", "outdated"] {
        project.hatpin(command).ok().says("warning: demo: skipped");
        assert_refused(&project, project.hatpin(command).arg("demo"), 2, "set `upstream`");
    }
}
