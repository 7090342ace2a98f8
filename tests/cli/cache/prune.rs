//! `cache prune`.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, SystemTime},
};

use crate::support::*;

const SIZE: usize = 10_000;

/// Fetches tools `a`, `b` and `c`, of `SIZE` bytes each, last used 40, 20 and 1 days ago.
fn aged_cache() -> Project {
    let project = Project::new();
    project.write_manifest(["a", "b", "c"].map(|name| project.publish(name, "1.0.0", &padded(name), "", "")).concat());
    project.hatpin("fetch").ok();
    for (name, days) in [("a", 40), ("b", 20), ("c", 1)] {
        let used = SystemTime::now() - Duration::from_secs(days * 86_400);
        fs::File::open(entry(&project, name)).unwrap().set_modified(used).unwrap();
    }
    project
}

fn padded(name: &str) -> Vec<u8> {
    let mut bytes = script(name, "1.0.0");
    bytes.resize(SIZE, b'\n');
    bytes
}

fn entry(project: &Project, name: &str) -> PathBuf {
    project.path("cache/sha256").join(sha256(padded(name)))
}

fn left(project: &Project) -> String {
    ["a", "b", "c"].into_iter().filter(|name| entry(project, name).exists()).collect()
}

#[test]
fn each_rule_removes_what_it_says() {
    for (rules, expected) in [
        ("--older-than 50d", "abc"),
        ("--older-than 30d", "bc"),
        ("--older-than 2d", "c"),
        ("--max-size 30000", "abc"),
        ("--max-size 29999", "bc"),
        ("--max-size 10kB", "c"),
        ("--max-size 0", ""),
        ("--older-than 30d --max-size 15kB", "c"),
        ("--unpinned", "abc"),
    ] {
        let project = aged_cache();
        let report = project.hatpin(&format!("cache prune --json {rules}")).ok().json();
        assert_eq!(left(&project), expected, "{rules}");
        assert_eq!(report["kept_bytes"], expected.len() * SIZE, "{rules}");
    }
}

#[test]
fn an_install_counts_as_a_use() {
    let project = aged_cache();
    project.hatpin("install a").ok();
    project.hatpin("cache prune --older-than 2d").ok();
    assert_eq!(left(&project), "ac");
}

#[test]
fn unpinned_spares_other_targets_and_optional_tools() {
    let project = project_with_two_tools();
    project.hatpin("fetch --target all").ok();
    project.write_manifest(publish_builds(&project, "alpha", "optional = true"));
    project.hatpin("cache prune --unpinned").ok();
    assert_eq!(project.names_in("cache/sha256").len(), 3);
    project.hatpin("fetch alpha --target all --offline").ok();
}

#[test]
fn a_dry_run_names_the_same_files_and_touches_none() {
    let project = aged_cache();
    let before = directory_state(&project.path("cache"));
    let planned = project.hatpin("cache prune --older-than 2d --dry-run").ok().says(&sha256(padded("b"))).stdout;
    assert_eq!(directory_state(&project.path("cache")), before);
    let done = project.hatpin("cache prune --older-than 2d").ok().stdout;
    assert_eq!(done, planned.replace("would remove", "removed").replace("would keep", "kept"));
}

#[test]
fn a_doubtful_request_removes_nothing() {
    let project = aged_cache();
    project.hatpin("cache prune").fails(2, "--older-than");
    project.hatpin("cache prune --older-than 30").fails(2, "--older-than");
    project.hatpin("cache prune --max-size lots").fails(2, "--max-size");
    project.hatpin("cache prune --max-size=-1").fails(2, "--max-size");
    project.write_manifest("[tools.a");
    project.hatpin("cache prune --unpinned").fails(2, "pins.toml");
    fs::remove_file(project.path("work/pins.toml")).unwrap();
    project.hatpin("cache prune --unpinned").fails(2, "--manifest");
    assert_eq!(left(&project), "abc");
}

#[test]
fn files_that_hatpin_did_not_write_are_left_alone() {
    let project = aged_cache();
    let signature = format!("cache/sha256/{}.sig", sha256(padded("a")));
    let foreign = ["cache/notes", "cache/sha256/index.html", "cache/partial/thesis.txt", &signature];
    let foreign = foreign.map(|path| project.write(path, "mine"));
    project.hatpin("cache prune --max-size 0").ok();
    assert_eq!(left(&project), "");
    assert_eq!(Vec::from_iter(foreign.iter().filter(|path| !path.exists())), [""; 0].map(Path::new));
}

#[test]
fn a_download_under_way_is_spared_and_an_abandoned_one_is_not() {
    let project = Project::with_demo();
    project.server.script("/demo-1.0.0", [Reply::StallAfter(40_000)]);
    let mut install = project.hatpin("install").spawn();
    wait_until(|| !project.server.paths().is_empty());

    project.hatpin("cache prune --max-size 0 --unpinned").ok();
    let spared = project.names_in("cache/partial");
    install.kill().unwrap();
    install.wait().unwrap();
    assert_eq!(spared.len(), 1);

    project.hatpin("cache prune --unpinned").ok();
    assert_eq!(project.names_in("cache/partial"), [""; 0]);
}

#[test]
fn installs_succeed_while_the_cache_is_emptied_again_and_again() {
    let project = project_with_two_tools();
    let start = |worker| {
        let script = "for round in 1 2 3 4 5 6 7 8; do hatpin install --force; done; hatpin verify";
        shell(&project, script).env("HATPIN_QUIET", "1").env("HATPIN_BIN_DIR", project.path(worker)).spawn()
    };
    let mut workers = ["one", "two", "three"].map(start);
    while workers.iter_mut().any(|worker| worker.try_wait().unwrap().is_none()) {
        project.hatpin("cache prune --max-size 0").ok();
    }
    for worker in workers {
        Run::of(worker).exits(0).never_says("not caching").never_says("corrupt");
    }
}

#[test]
fn pruning_covers_the_trees_and_spares_those_in_use() {
    let project = project_with_three_tools();
    project.hatpin("run extra").ok();
    project.hatpin("cache prune --unpinned --older-than 1d").ok().never_says("removed");
    let mut call = project.hatpin("run sh -c").arg("echo started; read _; alpha");
    call.0.stdin(Stdio::piped());
    let mut child = call.spawn();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.next().unwrap().unwrap();

    project
        .hatpin("cache prune --max-size 0 --dry-run")
        .ok()
        .says("would remove tools/extra/")
        .never_says("remove tools/alpha");
    project.hatpin("cache prune --max-size 0").ok().says("removed tools/extra/").says("uses it");
    Run::of(child).exits(0);
    assert_eq!(lines.next().unwrap().unwrap(), "alpha 1.0.0");
    project.write_manifest("");
    project.hatpin("cache prune --unpinned").ok().says("kept 0 B");
    assert!(project.names_in("cache/tools").is_empty());
}
