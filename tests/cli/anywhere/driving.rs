//! What an editor or a service gets from hatpin.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use serde_json::{Value, json};

use crate::support::*;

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

#[test]
fn acp_needs_format_2_and_one_command_to_be_for() {
    let project = Project::new();
    project.pin("1.0.0", &release("demo", "1.0.0"), "acp = []\nbin = { a = 'demo', b = 'demo' }");
    project.hatpin("list").fails(2, "`acp` is a key of format 2");
    project.write_manifest(format!("format = 2\n{}", project.manifest()));
    project.hatpin("list").fails(2, "does not tell which command");
}

#[test]
#[ignore = "needs Python and the real Goose"]
fn the_editors_page_installs_goose_and_shakes_hands() {
    let page = include_str!("../../../docs/editors.md");
    let program = page.split("```python\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let project = Project::with_demo();
    real::serve(&project.server, real::GOOSE, "1.50.0");
    let path = format!("{}:/usr/bin:/bin", Path::new(HATPIN).parent().unwrap().display());
    let call = project.call("python3").args(["-c", program, "goose"]).arg(project.path("agents")).env("PATH", path);
    let size = real::tarball(real::GOOSE, "1.50.0").len();
    call.ok().says(&format!("Apache-2.0 {size} bytes")).says(&format!("\n{size} of {size}\n")).says("protocol 1\n");
}

#[test]
#[ignore = "needs root, setpriv and the real Goose"]
fn the_example_entry_point_starts_the_service_with_what_could_be_installed() {
    let project = Project::new();
    real::serve(&project.server, real::GOOSE, "1.50.0");
    project.server.put_package("opencode-linux-x64", "1.18.33", "altered");
    fs::create_dir(project.path("data")).unwrap();
    fs::copy(HATPIN, project.path("work/hatpin")).unwrap();
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/entrypoint.sh"), project.path("work/entrypoint.sh"))
        .unwrap();
    project.call("chmod").arg("755").arg(project.path("")).ok();
    let start = || {
        let call = project.call(project.path("work/entrypoint.sh")).args(["sh", "-c", "id -u; goose --version"]);
        let call = call
            .env("PATH", format!("{}:/usr/bin:/bin", project.path("work").display()))
            .env("DATA", project.path("data"));
        call.env("HARNESSES", "nonesuch,opencode, goose codex")
            .env("HR_CODEX_VERSION", "9.9.9")
            .ok()
            .says("1000\n 1.50.0\n")
    };

    let run = start().says("installed goose");
    for harness in ["nonesuch", "opencode", "codex"] {
        assert!(run.stderr.contains(&format!("{harness} could not be installed")), "{}", run.all());
    }
    assert_eq!(project.path("data/bin/goose").metadata().unwrap().uid(), 1000);
    start().says("current goose");
    assert_eq!(project.server.paths().iter().filter(|path| path.contains("goose")).count(), 1);
}
