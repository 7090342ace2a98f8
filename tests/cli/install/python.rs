//! Python tools: their layout, and which Python their commands start.

use std::{fs, os::unix::fs::MetadataExt};

use serde_json::json;

use crate::support::*;

fn pin(project: &Project, version: &str) {
    project.pin_wheels(">=3.9", &[Wheel::demo(version), Wheel::pure("helper", "1.0", "")]);
}

fn project() -> Project {
    let project = Project::new();
    pin(&project, "1.0");
    project
}

#[test]
#[ignore = "needs Python"]
fn the_bytes_are_the_same_at_any_path() {
    let project = project();
    let odd = project.path("it's a $long/".repeat(12).as_str());
    project.with_index("install").ok();
    project.with_index("install --bin-dir").arg(&odd).ok();

    let files = directory_state(&odd);
    assert_eq!(files, directory_state(&project.path("bin")));
    for path in files.keys().map(|path| odd.join(path)).filter(|path| path.is_file()) {
        assert_eq!(path.metadata().unwrap().nlink(), 1, "{}", path.display());
    }
}

#[test]
#[ignore = "needs Python"]
fn each_part_of_a_wheel_goes_to_its_place() {
    let with = |name: &str, files: &[&str]| {
        let record = files.iter().map(|path| format!("{path},,\n")).collect::<String>();
        let (metadata, info) = (format!("Name: {name}\nVersion: 1.0\n"), format!("{name}-1.0.dist-info"));
        let (metadata_path, record_path) = (format!("{info}/METADATA"), format!("{info}/RECORD"));
        let mut members: Vec<_> = files.iter().map(|path| (*path, 0o644, name.as_bytes())).collect();
        members.extend([(&*metadata_path, 0o644, metadata.as_bytes()), (&*record_path, 0o644, record.as_bytes())]);
        Wheel { file: format!("{name}-1.0-py3-none-any.whl"), bytes: zip(&members) }
    };
    let project = Project::new();
    let pin = |more: Wheel| {
        let first = with("first", &["space/first.py", "space/both.py"]);
        project.pin_wheels(">=3.9", &[Wheel::demo("1.0"), Wheel::pure("helper", "1.0", ""), first, more]);
    };
    let parts = ["platlib/space/both.py", "data/share/text", "headers/a.h", "scripts/tool"];
    pin(with("second", &parts.map(|part| format!("second-1.0.data/{part}")).each_ref().map(String::as_str)));
    project.with_index("install").ok();
    project.hatpin("verify").ok();

    let listing =
        "import importlib.metadata as m; print(*(f.read_text() for f in m.files('second') + m.files('first')))";
    let run = project.call(project.path("bin/demo")).arg(listing).ok();
    assert_eq!(run.stdout, "second second second second first second\n");
    assert_eq!(project.installed("demo", "bin/tool").metadata().unwrap().mode() & 0o777, 0o755);
    assert!(project.installed("demo", "share/text").is_file());

    pin(with("second", &["../../escaped"]));
    project.with_index("install").fails(4, "does not stay inside");
    pin(with("second", &["second-1.0.data/unheard-of/file"]));
    project.with_index("install").fails(4, "has no place");
}

#[test]
#[ignore = "needs Python and pip"]
fn the_install_moves_and_stands_alone() {
    let project = project();
    project.write_manifest(project.manifest() + "bin = { demo = 'demo', other = 'plain' }\n");
    project.with_index("install").ok();
    fs::rename(project.path("bin"), project.path("moved here")).unwrap();
    fs::remove_dir_all(project.path("cache")).unwrap();

    let wrong = project.program("wrong/python3", "exit 1");
    project.write("shadow/helper.py", "VERSION = 'shadow'");
    let run = |command: &str, code: &str| {
        let call = project.call(project.path("moved here").join(command)).arg(code);
        call.env("PATH", format!("{}:/usr/bin", wrong.display())).env("PYTHONPATH", project.path("shadow"))
    };
    assert_eq!(run("other", "").ok().stdout, "plain\n");
    assert_eq!(run("demo", "print(helper.VERSION)").ok().stdout, "1.0\n");
    run("demo", "import pip").fails(1, "No module named 'pip'");
    run("demo", "sys.exit(42)").run().exits(42);
    for args in [
        "'-c', 'import helper; print(helper.VERSION)'",
        "'-Iu', '-X', 'utf8', '-m', 'timeit', '-n1', '-r1', 'import helper; print(1.0)'",
    ] {
        run("demo", &format!("import subprocess; subprocess.run([sys.executable, {args}], check=True)"))
            .ok()
            .says("1.0\n");
    }
    let spawn = "import multiprocessing as m; p = m.get_context('spawn').Process(target=print, args=['child']); p.start(); p.join()";
    assert_eq!(run("demo", spawn).ok().stdout, "child\n");
    run("demo", "--version").env("PATH", &wrong).fails(127, "which is not on PATH");
}

#[test]
#[ignore = "needs Python and pip"]
fn bytecode_is_not_drift_but_an_edit_or_a_lost_python_is() {
    let project = project();
    let tool = &project.with_index("install --json").ok().json()["tools"][0];
    let series = tool["runtime"]["series"].as_str().unwrap();
    let site = project.installed("demo", &format!("lib/python{series}/site-packages"));
    assert!(!site.join("__pycache__").exists());

    assert_eq!(project.version_of("demo"), "demo 1.0");
    assert!(site.join("__pycache__").exists());
    project.hatpin("verify --probe").ok();
    project.hatpin("install").ok().says("current demo");
    project.hatpin("verify").env("PATH", "/nonexistent").fails(1, &format!("missing: python{series}"));

    fs::write(site.join("helper.py"), "").unwrap();
    project.hatpin("verify").fails(1, "helper.py");
    project.hatpin("install --offline").ok().says("repaired demo");
}

#[test]
#[ignore = "needs Python and uv"]
fn a_new_dependency_reinstalls_and_rolls_back() {
    let project = project();
    project.with_uv("install").ok();
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0"), Wheel::pure("helper", "1.1", "")]);
    let helper = || project.call(project.path("bin/demo")).arg("print(helper.VERSION)").ok().stdout;

    project.hatpin("verify").fails(1, "differs from this one");
    project.with_uv("install").ok().says("installed demo");
    assert_eq!(helper(), "1.1\n");
    project.hatpin("rollback demo").ok();
    assert_eq!(helper(), "1.0\n");

    project.pin_wheels(">=3.9", &[Wheel::demo("2.0")]);
    project.with_uv("install").fails(6, "No module named 'helper'");
    assert_eq!(project.version_of("demo"), "demo 1.0");
}

#[test]
#[ignore = "needs Python and uv"]
fn an_override_needs_its_own_digest_and_no_more_than_the_lock() {
    let project = project();
    let greedy = Wheel::pure(
        "demo",
        "3.0",
        "Requires-Dist: helper>=2\nRequires-Dist: more\nRequires-Dist: unused; extra == 'x'\n",
    );
    let releases = [Wheel::demo("1.0"), Wheel::demo("2.0"), greedy];
    serve_wheels(&project.server, &releases);
    let [old, new, greedy] = releases.map(|wheel| sha256(wheel.bytes));
    let install = |version: &str, digest: &str| {
        project.with_uv("install --json").env("HR_DEMO_VERSION", version).env("HR_DEMO_SHA256", digest)
    };

    project.with_index("digest demo@2.0").ok().says(&format!("HR_DEMO_SHA256={new}\n"));
    install("1.0", &old).ok();
    install("2.0", "").fails(3, "hatpin digest demo@2.0");
    install("2.0", &old).fails(4, "expected SHA-256");
    install("3.0", &greedy)
        .fails(3, "helper>=2 (the lock has 1.0)")
        .says("more (not in the lock)")
        .never_says("unused");
    assert_eq!(project.version_of("demo"), "demo 1.0");
    assert_eq!(install("2.0", &new).ok().json()["tools"][0]["override"], json!(true));
    assert_eq!(project.version_of("demo"), "demo 2.0");
}

#[test]
fn a_missing_python_is_found_before_any_request() {
    let project = Project::new();
    project.pin_wheels(">=3.11,<3.13", &[Wheel::demo("1.0")]);
    let old = project.program("old/python3", "echo 3.9.2 $0");

    let run = project
        .with_index("install --json")
        .env("PATH", old)
        .fails(7, "wheels for 3.11, 3.12; the Pythons on PATH: 3.9.2");
    assert_eq!(run.says("uv python install").json()["tools"][0]["error"]["code"], "no-runtime");
    assert!(project.server.paths().is_empty());
}

#[test]
#[ignore = "needs several Pythons"]
fn the_callers_settings_do_not_break_the_launcher() {
    for python in
        [real::packages_dir().join("python3.9/bin"), "/usr/bin".into(), real::packages_dir().join("python3.14/bin")]
    {
        let project = project();
        let path = format!("{}:/usr/bin:/bin", python.display());
        project.with_index("install").env("PATH", &path).ok();

        for module in ["types", "os", "site", "runpy", "pkgutil", "stat", "warnings", "helper"] {
            project.write(&format!("work/{module}.py"), "raise SystemExit('a module of the project was imported')");
        }
        project.write("work/own.py", "NAME = 'own'");
        let demo = project.call(project.path("bin/demo")).arg("import own; print(own.NAME, helper.VERSION)");
        assert_eq!(demo.env("PATH", &path).env("PYTHONPATH", ".").ok().stdout, "own 1.0\n");

        // Where `/bin/sh` is bash, it obeys the options that the caller has exported.
        for command in ["demo", "python"] {
            let call = project.call("bash").arg(project.installed("demo", "bin").join(command)).arg("--version");
            call.env("PATH", &path).env("SHELLOPTS", "errexit:nounset:noclobber:pipefail").ok();
        }
    }
}
