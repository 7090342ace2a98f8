//! Which version `update` chooses.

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

fn dated(project: &Project, version: &str, days: u64) -> serde_json::Value {
    let mut release = demo_release(project, version);
    release["published_at"] = json!(days_ago(days));
    release
}

#[test]
fn versions_made_of_a_date_and_a_commit_are_ordered_or_said_not_to_be() {
    for (old, new) in
        [("2026.03.05-090000-ffe8e7d", "2026.03.05-174501-9f8e7d6"), ("2026.03.05-ffe8e7d", "2026.03.05-1a2b3c4")]
    {
        let project = Project::new();
        pin_github(&project, "v{version}", "");
        project.write_manifest(project.manifest().replace("1.0.0", old));
        serve_releases(&project, vec![dated(&project, old, 9), dated(&project, new, 8)]);
        on_github(&project, "outdated").fails(1, new);
        on_github(&project, "update").ok();
        assert_eq!(pinned_version(&project), new);
        on_github(&project, "update").ok().says("current");
    }
    for (old, new, why) in
        [("1.0-ffe8e7d", "1.0-1a2b3c4", "nothing tells whether"), ("1.0-jdk", "2.0-jdk", "--prerelease")]
    {
        let project = Project::new();
        pin_github(&project, "v{version}", "");
        project.write_manifest(project.manifest().replace("1.0.0", old));
        serve_releases(&project, vec![dated(&project, new, 8)]);
        project.server.put(&format!("{RELEASES_PATH}/tags/v{old}"), demo_release(&project, old).to_string());
        on_github(&project, "outdated").fails(2, why).never_says("current");
    }
}
