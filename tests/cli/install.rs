//! The main job: choose, download, verify, switch in, and say so.

use serde_json::json;

use crate::support::*;

#[test]
fn installs_a_pin_and_says_where() {
    let project = Project::with_demo();
    let run = project.hatpin("install").ok();

    assert_eq!(run.stdout, format!("installed demo 1.0.0 at {}\n", project.path("bin/demo").display()));
    let log = [
        format!("using {}", project.path("work/pins.toml").canonicalize().unwrap().display()),
        format!("demo: downloading {}", project.server.url("/demo-1.0.0")),
        format!("demo: verified SHA-256 {}", sha256(release("demo", "1.0.0"))),
        "demo: probing `demo --help`".to_owned(),
    ];
    assert_eq!(run.stderr.lines().collect::<Vec<_>>(), log);
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}

#[test]
fn second_install_asks_nothing_and_changes_nothing() {
    let project = Project::with_demo();
    project.hatpin("install").ok();
    let before = snapshot(&project.path("bin"));

    let tool = &project.hatpin("install --json").ok().json()["tools"][0];
    assert_eq!((&tool["status"], &tool["probed"]), (&json!("current"), &json!(false)));
    assert_eq!(snapshot(&project.path("bin")), before);
    assert_eq!(project.server.paths().len(), 1);
}
