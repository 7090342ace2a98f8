//! `which`.

use std::{fs, path::Path};

use crate::support::*;

#[test]
fn it_downloads_nothing_and_names_the_file_that_run_starts() {
    let project = Project::with_demo();
    let before = project.hatpin("which demo --json").ok().json();
    assert!(project.server.paths().is_empty());
    assert_eq!(
        (&before["tool"], &before["version"], &before["ready"]),
        (&"demo".into(), &"1.0.0".into(), &false.into())
    );
    assert_eq!(
        fs::canonicalize(before["manifest"].as_str().unwrap()).unwrap(),
        project.path("work/pins.toml").canonicalize().unwrap()
    );

    // Until it is downloaded, the path is that of a shim.
    assert_eq!(project.call(before["path"].as_str().unwrap()).ok().stdout, "demo 1.0.0\n");
    let after = project.hatpin("which demo").ok().stdout;
    assert_eq!(Path::new(after.trim()), project.cached("demo", "tree/demo"));
}

#[test]
fn it_warns_only_if_the_shell_would_start_something_else() {
    let project = Project::with_demo();
    project.write("other/pins.toml", project.manifest());
    project.hatpin("which demo").ok().says("not on PATH in this shell");

    let enter = r#"eval "$(hatpin env)""#;
    shell(&project, &format!("{enter}; hatpin which demo")).ok().never_says("warning");
    shell(&project, &format!("{enter}; cd ../other; hatpin which demo")).ok().says("the version of the project where");

    let shims = r#"hatpin trust; PATH="$(hatpin shims):$PATH""#;
    shell(&project, &format!("{shims}; hatpin which demo")).ok().never_says("warning");
    shell(&project, &format!("{shims}; cd ../other; hatpin which demo")).ok().says("until you run `hatpin trust`");

    project.hatpin("install").ok();
    project.hatpin("which demo").ok().never_says("warning");
    project.pin_release("2.0.0");
    project.hatpin("which demo").ok().says("bin/demo instead");
}

#[test]
fn a_command_that_is_not_pinned_is_looked_up_on_path() {
    let project = Project::with_demo();
    let other = project.program("bin/other", "").join("other");
    let report = project.hatpin("which other --json").ok().says("is not pinned").json();
    assert_eq!((&report["tool"], report["path"].as_str()), (&serde_json::Value::Null, other.to_str()));
    project.hatpin("which nowhere").fails(127, "not on PATH");
}

#[test]
fn an_override_is_not_blamed_on_the_manifest() {
    let (project, _, new_digest) = project_with_two_versions();
    with_override(&project, "which demo", "2.0.0", &new_digest).ok().says("demo 2.0.0, from HR_DEMO_VERSION");
}
