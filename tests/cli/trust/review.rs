//! What a reviewer gets: dependencies that have come of age, a summary, and an SBOM that a scanner can read.

use std::fs;

use serde_json::{Value, json};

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

fn locked_helper(project: &Project) -> Value {
    let lock: Value = toml::from_str(&project.lock()).unwrap();
    let packages = lock.get("npm").unwrap_or(&lock["pypi"]).as_array().unwrap();
    packages.iter().find(|package| package["name"] == "helper").unwrap().clone()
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
#[ignore = "needs Python, uv, Node and npm"]
fn min_age_reaches_dependencies_and_they_move_without_a_waiver() {
    for kind in ["npm", "pypi"] {
        let project = Project::new();
        let publish = |keywords: &str| {
            let (tools, helpers) = ([("1.0.0", 30), ("2.0.0", 2)], [("1.0.0", 40), ("1.1.0", 5), ("1.2.0", 1)]);
            let tool = |(version, age)| (Tarball::demo(version, json!({ "helper": "^1" })), age);
            let helper = |(version, age)| (Tarball::new("helper", version, json!({ "keywords": [keywords] })), age);
            serve_dated_tarballs(&project, tools.map(tool).into_iter().chain(helpers.map(helper)).collect());
            let helper = |(version, age)| (Wheel::pure("helper", version, &format!("Keywords: {keywords}\n")), age);
            let tools = tools.map(|(version, age)| (Wheel::demo(version), age));
            serve_dated_wheels(&project, tools.into_iter().chain(helpers.map(helper)).collect());
        };
        let hatpin = |line: &str| project.with_uv(line).env("UV_NO_CACHE", "1").env("npm_config_prefer_online", "true");
        publish("first");
        hatpin(&format!("add {kind}:demo --min-age 7d")).ok();
        assert_eq!((pinned_version(&project), &locked_helper(&project)["version"]), ("1.0.0".into(), &json!("1.0.0")));
        hatpin("update --dependencies demo --min-age 3d").ok();
        assert_eq!((pinned_version(&project), &locked_helper(&project)["version"]), ("1.0.0".into(), &json!("1.1.0")));

        hatpin("update demo@2.0.0").ok().says("younger than `min_age`");
        assert_eq!(locked_helper(&project)["version"], "1.1.0");
        publish("swapped");
        let lock = project.lock();
        hatpin("update --dependencies demo").fails(4, "has changed since it was locked");
        assert_eq!(project.lock(), lock);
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
#[ignore = "needs Python, uv and osv-scanner"]
fn the_sbom_has_a_python_dependencys_licence_and_lets_osv_scanner_find_its_advisory() {
    let project = Project::new();
    let classifier = "License: Copyright 2026\nClassifier: License :: OSI Approved :: BSD License\n";
    let helpers = [Wheel::pure("helper", "1.0", classifier), Wheel::pure("helper", "1.1", "License-Expression: MIT\n")];
    serve_dated_wheels(&project, [Wheel::demo("1.0")].into_iter().chain(helpers).zip([30, 30, 1]).collect());
    let advisory = json!({
        "id": "TEST-0001",
        "modified": "2026-01-01T00:00:00Z",
        "affected": [{ "package": { "ecosystem": "PyPI", "name": "helper" }, "versions": ["1.0"] }],
    });
    project.write("db/osv-scanner/PyPI/all.zip", zip(&[("TEST-0001.json", 0o644, advisory.to_string().as_bytes())]));
    let scan = |licenses: Value| {
        let sbom = project.hatpin("sbom").ok();
        let components = sbom.json()["components"].as_array().unwrap().clone();
        assert_eq!(components.iter().find(|it| it["name"] == "helper").unwrap()["licenses"], licenses);
        project.write("work/sbom.cdx.json", sbom.stdout);
        let scanner = project.call(real::packages_dir().join("trust/bin/osv-scanner"));
        let scanner = scanner.env("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", project.path("db"));
        scanner.args("scan source --offline --lockfile sbom.cdx.json".split(' '))
    };
    project.with_uv("add pypi:demo --min-age 7d").ok();
    scan(json!([{ "license": { "name": "BSD License" } }])).fails(1, "TEST-0001");
    project.with_uv("update --dependencies demo --min-age 0s").ok();
    scan(json!([{ "expression": "MIT" }])).ok();

    project.write_manifest(project.manifest().replace("format = 2", ""));
    project.with_uv("update --dependencies demo --min-age 0s").ok();
    assert!(project.lock().contains("format = 1\n") && !project.lock().contains("license"));
}

#[test]
fn the_catalogs_licences_reach_the_sbom_and_stay_out_of_a_format_1_lock() {
    let project = Project::new();
    let components = project.hatpin("sbom hermes --target linux/amd64").ok().json()["components"].clone();
    let libraries = Vec::from_iter(components.as_array().unwrap().iter().filter(|it| it["type"] == "library"));
    assert_eq!(libraries.iter().find(|it| it["name"] == "boto3").unwrap()["licenses"][0]["expression"], "Apache-2.0");

    project.write_manifest("format = 1\n");
    project.hatpin("add hermes goose").ok();
    let lock = fs::read_to_string(project.path("work/locks/hermes.toml")).unwrap();
    assert!(lock.contains("format = 1\n") && !lock.contains("license") && !project.manifest().contains("tree"));
    project.hatpin("check").ok();
}
