//! Runs the program in `docs/guides/editors.md`, and the example entry point.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use crate::support::*;

#[test]
#[ignore = "needs Python and the real Goose"]
fn the_editors_page_installs_goose_and_shakes_hands() {
    let program = snippet("guides/editors", "client");
    let project = Project::with_demo();
    real::serve(&project.server, real::GOOSE, "1.50.0");
    let path = format!("{}:/usr/bin:/bin", Path::new(HATPIN).parent().unwrap().display());
    let call = project.call("python3").args(["-c", &program, "goose"]).arg(project.path("agents")).env("PATH", path);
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
