//! A tree that a running process was started from is never deleted.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use serde_json::json;

use crate::support::*;

/// Finds its own directory, says so, and then prints a file from there for each line that it is given.
const LATE_LOADER: &str = r#"#!/bin/sh
dir=$(dirname "$(readlink -f "$0")")
echo started
while read -r _; do cat "$dir/version" || exit 9; done
"#;

fn pin_loader(project: &Project, version: usize) -> String {
    let text = format!("{version}\n");
    let archive = tar_gz(&[("demo", 0o755, LATE_LOADER.as_bytes()), ("version", 0o644, text.as_bytes())]);
    project.publish("demo", text.trim(), &archive, "", "")
}

struct Running(Child, BufReader<std::process::ChildStdout>);

impl Running {
    fn start(mut call: Call) -> Self {
        call.0.stdin(Stdio::piped());
        let mut child = call.spawn();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut running = Self(child, output);
        assert_eq!(running.line(), "started");
        running
    }

    fn line(&mut self) -> String {
        (&mut self.1).lines().next().map(Result::unwrap).unwrap_or_default()
    }

    fn load(&mut self) -> String {
        self.0.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
        self.line()
    }

    fn end(self) {
        Run::of(self.0).exits(0);
    }
}

#[test]
fn no_command_takes_the_files_from_under_a_tool_and_a_later_run_sweeps_them() {
    let upgrade = |project: &Project, version| {
        project.write_manifest(pin_loader(project, version));
        project.hatpin("install").ok()
    };
    let changes: [&dyn Fn(&Project) -> Run; 4] = [
        &|project| project.hatpin("install --force").ok(),
        &|project| project.hatpin("uninstall demo").ok(),
        &|project| [2, 3].map(|version| upgrade(project, version)).into_iter().last().unwrap(),
        &|project| {
            fs::write(project.installed("demo", "stray"), "").unwrap();
            project.hatpin("install").ok().says("repaired")
        },
    ];
    for change in changes {
        let project = Project::new();
        upgrade(&project, 1);
        let tree = project.installed("demo", "").canonicalize().unwrap();
        let mut tool = Running::start(project.call(project.path("bin/demo")));
        change(&project).says(&format!("while process {} uses it", tool.0.id()));
        assert_eq!(tool.load(), "1");
        tool.end();

        // Even a run that is about another tool sweeps it.
        project.write_manifest(project.publish("other", "1", &script("other", "1"), "", ""));
        project.hatpin("install").ok().says("which is no longer in use");
        assert!(!tree.exists());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_native_program_holds_only_its_own_version() {
    let project = Project::new();
    let upgrade = |version: &str| {
        let archive = tar(&[
            ("demo", 0o755, &fs::read("/bin/sh").unwrap()),
            ("version", 0o644, format!("{version}\n").as_bytes()),
        ]);
        project.pin(version, &archive, "probes = []");
        project.hatpin("install").ok();
    };
    upgrade("1");
    assert!(project.path("bin/.hatpin/demo/current/bin/demo").is_symlink());
    let story = r#"echo started; read _; cat "$(dirname "$(readlink /proc/$$/exe)")/version""#;
    let mut tool = Running::start(project.call(project.path("bin/demo")).args(["-c", story]));
    ["2", "3", "4"].into_iter().for_each(upgrade);
    assert_eq!(installed_versions(&project, "demo"), ["1", "3", "4"]);
    assert_eq!(tool.load(), "1");
    tool.end();
    project.hatpin("install").ok().says("current demo");
    assert_eq!(installed_versions(&project, "demo"), ["3", "4"]);
}

#[test]
#[ignore = "needs Node and Python"]
fn a_tool_that_has_closed_its_script_or_renamed_itself_is_seen() {
    let node = "process.title = 'x'; process.stdin.on('data', () => console.log(require('helper').version)), 'started'";
    let python = "import os; print('started', flush=True); input(); print(os.path.exists(helper.__file__) and '1.0.0')";
    let script =
        "#!/usr/bin/env python3\nimport sys\nprint('started', flush=True)\nsys.stdin.readline()\nimport late\n";
    type Pin<'a> = &'a dyn Fn(&Project);
    let pins: [(Pin, &str); 3] = [
        (
            &|it| {
                it.pin_tarballs(
                    ">=18",
                    &[
                        ("demo", Tarball::demo("1.0.0", json!({}))),
                        ("helper", Tarball::new("helper", "1.0.0", json!({}))),
                    ],
                )
            },
            node,
        ),
        (&|it| it.pin_wheels(">=3.9", &[Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")]), python),
        (&|it| it.pin("1", &tar(&[("demo", 0o755, script.as_bytes()), ("late.py", 0o644, b"print('1.0.0')")]), ""), ""),
    ];
    for (pin, argument) in pins {
        let project = Project::new();
        pin(&project);
        project.with_index("install").ok();
        let mut tool = Running::start(project.call(project.path("bin/demo")).arg(argument));
        project.hatpin("uninstall demo").ok().says("uses it");
        assert_eq!(tool.load(), "1.0.0");
        tool.end();
        project.hatpin("uninstall demo").ok();
        assert!(project.names_in("bin").is_empty());
    }
}

#[test]
fn a_launcher_never_mixes_two_versions() {
    let project = Project::new();
    let path = project.program(
        "node/node",
        r#"case $1 in --version) echo v22.0.0 ;; -p) echo v22.0.0 $0 ;; *) exec /bin/cat "$1" ;; esac"#,
    );
    for (version, entry) in [("1.0.0", "old.js"), ("2.0.0", "new.js")] {
        let description = json!({ "name": "demo", "version": version, "bin": entry });
        let bytes = tar_gz(&[
            ("p/package.json", 0o644, description.to_string().as_bytes()),
            (&format!("p/{entry}"), 0o644, b"whole"),
        ]);
        project.pin_tarballs(">=18", &[("demo", Tarball { description, bytes })]);
        project.hatpin("install").env("PATH", &path).ok();
    }
    thread::scope(|scope| {
        let rollbacks = scope.spawn(|| (0..60).for_each(|_| drop(project.hatpin("rollback demo").ok())));
        while !rollbacks.is_finished() {
            assert_eq!(project.call(project.path("bin/demo")).env("PATH", &path).ok().stdout, "whole");
        }
    });
}

#[test]
fn a_crowd_of_commands_and_kills_never_breaks_a_tool_that_keeps_loading_files() {
    let project = Project::new();
    for version in 1..=4 {
        project.write(&format!("work/{version}.toml"), pin_loader(&project, version));
    }
    project.hatpin("install --manifest 1.toml").ok();
    let start = || Running::start(project.call(project.path("bin/demo")));
    let (project, is_over) = (&project, &AtomicBool::new(false));
    let member = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..40 {
            let commands = [
                "install",
                "install",
                "install --force",
                "verify --probe",
                "rollback demo",
                "list",
                "cache prune --max-size 0",
                "run demo",
            ];
            let command = commands[random.usize(..commands.len())];
            let mut child = project.hatpin(&format!("--manifest {}.toml {command}", random.usize(1..=4))).spawn();
            if random.usize(..3) == 0 {
                thread::sleep(Duration::from_millis(random.u64(..60)));
                child.kill().unwrap();
            }
            let run = Run::of(child);
            let is_expected = matches!(run.code, 0 | -1)
                || run.stderr.contains("is installed, not")
                || run.stderr.contains("no previous");
            assert!(is_expected, "{command}: {}", run.all());
        }
    };
    thread::scope(|scope| {
        // One tool runs throughout, and others come and go.
        let old = scope.spawn(move || {
            let mut tool = start();
            let version = tool.load();
            while !is_over.load(Relaxed) {
                assert_eq!(tool.load(), version);
                let mut brief = start();
                assert_eq!(brief.load(), brief.load());
                brief.end();
            }
            tool.end();
        });
        let crowd = [1, 2, 3, 4].map(|seed| scope.spawn(move || member(seed))).map(|member| member.join());
        is_over.store(true, Relaxed);
        assert!(old.join().is_ok() && crowd.iter().all(Result::is_ok));
    });
    project.hatpin("install --manifest 1.toml").ok();
    project.hatpin("verify --manifest 1.toml").ok();
}
