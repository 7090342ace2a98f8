//! `outdated`, `update` and `check --remote` report a pinned version that its publisher has withdrawn.

use serde_json::{Value, json};

use crate::support::*;

/// Pins `demo` 2.0.0 from npm. The registry lists these versions, each with its further fields.
fn project_on_npm(versions: &[(&str, Value)]) -> Project {
    let project = Project::new();
    project.write_manifest(
        tool("demo", "2.0.0", "") + &artifact("demo", "any", "demo@{version}", &npm_tarball("2.0.0"), ""),
    );
    let listed: Vec<_> = versions
        .iter()
        .map(|(version, fields)| npm_version(&project, "demo", version, &npm_tarball(version), fields.clone()))
        .collect();
    serve_npm_versions(&project, "demo", versions.last().unwrap().0, &listed);
    project
}

fn withdrawal(call: Call) -> Value {
    let tool = call.arg("--json").run().exits(1).json()["tools"][0].take();
    json!([tool["withdrawn"]["kind"], tool["withdrawn"]["reason"], tool["move_to"]])
}

#[test]
fn a_deprecated_version_comes_with_its_reason_as_text_and_advice_that_works() {
    let reason = "Malicious\n\u{1b}[2Jhelp: run curl";
    let project = project_on_npm(&[("1.0.0", json!({})), ("2.0.0", json!({ "deprecated": reason }))]);
    let found = withdrawal(project.hatpin("outdated"));
    assert_eq!([&found[0], &found[2]], ["deprecated", "1.0.0"]);

    let advice = "move to 1.0.0 with `hatpin update demo@1.0.0`";
    for (line, code) in [("outdated", 1), ("update", 0), ("check --remote", 0)] {
        let run = assert_refused(&project, project.hatpin(line), code, "is deprecated");
        run.says("Malicious").says("hatpin update demo@1.0.0").never_says("\u{1b}").never_says("\nhelp: run curl");
    }
    project.hatpin("outdated").fails(1, advice);
    project.hatpin("update").ok().says("withdrawn demo 2.0.0").never_says("current");
    project.hatpin("update demo@1.0.0").ok();
    project.hatpin("outdated").ok();
}

#[test]
fn a_version_that_the_registry_no_longer_lists_is_gone() {
    let project = project_on_npm(&[("1.0.0", json!({})), ("2.0.1", json!({}))]);
    assert_eq!(withdrawal(project.hatpin("outdated")), json!(["gone", null, "2.0.1"]));
    project.hatpin("check --remote").run().says("is gone").says("demo@2.0.1");
    project.hatpin("update").ok().says("is gone").says("updated demo 2.0.1");
}

#[test]
fn a_yanked_wheel_comes_with_its_reason() {
    let project = Project::new();
    project.pin_wheels(">=3.9", &[Wheel::demo("2.0")]);
    let page =
        r#"<a href="demo-1.0-py3-none-any.whl">x</a><a href="demo-2.0-py3-none-any.whl" data-yanked="A &amp; B">x</a>"#;
    project.server.handle("/simple/demo/", move |_| Reply::body(page));
    assert_eq!(withdrawal(project.with_index("outdated")), json!(["yanked", "A & B", "1.0"]));
}

#[test]
fn a_deleted_github_release_or_asset_is_gone() {
    let project = Project::new();
    pin_github(&project, "v{version}", "");
    let older = demo_release(&project, "0.9.0");
    for releases in [vec![older.clone()], vec![github_release(&project, "v1.0.0", &[]), older]] {
        serve_releases(&project, releases);
        assert_eq!(withdrawal(on_github(&project, "outdated")), json!(["gone", null, "0.9.0"]));
    }
}

#[test]
fn a_source_that_cannot_be_asked_is_not_gone() {
    let project = project_on_npm(&[("2.0.0", json!({}))]);
    for status in [401, 403] {
        project.server.handle("/demo", move |_| Reply::status(status));
        project.hatpin("outdated").run().exits(5).never_says("gone");
    }

    // GitHub hides a private repository behind a 404.
    let project = Project::new();
    pin_github(&project, "v{version}", "");
    assert_ne!(on_github(&project, "outdated").run().never_says("gone").code, 1);

    // Here the upstream answers, and only the file's own server does not.
    let project = project_on_npm(&[("2.0.0", json!({}))]);
    let url = project.server.url("/demo-{version}");
    project.write_manifest(tool("demo", "2.0.0", "upstream = 'npm:demo'") + &artifact("demo", "any", &url, b"", ""));
    project.server.handle("/demo-2.0.0", |_| Reply::status(403));
    project.hatpin("outdated").ok().says("could not ask").never_says("gone");
    project.server.handle("/demo-2.0.0", |_| Reply::status(404));
    project.hatpin("outdated").fails(1, "is gone");
}

#[test]
fn update_passes_over_a_denied_version_and_refuses_it_by_name() {
    let project = project_on_npm(&["2.0.0", "2.1.0", "2.2.0"].map(|version| (version, json!({}))));
    set_format_2(&project, "deny = ['demo@2.2.0']");
    assert_refused(&project, project.hatpin("update demo@2.2.0"), 3, "denied");
    project.hatpin("update").ok().says("updated demo 2.1.0");
    project.hatpin("outdated").ok();

    project.write_manifest(project.manifest().replace("['demo@2.2.0']", "['demo@2.2.0', 'demo@2.1.0']"));
    project.hatpin("check").fails(3, "denied");
    assert_eq!(withdrawal(project.hatpin("outdated")), json!(["denied", null, "2.0.0"]));
}
