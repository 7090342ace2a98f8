//! The real Hermes and Gemini CLI, from the built-in catalog and its locks.

use std::fs;

use crate::support::*;

fn serve_hermes(project: &Project) -> Vec<Wheel> {
    let entries = fs::read_dir(real::packages_dir().join("wheels/hermes")).unwrap().map(Result::unwrap);
    let wheel = |entry: fs::DirEntry| Wheel {
        file: entry.file_name().into_string().unwrap(),
        bytes: fs::read(entry.path()).unwrap(),
    };
    let wheels: Vec<_> = entries.map(wheel).collect();
    serve_wheels(&project.server, &wheels);
    wheels
}

/// Installs, does it again offline, and then meets one altered file. Returns what `--version` prints after that.
fn exercise(project: &Project, tool: &str, (path, mut bytes): (String, Vec<u8>)) -> String {
    let install = |options: &str| project.with_uv(&format!("install {tool} --probe-timeout 180 {options}"));
    install("").ok().never_says("not probed");
    let requests = project.server.paths().len();

    install("--offline --bin-dir").arg(project.path("again")).ok().never_says("not probed");
    assert_eq!(project.server.paths().len(), requests);
    assert!(directory_state(&project.path("again")) == directory_state(&project.path("bin")));

    *bytes.last_mut().unwrap() ^= 1;
    project.server.put(&path, bytes);
    install("--force --no-cache").fails(4, "expected SHA-256");
    let version = project.version_of(tool);
    project.hatpin("verify").arg(tool).ok();
    version
}

#[test]
#[ignore = "needs real packages, Python and uv"]
fn hermes_installs_again_offline_and_outlasts_an_altered_wheel() {
    let project = Project::new();
    let mcp = serve_hermes(&project).into_iter().find(|wheel| wheel.file.starts_with("mcp-")).unwrap();
    assert!(exercise(&project, "hermes", (mcp.path(), mcp.bytes)).starts_with("Hermes Agent v0.19.0"));
}

#[test]
#[ignore = "needs real packages, Python and uv"]
fn hermes_needs_no_uv_and_gets_the_files_that_uv_would_install() {
    let project = Project::new();
    serve_hermes(&project);
    project.with_index("install hermes --probe-timeout 180").ok();

    let compare = r#"
        "$0/uv/bin/uv" pip install -q --offline --no-index --no-deps --python /usr/bin/python3 --prefix ref "$0"/wheels/hermes/*
        rm -f ref/.lock ref/lib/*/site-packages/*.dist-info/{INSTALLER,REQUESTED,direct_url.json,uv_cache.json}
        diff -r -x bin -x RECORD -x start.py -x pyvenv.cfg ref "$1"
        diff <(ls ref/bin) <(ls "$1/bin" | grep -vx python)
    "#;
    project.call("bash").args(["-ec", compare]).arg(real::packages_dir()).arg(project.installed("hermes", "")).ok();
}

#[test]
#[ignore = "needs real packages and Node"]
fn gemini_installs_again_offline_and_outlasts_an_altered_tarball() {
    let project = Project::new();
    let sbom = project.hatpin("sbom gemini").ok().json();
    for package in sbom["components"].as_array().unwrap().iter().filter(|component| component["type"] != "platform") {
        let purl = package["purl"].as_str().unwrap().trim_start_matches("pkg:npm/").replace("%40", "@");
        let (name, version) = purl.rsplit_once('@').unwrap();
        real::serve(&project.server, name, version);
    }
    let pty = ("/@lydell/node-pty/-/node-pty-1.1.0.tgz".to_owned(), real::tarball("@lydell/node-pty", "1.1.0"));
    assert_eq!(exercise(&project, "gemini", pty), "0.58.0");
}
