//! Node tools: their layout, and which Node their commands start.

use std::fs;

use serde_json::json;

use crate::support::*;

/// `demo` needs `helper` 2, and through `middle` also `helper` 1.
fn project(range: &str) -> Project {
    let project = Project::new();
    let tarballs = [
        ("demo", Tarball::demo("1.0.0", json!({ "helper": "^2", "middle": "1" }))),
        ("helper", Tarball::new("helper", "2.0.0", json!({}))),
        ("middle", Tarball::new("middle", "1.0.0", json!({ "dependencies": { "helper": "1" } }))),
        ("middle/node_modules/helper", Tarball::new("helper", "1.0.0", json!({}))),
    ];
    project.pin_tarballs(range, &tarballs);
    project
}

/// A stand-in that gives its version, and says that it ran whatever else it is asked.
fn stand_in(version: &str) -> String {
    format!("case $1 in --version) echo v{version} ;; -p) echo v{version} $0 ;; *) echo ran on {version} ;; esac")
}

fn path_with(project: &Project, versions: &[&str]) -> String {
    let dir = |version: &&str| project.program(&format!("{version}/node"), &stand_in(version)).display().to_string();
    versions.iter().map(dir).collect::<Vec<_>>().join(":")
}

#[test]
fn the_command_starts_the_first_node_that_fits_whenever_it_runs() {
    let project = project("^20.11 || >=22.3.0 <25");
    project
        .hatpin("install")
        .env("PATH", path_with(&project, &["18.0.0", "22.3.0"]))
        .verbose()
        .ok()
        .says("using Node 22.3.0");
    let run = |versions| project.call(project.path("bin/demo")).env("PATH", path_with(&project, versions));

    run(&["20.10.9", "21.0.0", "22.2.9", "25.0.0", "24.0.0-rc.1", "24.100.1", "20.11.0"]).ok().says("ran on 24.100.1");
    run(&["20.11.0"]).ok().says("ran on 20.11.0");
    run(&["18.0.0"]).fails(127, "needs Node ^20.11 || >=22.3.0 <25");
    project.program("work/node", &stand_in("22.9.0"));
    run(&[]).env("PATH", ".:").fails(127, "not on PATH");
}

#[test]
fn a_node_for_another_cpu_is_passed_over_where_a_package_is_compiled() {
    let project = project(">=18");
    let node = |cpu: &str| {
        let body = format!(
            "case $1$2 in --version) echo v22.0.0 ;; -pprocess.arch) echo {cpu} ;; -p*) echo v22.0.0/{cpu} $0 ;; *) echo ran on {cpu} ;; esac"
        );
        project.program(&format!("{cpu}/node"), &body).display().to_string()
    };
    let (own, other) = if HOST_ARCH == "x86_64" { ("x64", "arm64") } else { ("arm64", "x64") };
    project.hatpin("install").env("PATH", node(other)).ok();

    let compiled = |os, cpu| {
        let name = format!("helper-{os}-{cpu}");
        let helper = Tarball::new(&name, "1.0.0", json!({}));
        project.pin_tarballs(">=18", &[("demo", Tarball::demo("1.0.0", json!({}))), (&name, helper)]);
    };
    compiled(if cfg!(target_os = "macos") { "darwin" } else { "linux" }, own);
    project.hatpin("install").env("PATH", node(other)).fails(7, &format!("22.0.0 for {OTHER_ARCH}"));

    compiled("darwin", "arm64");
    let path = format!("{}:{}", node("x64"), node("arm64"));
    project.hatpin("install --target macos-aarch64 --bin-dir").arg(project.path("mac")).env("PATH", &path).ok();
    project.call(project.path("mac/demo")).env("PATH", path).ok().says("ran on arm64");
}

#[test]
fn an_unsupported_node_is_refused_before_any_request() {
    let project = project(">=22");
    let call = project.hatpin("install").env("PATH", path_with(&project, &["20.1.0"]));
    call.fails(7, "the Nodes on PATH: 20.1.0").says("hatpin add node");
    assert!(project.server.paths().is_empty());
}

#[test]
fn the_pinned_node_is_installed_privately_where_none_fits() {
    let project = project(">=22");
    let tool = project.manifest();
    let pin_node = |version| {
        let node = tar_gz(&[("bin/node", 0o755, format!("#!/bin/sh\n{}\n", stand_in(version)).as_bytes())]);
        project.write_manifest(tool.clone() + &project.publish("node", version, &node, "optional = true", ""));
    };
    let (old, new) = (path_with(&project, &["20.1.0"]), path_with(&project, &["23.0.0"]));
    pin_node("24.0.0");
    project.hatpin("fetch").env("PATH", &new).ok();

    let run = project.hatpin("install --offline --json").env("PATH", &old).ok();
    assert_eq!(run.json()["tools"][0]["runtime"]["pinned"]["version"], "24.0.0");
    assert_eq!(project.names_in("bin"), [".hatpin", "demo"]);
    assert_eq!(project.version_of("demo"), "ran on 24.0.0");
    project.hatpin("install").env("PATH", &new).ok().says("current demo");

    pin_node("24.1.0");
    project.hatpin("install").env("PATH", &old).ok();
    assert_eq!(project.version_of("demo"), "ran on 24.1.0");
    project.hatpin("install --force").env("PATH", &new).verbose().ok().says("using Node 23.0.0");
    project.hatpin("install").env("PATH", &old).ok().says("repaired demo");
    assert_eq!(project.version_of("demo"), "ran on 24.1.0");
}

#[test]
fn a_shell_script_finds_the_private_node_where_there_is_no_other() {
    let project = Project::new();
    let description = json!({ "name": "demo", "version": "1.0.0", "bin": "start" }).to_string();
    let files = [("package/package.json", 0o644, description.as_bytes()), ("package/start", 0o644, b"exec node x\n")];
    project.pin_tarballs(">=22", &[("demo", Tarball::of(tar_gz(&files)))]);
    let node = tar_gz(&[("bin/node", 0o755, format!("#!/bin/sh\n{}\n", stand_in("24.0.0")).as_bytes())]);
    project.write_manifest(project.manifest() + &project.publish("node", "24.0.0", &node, "optional = true", ""));
    project.hatpin("install").env("PATH", "/nonexistent").ok();
    project.call(project.path("bin/demo")).env("PATH", "/nonexistent").ok().says("ran on 24.0.0");
}

#[test]
fn another_target_is_laid_out_but_not_probed() {
    let project = project(">=22");
    let call = project.hatpin("install --bin-dir ../bin --target").arg(format!("linux-{OTHER_ARCH}-musl"));
    call.env("PATH", "/nonexistent").ok().says("not probed");
    assert!(project.installed("demo", "node_modules/middle/node_modules/helper/index.js").is_file());
}

#[test]
fn an_override_gets_no_more_than_the_lock() {
    let project = project(">=18");
    let install = |release: Tarball| {
        project.server.put_package("demo", release.version(), &release.bytes[..]);
        let call = project.hatpin("install").env("PATH", path_with(&project, &["22.0.0"]));
        call.env("HR_DEMO_VERSION", release.version()).env("HR_DEMO_SHA256", sha256(&release.bytes))
    };
    install(Tarball::demo("1.1.0", json!({ "helper": "^2" }))).ok().says("demo 1.1.0 (override)");
    let greedy = Tarball::demo("2.0.0", json!({ "helper": "^3", "more": "1" }));
    install(greedy).fails(3, "helper@^3 (the lock has 2.0.0)").says("more@1 (not in the lock)");
    install(Tarball::new("demo", "3.0.0", json!({ "engines": { "node": ">=24" } })))
        .fails(3, "Node >=24 (this is 22.0.0)");
}

#[test]
#[ignore = "needs Node"]
fn each_package_finds_its_own_dependencies_after_a_move() {
    let project = project(">=18");
    project.hatpin("install").ok();
    project.hatpin("install --bin-dir").arg(project.path("again")).ok();
    assert_eq!(directory_state(&project.path("bin")), directory_state(&project.path("again")));
    fs::rename(project.path("bin"), project.path("it's moved")).unwrap();

    let versions = "require('helper').version + ' ' + require('module').createRequire(require.resolve('middle'))('helper').version";
    assert_eq!(project.call(project.path("it's moved/demo")).arg(versions).ok().stdout, "2.0.0 1.0.0\n");
    assert!(project.names_in("home").is_empty());
}

#[test]
fn a_node_that_hangs_is_passed_over() {
    let project = Project::new();
    project.pin_tarballs(">=18", &[("demo", Tarball::demo("1.0.0", json!({})))]);
    let dirs = [
        project.program("slow/node", "exec /bin/sleep 600"),
        project.program("good/node", "case $1 in --version) echo v22.0.0 ;; *) echo v22.0.0 $0 ;; esac"),
    ];
    project.hatpin("install").env("PATH", std::env::join_paths(dirs).unwrap()).verbose().ok().says("good/node");
}
