//! Writing and keeping locks, with the real uv and npm.

use std::fs;

use serde_json::json;

use crate::support::*;

#[test]
fn a_catalog_tool_comes_and_goes_with_its_lock_and_needs_no_network() {
    let project = Project::new();
    project.hatpin("add hermes --dry-run").ok().says("+name = \"boto3\"");
    assert!(project.names_in("work").is_empty());

    project.hatpin("add hermes gemini node --offline").ok();
    let copied = fs::read_to_string(project.path("work/locks/hermes.toml")).unwrap();
    assert_eq!(copied, include_str!("../../../locks/hermes.toml"));
    project.hatpin("check").ok();
    let manifest = project.manifest();
    let (tools, node) = manifest.split_once("[tools.node]").unwrap();
    assert!(!tools.contains("optional = true") && node.contains("optional = true"));

    project.write_manifest(project.manifest().replace("0.58.0", "0.59.0"));
    let run = project.hatpin("check --json").fails(2, "it is for 0.58.0, not 0.59.0");
    assert_eq!(run.json()["tools"][1]["error"]["code"], "bad-lock");
    project.hatpin("remove gemini").ok();
    assert_eq!(project.names_in("work/locks"), ["hermes.toml"]);
}

#[test]
fn outdated_passes_over_yanked_releases_prereleases_and_source_archives() {
    let project = Project::new();
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0")]);
    let links = [
        ("1.1-py3-none-any.whl", ""),
        ("1.2-py3-none-any.whl", "data-yanked"),
        ("1.3rc1-py3-none-any.whl", ""),
        ("1.4.tar.gz", ""),
    ];
    let page: String = links.iter().map(|(file, mark)| format!("<a href=\"demo-{file}\" {mark}>x</a>")).collect();
    project.server.script("/simple/demo/", [Reply::body(page)]);

    let tool = &project.with_index("outdated --json").run().exits(1).json()["tools"][0];
    assert_eq!((&tool["upstream"], &tool["newest"]), (&json!("pypi:demo"), &json!("1.1")));
}

#[test]
fn a_remote_check_reads_every_file_of_the_lock() {
    let project = Project::new();
    let wheels = [Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")];
    project.pin_wheels(">=3.9", &wheels);
    project.with_index("check --remote").ok().says("pinned bytes: 2");
    project.server.put(&wheels[1].path(), "other");
    project.with_index("check --remote").fails(4, &wheels[1].file);
}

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
fn a_python_tool_is_added_installed_and_moved() {
    let project = Project::new();
    let mut wheels = vec![Wheel::demo("1.0"), Wheel::pure("helper", "1.0", ""), Wheel::pure("more", "1.0", "")];
    serve_wheels(&project.server, &wheels);
    project.with_uv("add pypi:Demo --bin demo --with more<2").ok().says("locks/demo.toml: 3 packages");
    assert!(project.manifest().contains("python = \">=3.9\"\nrequirements = [\"Demo=={version}\", \"more<2\"]"));
    assert!(project.manifest().contains("expect = \"{version}\"") && !project.lock().contains("127.0.0.1"));
    project.with_uv("install --offline").ok();

    wheels.push(Wheel::pure("helper", "1.1", ""));
    serve_wheels(&project.server, &wheels);
    let lock = project.lock();
    project.with_uv("update").ok().says("current demo");
    assert_eq!(project.lock(), lock);
    project.with_uv("update --refresh demo").ok().says("updated demo");
    assert!(project.lock().contains("helper-1.1"));

    wheels.extend([
        Wheel::demo("2.0"),
        Wheel::pure("demo", "1.5", ""),
        Wheel::pure("demo", "1.6", "Requires-Dist: absent\n"),
    ]);
    serve_wheels(&project.server, &wheels);
    let before = (project.manifest(), project.lock());
    project.with_uv("update demo@1.5").fails(6, "No module named 'helper'");
    project.with_uv("update demo@1.6").fails(7, "absent");
    project.with_uv("update --dry-run").ok().says("+\"demo-2.0-py3-none-any.whl\"");
    assert_eq!((project.manifest(), project.lock()), before);

    project.write_manifest(project.manifest().replace("1.0", "2.0"));
    project.with_uv("update").ok();
    project.with_uv("install").ok();
    assert_eq!(project.version_of("demo"), "demo 2.0");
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

#[test]
#[ignore = "needs Node and npm 10"]
fn npm_10_gives_each_libc_its_own_packages_too() {
    let project = Project::new();
    let build = |name, libc| Tarball::new(name, "1.0.0", json!({ "os": ["linux"], "libc": [libc] }));
    let optional = json!({ "bin": "index.js", "optionalDependencies": { "one": "1.0.0", "other": "1.0.0" } });
    serve_tarballs(
        &project.server,
        &[Tarball::new("demo", "2.0.0", optional), build("one", "glibc"), build("other", "musl")],
    );
    let path = format!("{}:/usr/bin:/bin", real::packages_dir().join("npm10/node_modules/.bin").display());
    project.hatpin("add npm:demo --target linux-x86_64-gnu,linux-x86_64-musl").env("PATH", path).ok();
    let lock: serde_json::Value = toml::from_str(&project.lock()).unwrap();
    assert_eq!(
        [&lock["npm"][1]["targets"], &lock["npm"][2]["targets"]],
        [&json!(["linux-x86_64-gnu"]), &json!(["linux-x86_64-musl"])]
    );
}

fn for_platform(os: &str, cpu: &str) -> Tarball {
    Tarball::new(&format!("helper-{os}-{cpu}"), "1.0.0", json!({ "os": [os], "cpu": [cpu] }))
}

#[test]
#[ignore = "needs Node and npm"]
fn a_node_tool_is_added_with_each_targets_own_packages_and_runs_no_script() {
    let project = Project::new();
    let builds = json!({ "optionalDependencies": { "helper-linux-x64": "1.0.0", "helper-linux-arm64": "1.0.0", "helper-darwin-arm64": "1.0.0" } });
    let demo = |version| Tarball::demo(version, json!({ "helper": "1" }));
    let linux = [for_platform("linux", "x64"), for_platform("linux", "arm64")];
    serve_tarballs(&project.server, &[demo("3.0.0"), Tarball::new("helper", "1.0.0", builds)]);
    serve_tarballs(&project.server, &linux);

    project.hatpin("add npm:demo").fails(2, "macos-aarch64: the registry lacks helper-darwin-arm64");
    assert!(project.names_in("work").is_empty());
    project
        .hatpin("add npm:demo --target linux/amd64,linux/arm64")
        .ok()
        .says("these have one: demo")
        .never_says("not probed");
    assert!(
        project.manifest().contains("node = \">=18\"\npackage = \"demo\"") && !project.lock().contains("127.0.0.1")
    );

    project.hatpin("install --offline").ok();
    let own = if HOST_ARCH == "x86_64" { "helper-linux-x64" } else { "helper-linux-arm64" };
    assert_eq!(project.names_in("bin/.hatpin/demo/current/tree/node_modules"), [".bin", "demo", "helper", own]);
    assert!(!project.path("home/script-ran").exists());

    serve_tarballs(&project.server, &[demo("3.0.0"), demo("3.1.0")]);
    project.server.script("/demo/-/demo-3.1.0.tgz", [Reply::body(demo("6.6.6").bytes)]);
    project.hatpin("update").fails(4, "its published npm-integrity is");
    project.hatpin("update").ok().says("updated demo 3.1.0 (was 3.0.0)");
    project.hatpin("install").ok();
    assert_eq!(project.version_of("demo"), "demo 3.1.0");
}
