//! Updating the lock of a Python or Node tool.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn locking_without_the_package_manager_says_so_and_changes_nothing() {
    let project = Project::new();
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0")]);
    let before = (project.manifest(), project.lock());
    project.with_index("update demo@2.0").env("PATH", "/nonexistent").fails(7, "needs uv");
    assert_eq!((project.manifest(), project.lock()), before);
}

#[test]
#[ignore = "needs Python and uv"]
fn a_python_lock_never_loses_a_target_or_changes_a_file_in_silence() {
    let project = Project::new();
    let compiled = |version, platform| Wheel::new("helper", version, &format!("py3-none-{platform}"), "");
    let (mac, windows) = ("macosx_11_0_arm64", "win_amd64");
    serve_wheels(
        &project.server,
        &[Wheel::demo("1.0"), compiled("1.0", mac), compiled("1.0", windows), compiled("1.0", "win32")],
    );
    project
        .with_uv("add pypi:demo --no-probe --target linux/amd64")
        .fails(2, "linux-x86_64-gnu: no wheel of helper 1.0");
    project.with_uv("add pypi:demo --no-probe").ok().says("linux-x86_64-gnu is left out");
    assert!(project.lock().contains(windows) && !project.lock().contains("win32"));

    let altered = Wheel::new("helper", "1.0", &format!("py3-none-{mac}"), "Summary: altered\n");
    serve_wheels(&project.server, &[Wheel::demo("2.0"), altered, compiled("1.0", windows)]);
    project.with_uv("update").fails(4, "has changed since it was locked");
    serve_wheels(&project.server, &[compiled("2.0", windows)]);
    project.with_uv("update").fails(2, "does not serve macos-aarch64");
    project.with_uv("update --drop-missing").ok().says("2 packages for windows-x86_64");
}

#[test]
#[ignore = "needs Python and uv"]
fn the_range_of_pythons_narrows_to_what_every_package_runs_on() {
    let project = Project::new();
    let demo =
        |version, python| Wheel::pure("demo", version, &format!("Requires-Python: {python}\nRequires-Dist: helper\n"));
    let mut wheels =
        [demo("1.0", ">=3.8"), demo("2.0", ">=3.11,<3.20"), Wheel::pure("helper", "1.0", "Requires-Python: >=3.10\n")];
    wheels.reverse();
    serve_wheels(&project.server, &wheels);
    project.with_uv("add pypi:demo@1.0 --dry-run --python >=3.11,<3.13").ok().says("+python = \">=3.11,<3.13\"");
    project.with_uv("add pypi:demo@1.0").ok().says("`python` becomes >=3.10");
    project.with_uv("update").ok().says("`python` becomes >=3.11,<3.20");
    project.with_uv("check --strict").ok();
    project.with_uv("install").ok();
}

#[test]
#[ignore = "needs Node and npm"]
fn the_range_of_nodes_narrows_with_the_packages_engines() {
    let project = Project::new();
    let demo = |version, node| Tarball::new("demo", version, json!({ "bin": "index.js", "engines": { "node": node } }));
    serve_tarballs(
        &project.server,
        &[demo("1.0.0", ">=16"), demo("2.0.0", ">=18"), demo("3.0.0", "^18.2 || >=20"), demo("4.0.0", "*")],
    );
    project.hatpin("add npm:demo@1.0.0").ok();
    project.hatpin("update demo@2.0.0").ok().says("`node` becomes >=18:");
    project.write_manifest(project.manifest().replace(">=18", ">=18 <99"));
    project.hatpin("update demo@3.0.0").ok().says("`node` becomes >=18.2.0 <19.0.0-0||>=20.0.0 <99.0.0");
    project.hatpin("update").ok().never_says("becomes");
    project.hatpin("install").ok();
}

fn locked_helper(project: &Project) -> Value {
    let lock: Value = toml::from_str(&project.lock()).unwrap();
    let packages = lock.get("npm").unwrap_or(&lock["pypi"]).as_array().unwrap();
    packages.iter().find(|package| package["name"] == "helper").unwrap().clone()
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
