//! `update --summary` describes the changes for a reviewer.

use std::fs;

use serde_json::json;

use crate::support::*;

const MARKUP: &str = "use `x` @everyone\n\n# [now](https://example.invalid) <img src=x> \u{1b}[31m";

fn summary(project: &Project) -> String {
    fs::read_to_string(project.path("work/summary.md")).unwrap()
}

#[track_caller]
fn has_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn the_summary_of_a_release_has_its_date_link_size_and_witnesses_and_names_a_failure() {
    let project = Project::new();
    serve_releases(&project, vec![demo_release(&project, "2.0.0")]);
    pin_github(&project, "v{version}", "");
    let lost = tool("lost", "1.0.0", "upstream = 'npm:lost'") + &artifact("lost", "any", "lost@{version}", b"", "");
    project.write_manifest(format!("format = 2\n{}size = 32000\n{lost}", project.manifest()));

    assert_refused(&project, on_github(&project, "update --summary no/such.md"), 7, "no/such.md");
    let report = on_github(&project, "update --summary summary.md --json").run().exits(5).json();
    let (review, link) = (&report["tools"][0]["review"], project.server.url("/acme/demo/releases/tag/v2.0.0"));
    assert_eq!((&review["major"], &review["link"]), (&json!(true), &json!(link)));
    let (published, link) = (format!("Published {}", review["published"].as_str().unwrap()), format!("<{link}>"));
    let parts = ["## `demo`: `1.0.0` → `2.0.0`", "**A major step**", &published, &link, "github: no signer"];
    has_all(&summary(&project), &parts);
    has_all(&summary(&project), &["kB (+1", "matches github-digest", "## `lost`: not updated"]);

    on_github(&project, "update demo --summary summary.md").ok();
    assert_eq!(summary(&project), "Nothing has changed.\n");
}

#[test]
fn a_publishers_text_stays_text() {
    let project = Project::new();
    let after = json!({ "license": MARKUP, "deprecated": MARKUP, "scripts": { "postinstall": "x" } });
    let versions = [("1.0.0", json!({ "license": "MIT" })), ("1.1.0", after)];
    serve_npm_versions(
        &project,
        "demo",
        "1.1.0",
        &versions.map(|(it, fields)| npm_version(&project, "demo", it, &npm_tarball(it), fields)),
    );
    let tool = tool("demo", "1.0.0", "homepage = 'https://example.invalid/a> <b'");
    project.write_manifest(tool + &artifact("demo", "any", "demo@{version}", &npm_tarball("1.0.0"), ""));
    project.hatpin("update demo@1.1.0 --summary summary.md").ok();

    let text = summary(&project);
    has_all(
        &text,
        &["**Licence** `MIT` → `use 'x' @everyone # [now]", "**Deprecated** `use", "**A new install script**"],
    );
    has_all(&text, &["<https://example.invalid/a%3E%20%3Cb>"]);
    for line in text.lines() {
        let outside: String = line.split('`').step_by(2).collect();
        assert!(line.matches('`').count() % 2 == 0 && !line.contains('\u{1b}'), "{line}");
        assert!(!["@", "[", "<img", "major"].iter().any(|markup| outside.contains(markup)), "{line}");
    }
}

#[test]
#[ignore = "needs Node and npm"]
fn the_summary_names_each_change_among_the_dependencies() {
    let project = Project::new();
    let worse = json!({ "license": "BUSL-1.1", "deprecated": "gone", "scripts": { "install": "x" } });
    let tarballs = [
        Tarball::demo("0.1.0", json!({ "helper": "1.0.0", "old": "1.0.0", "same": "1.0.0" })),
        Tarball::demo("0.2.0", json!({ "helper": "2.0.0", "added": "1.0.0", "same": "1.0.0" })),
        Tarball::new("helper", "1.0.0", json!({ "license": "MIT" })),
        Tarball::new("helper", "2.0.0", worse),
    ];
    let plain = ["added", "old", "same"].map(|name| Tarball::new(name, "1.0.0", json!({ "license": "ISC" })));
    serve_dated_tarballs(&project, tarballs.into_iter().chain(plain).map(|it| (it, 9)).collect());
    project.hatpin("add npm:demo@0.1.0").ok();
    project.hatpin("update --summary summary.md").ok();
    let changes = "changed dependencies: 3
  - `helper`: `1.0.0` → `2.0.0`; **Licence** `MIT` → `BUSL-1.1`; **A new install script**, which hatpin does not run; **Deprecated** `gone`
  - `added`: added, `1.0.0`; licence `ISC`
  - `old`: removed, `1.0.0`
";
    has_all(&summary(&project), &[changes, "**A major step**"]);
}

#[test]
fn a_listing_is_fetched_at_most_once_in_each_of_its_two_forms() {
    let project = Project::new();
    let versions = ["1.0.0", "1.1.0"].map(|it| npm_version(&project, "demo", it, &npm_tarball(it), json!({})));
    serve_npm_versions(&project, "demo", "1.1.0", &versions);
    let pin = tool("demo", "1.0.0", "") + &artifact("demo", "any", "demo@{version}", &npm_tarball("1.0.0"), "");
    project.write_manifest(format!("format = 2\n{pin}"));
    project.hatpin("update --summary summary.md").ok().says("updated demo 1.1.0");
    let listings = project.server.paths().iter().filter(|path| *path == "/demo").count();
    assert!((1..=2).contains(&listings), "{:?}", project.server.paths());
}
