//! Choosing tools, installing them and reporting the result.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn installs_a_pin_and_says_where() {
    let project = Project::with_demo();
    let run = project.hatpin("install").ok();
    assert_eq!(run.stdout, format!("installed demo 1.0.0 at {}\n", project.path("bin/demo").display()));
    assert_eq!(run.stderr, "");
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}

#[test]
fn verbose_shows_each_step() {
    let project = Project::with_demo();
    let run = project.hatpin("install --verbose").ok();
    let log = [
        format!("using {}", project.path("work/pins.toml").canonicalize().unwrap().display()),
        format!("demo: downloading {}", project.server.url("/demo-1.0.0")),
        format!("demo: verified SHA-256 {}", sha256(release("demo", "1.0.0"))),
        "demo: probing `demo --help`".to_owned(),
    ];
    assert_eq!(run.stderr.lines().filter(|line| log.iter().any(|step| step == line)).collect::<Vec<_>>(), log);
}

#[test]
fn second_install_asks_nothing_and_changes_nothing() {
    let project = Project::with_demo();
    project.hatpin("install").ok();
    let before = directory_state(&project.path("bin"));

    let tool = &project.hatpin("install --json").ok().json()["tools"][0];
    assert_eq!((&tool["status"], &tool["probed"]), (&json!("current"), &json!(false)));
    assert_eq!(directory_state(&project.path("bin")), before);
    assert_eq!(project.server.paths().len(), 1);
}

#[test]
fn json_has_the_promised_fields() {
    let project = Project::with_demo();
    let tool = &project.hatpin("install --json").ok().json()["tools"][0];
    let expected = json!({
        "name": "demo", "version": "1.0.0", "status": "installed",
        "override": false, "shadowed": false, "probed": true,
        "target": "any", "sha256": sha256(release("demo", "1.0.0")), "commands": [project.path("bin/demo")],
        "path": project.path("bin/.hatpin/demo/current/tree"),
    });
    assert_eq!(tool, &expected);
}

#[test]
fn dry_run_changes_and_asks_nothing() {
    let project = Project::with_demo();
    project.hatpin("install --dry-run").ok().says("would install demo 1.0.0");
    assert!(project.names_in("bin").is_empty() && !project.path("cache").exists());
    assert!(project.server.paths().is_empty());
}

#[test]
fn wrong_bytes_leave_nothing_behind_and_are_never_run() {
    let project = Project::with_demo();
    let marker = project.path("ran");
    let impostor = tar_gz(&[("demo", 0o755, format!("#!/bin/sh\ntouch {}\n", marker.display()).as_bytes())]);
    project.server.put("/demo-1.0.0", impostor.clone());

    project
        .hatpin("install")
        .fails(4, &sha256(&impostor))
        .says(&sha256(release("demo", "1.0.0")))
        .says("update --refresh demo");
    assert!(!marker.exists());
    for dir in ["bin", "cache/sha256", "cache/partial"] {
        assert_eq!(project.names_in(dir), [""; 0]);
    }
}

#[test]
fn one_failure_does_not_stop_the_others_and_the_first_decides_the_exit() {
    let project = Project::new();
    let pins = [
        project.publish("zeta", "1", b"#!/bin/sh\nexit 1\n", "", ""),
        project.publish("good", "1", &script("good", "1"), "", ""),
        tool("alpha", "1", "") + &artifact("alpha", "any", &project.server.url("/absent"), b"", ""),
    ];
    project.write_manifest(pins.concat());

    let report = project.hatpin("install --json").run().exits(6).json();
    let outcomes: Vec<_> =
        report["tools"].as_array().unwrap().iter().map(|tool| json!([tool["status"], tool["error"]["code"]])).collect();
    assert_eq!(json!(outcomes), json!([["failed", "probe-failed"], ["installed", null], ["failed", "unreachable"]]));
    assert_eq!(project.version_of("good"), "good 1");
}

#[test]
fn tools_install_side_by_side() {
    let project = Project::new();
    project.write_manifest(["one", "two"].map(|name| project.publish(name, "1", &script(name, "1"), "", "")).concat());
    // The first answers only once the second has been asked for.
    let server = project.server.clone();
    project.server.handle("/one-1", move |_| {
        wait_until(|| server.paths().contains(&"/two-1".to_owned()));
        Reply::Honest
    });
    project.hatpin("install").ok();
    assert_eq!(project.server.paths().len(), 2);
}

#[test]
fn optional_tools_are_taken_when_named_or_with_all() {
    let project = Project::new();
    let pin = |name, keys| project.publish(name, "1", &script(name, "1"), keys, "");
    project.write_manifest(
        [pin("a", ""), pin("b", "optional = true"), pin("c", "optional = true"), pin("d", "optional = true")].concat(),
    );

    for (line, installed) in [("install", "a"), ("install b,c", "a b c"), ("install --all", "a b c d")] {
        project.hatpin(line).ok();
        assert_eq!(project.names_in("bin")[1..].join(" "), installed);
    }
}

#[test]
fn the_best_target_is_chosen() {
    let pinned = [
        "linux-aarch64-gnu",
        "linux-aarch64",
        "linux-x86_64-gnu",
        "linux-x86_64-gnu-baseline",
        "linux-x86_64-musl-baseline",
        "any",
    ];
    let project = Project::new();
    let artifacts = pinned.map(|target| artifact("demo", target, DEAD, target.as_bytes(), ""));
    project.write_manifest(tool("demo", "1", "") + &artifacts.concat());

    for (asked, chosen) in [
        ("linux/arm64", "linux-aarch64-gnu"),
        ("aarch64-unknown-linux-musl", "linux-aarch64"),
        ("linux/amd64", "linux-x86_64-gnu"),
        ("linux-x86_64-gnu-baseline", "linux-x86_64-gnu-baseline"),
        ("linux-x86_64-musl", "linux-x86_64-musl-baseline"),
        ("aarch64-apple-darwin", "any"),
    ] {
        let report = project.hatpin("install --dry-run --json --bin-dir ../bin --target").arg(asked).ok().json();
        assert_eq!(report["tools"][0]["target"], chosen, "for {asked}");
    }
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_build_for_another_libc_is_refused_early() {
    let project = Project::new();
    let target = format!("linux-{HOST_ARCH}-musl");
    project.write_manifest(tool("demo", "1", "") + &artifact("demo", &target, &project.server.url("/demo"), b"", ""));
    project.hatpin("install").fails(2, &format!("no artifact for linux-{HOST_ARCH}-gnu")).says(&target);
    assert!(project.server.paths().is_empty());
}

#[test]
fn the_largest_tool_starts_first_and_the_results_keep_their_order() {
    let project = Project::new();
    let publish = |name, padding| {
        let bytes = [script(name, "1"), vec![b'#'; padding]].concat();
        project.publish(name, "1", &bytes, "", &format!("size = {}", bytes.len()))
    };
    project.write_manifest(publish("aa", 10) + &publish("bb", 1000) + &publish("cc", 100));
    let tools = project.hatpin("install --jobs 1 --json").ok().json()["tools"].clone();
    assert_eq!([0, 1, 2].map(|index| tools[index]["name"].as_str().unwrap()), ["aa", "bb", "cc"]);
    assert_eq!(project.server.paths(), ["/bb-1", "/cc-1", "/aa-1"]);
}

fn events(run: &Run) -> Vec<Value> {
    run.stderr.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

#[test]
fn every_line_of_progress_is_an_event_even_when_things_fail() {
    let (project, bytes) = (Project::new(), release("demo", "1.0.0"));
    let demo = project.publish("demo", "1.0.0", &bytes, "acp = []", &format!("size = {}", bytes.len()));
    project.write_manifest(format!(
        "format = 2\n{demo}{}",
        project.publish("bad", "1", b"#!/bin/sh\nprintf '\\033[2J'; exit 1", "", "")
    ));
    let offer = list_entry(&project, "demo");
    assert_eq!((&offer["size"], &offer["acp"]["args"]), (&json!(bytes.len()), &json!([])));
    assert_eq!(list_entry(&project, "bad").get("acp"), None);

    let all = events(&project.hatpin("install --progress json").run().exits(6).never_says("\u{1b}"));
    let of_demo: Vec<_> = all.iter().filter(|event| event["tool"] == "demo").collect();
    let last = of_demo.iter().rfind(|event| event["event"] == "download").unwrap();
    assert_eq!((&last["bytes"], &last["total"]), (&json!(bytes.len()), &json!(bytes.len())));
    assert_eq!(of_demo.last().unwrap()["event"], "done");
    let last = all.last().unwrap();
    assert_eq!([&last["tool"], &last["event"], &last["code"]], ["bad", "error", "probe-failed"]);

    for (line, code) in
        [("install nothing --progress json", "unknown-tool"), ("install --progress=json --what", "usage")]
    {
        assert_eq!(events(&project.hatpin(line).run().exits(2)).last().unwrap()["code"], code);
    }
}
