//! `pins.local.toml` and the global manifest.

use std::fs;

use crate::support::*;

fn add(project: &Project, flag: &str, name: &str, version: &str) -> Call {
    project.server.put(&format!("/{name}-{version}"), release(name, version));
    let url = project.server.url(&format!("/{name}-{{version}}"));
    project.hatpin(&format!("add {flag} {name}@{version} --url any={url}"))
}

#[test]
fn run_takes_the_strongest_file_and_a_build_takes_only_the_shared_one() {
    let project = Project::with_demo();
    let shared = project.manifest();
    fs::create_dir(project.path("work/deep")).unwrap();
    add(&project, "--global", "demo", "3").ok();
    add(&project, "--global", "mine", "1").ok().never_says(".gitignore");
    assert_eq!(project.hatpin("run sh -c").arg("demo; mine").ok().stdout, "demo 1.0.0\nmine 1\n");

    add(&project, "--local", "demo", "2")
        .in_dir(project.path("work/deep"))
        .ok()
        .says("`locks/*.local.toml` to .gitignore");
    assert_eq!(project.hatpin("run demo").ok().stdout, "demo 2\n");
    project.hatpin("which demo").ok().says("work/pins.local.toml");
    project.hatpin("list").ok().says("pins.local.toml").says("hatpin/pins.toml");
    assert_eq!(project.hatpin("run --manifest pins.toml demo").ok().stdout, "demo 1.0.0\n");
    assert_eq!(project.hatpin("run sh -c demo").in_dir(project.path("home")).ok().stdout, "demo 3\n");

    project.hatpin("install").ok();
    assert_eq!((project.version_of("demo"), project.names_in("bin").len()), ("demo 1.0.0".to_owned(), 2));
    project.hatpin("sbom").ok().never_says("mine");

    project.hatpin("remove --local demo").ok();
    assert_eq!(project.hatpin("run demo").ok().stdout, "demo 1.0.0\n");
    assert_eq!(project.manifest(), shared);
}

#[test]
fn the_global_manifest_needs_no_trust() {
    let project = Project::new();
    add(&project, "--global", "mine", "1").ok();
    project.write_manifest("# Nobody has trusted this.");
    assert_eq!(shell(&project, r#"PATH="$(hatpin shims):$PATH"; mine; cd /; mine"#).ok().stdout, "mine 1\nmine 1\n");
}

#[test]
#[ignore = "needs Node and npm"]
fn a_local_pins_lock_never_replaces_the_shared_one() {
    let project = Project::new();
    serve_dated_tarballs(&project, ["1.0.0", "2.0.0"].map(|it| (Tarball::demo(it, serde_json::json!({})), 30)).into());
    let hatpin = |line| {
        project
            .hatpin(line)
            .env("PATH", format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap()))
    };
    hatpin("add npm:demo@1.0.0").ok();
    let shared = project.lock();
    hatpin("add --local npm:demo@2.0.0").ok();
    assert_eq!(project.names_in("work/locks"), ["demo.local.toml", "demo.toml"]);
    hatpin("run demo --version").ok().says("2.0.0");
    hatpin("remove --local demo").ok();
    assert_eq!((project.names_in("work/locks").len(), project.lock()), (1, shared));
}

#[test]
fn only_one_option_may_choose_the_manifest_and_stray_overrides_warn_once() {
    let project = Project::with_demo();
    project.hatpin("list --local --global").fails(2, "both choose the manifest");
    let run = project.hatpin("run sh -c demo").env("HR_OTHER_VERSION", "1").env("HR_OTHER_SHA256", "2").ok();
    assert_eq!(run.stderr.matches("warning").count(), 1, "{}", run.stderr);
}

#[test]
fn another_version_of_the_projects_own_tool_needs_only_its_name() {
    let project = Project::with_demo();
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    project.write("work/service/pins.toml", "format = 2\ninclude = ['../pins.toml']\n");
    let in_service = |line| project.hatpin(line).in_dir(project.path("work/service"));
    in_service("add demo@2.0.0").ok();
    assert_eq!(in_service("run demo").ok().stdout, "demo 2.0.0\n");
    assert_eq!(project.hatpin("run demo").ok().stdout, "demo 1.0.0\n");

    project.hatpin("add --local demo@2.0.0").ok();
    assert_eq!(project.hatpin("run demo").ok().stdout, "demo 2.0.0\n");
    assert_eq!(pinned_version(&project), "1.0.0");
}
