//! After any crash the command is the old version or the new one, and the next run finishes the job.

use std::{
    fs,
    io::{BufRead, BufReader},
    thread,
    time::Instant,
};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// Two commands that must always agree, each reading its version from a file beside it.
fn pin_pair(project: &Project, version: usize) {
    let program = b"#!/bin/sh\nexec cat \"$(dirname \"$(readlink -f \"$0\")\")/version\"\n";
    let (text, data) = (version.to_string(), noise(version as u64, 30_000));
    let archive = tar_gz(&[
        ("demo", 0o755, program),
        ("data", 0o644, &data),
        ("twin", 0o755, program),
        ("version", 0o644, text.as_bytes()),
    ]);
    project.pin(&text, &archive, r#"bin = { demo = "demo", twin = "twin" }"#);
}

/// Returns whether the interrupted upgrade to `version` had switched.
#[track_caller]
fn assert_whole_and_recovers(project: &Project, version: usize) -> bool {
    let running: usize = project.version_of("demo").parse().unwrap();
    assert!(running == version || running == version - 1);
    assert_eq!(project.version_of("twin"), running.to_string());
    assert!(fs::read(project.installed("demo", "data")).unwrap() == noise(running as u64, 30_000));

    project.hatpin("install").ok();
    assert_eq!(project.version_of("demo"), version.to_string());
    assert_eq!(
        fs::read_to_string(project.path("bin/.hatpin/demo/current/previous/tree/version")).unwrap(),
        (version - 1).to_string()
    );
    assert_eq!(project.names_in("bin"), [".hatpin", "demo", "twin"]);
    assert_eq!(project.names_in("bin/.hatpin"), ["demo"]);
    assert_eq!(project.names_in("bin/.hatpin/demo").len(), 3, "current and two versions");
    assert!(project.names_in("cache/partial").is_empty());
    running == version
}

#[test]
fn killed_at_hundreds_of_seeded_moments() {
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(2026));
    pin_pair(&project, 1);
    let start = Instant::now();
    project.hatpin("install").ok();
    // The window follows the machine's speed, so that the kills fall on both sides of the switch.
    let (mut window, mut switched) = (start.elapsed(), 0);
    for version in 2..302 {
        pin_pair(&project, version);
        let mut child = project.hatpin("install").spawn();
        thread::sleep(window.mul_f64(random.f64()));
        child.kill().and_then(|()| child.wait()).unwrap();
        let had_switched = assert_whole_and_recovers(&project, version);
        window = window.mul_f64(if had_switched { 0.85 } else { 1.05 });
        switched += usize::from(had_switched);
    }
    assert!((10..290).contains(&switched), "{switched} of 300 kills came after the switch");
    project.hatpin("verify").ok();
}

#[test]
#[ignore = "needs strace"]
fn everything_is_on_disk_before_the_switch_and_the_switch_before_the_exit() {
    let project = Project::with_demo();
    project.call("strace").args(["-fy", "-o", "../trace", "-e", "trace=fsync,rename", HATPIN, "install"]).ok();
    let trace = fs::read_to_string(project.path("trace")).unwrap();
    let (before, after) = trace.split_once("/demo/current\"").unwrap();
    for synced in [
        "tree/demo>",
        "tree/share/data>",
        "tree/share>",
        "/tree>",
        "generation/bin>",
        "receipt.json>",
        "/generation>",
        ".hatpin/demo>",
    ] {
        assert!(before.contains(synced), "{synced} in {trace}");
    }
    for synced in [".hatpin/demo>", "/.hatpin>", "/bin>"] {
        assert!(after.contains(synced), "{synced} in {trace}");
    }
}

#[test]
#[ignore = "needs strace"]
fn a_large_tree_is_flushed_in_one_call_before_the_switch() {
    let (project, names) = (Project::new(), Vec::from_iter((0..100).map(|number| number.to_string())));
    let program = script("demo", "1.0.0");
    let files =
        Vec::from_iter(names.iter().map(String::as_str).chain(["demo"]).map(|name| (name, 0o755, &program[..])));
    project.pin("1.0.0", &tar_gz(&files), "");
    project.call("strace").args(["-fy", "-o", "../trace", "-e", "trace=write,syncfs,rename", HATPIN, "install"]).ok();
    let trace = fs::read_to_string(project.path("trace")).unwrap();
    let (written, rest) = trace.split_once("syncfs(").unwrap();
    assert!(
        written.contains("/receipt.json>") && rest.contains("/demo/current\"") && !rest.contains("/tree/"),
        "{trace}"
    );
}

#[test]
fn a_hang_up_that_the_caller_ignores_stays_ignored() {
    let project = Project::new();
    let go = project.path("go");
    project.pin("1.0.0", format!("#!/bin/sh\nuntil [ -e {} ]; do sleep 0.02; done\n", go.display()).as_bytes(), "");
    let mut child = project.call("sh").args(["-c", "trap '' HUP; exec \"$0\" install", HATPIN]).verbose().spawn();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("probing")));
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    fs::write(go, "").unwrap();
    Run::of(child).exits(0).says("installed demo");
}

/// A shell's background job ignores Ctrl-C, and so would its children, unless it handles the signal itself.
fn interruptible_install(project: &Project) -> std::process::Child {
    signal_hook::flag::register_conditional_default(Signal::INT.as_raw(), std::sync::Arc::new(true.into())).unwrap();
    project.hatpin("install --probe-timeout 600 --stall-timeout 600").verbose().spawn()
}

#[test]
fn ctrl_c_is_one_message_however_many_tools_it_stops() {
    for reply in [Reply::StallAfter(10), Reply::Honest] {
        let project = Project::new();
        let publish = |name| {
            project.server.script(&format!("/{name}-1"), [reply.clone()]);
            project.publish(name, "1", b"#!/bin/sh\nsleep 600\n", "", "")
        };
        project.write_manifest(publish("alpha") + &publish("beta"));
        let child = interruptible_install(&project);
        wait_until(|| project.server.paths().len() == 2);
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let run = Run::of(child).exits(130);
        assert_eq!(run.stderr.matches("error").count(), 1, "{}", run.stderr);
    }
}

#[test]
fn ctrl_c_in_a_download_or_a_probe_changes_nothing() {
    for (stage, reply) in [("downloading", Reply::StallAfter(10)), ("probing", Reply::Honest)] {
        let project = Project::with_demo();
        project.hatpin("install").ok();
        project.pin("2.0.0", b"#!/bin/sh\nsleep 600\n", "");
        project.server.script("/demo-2.0.0", [reply]);

        let mut child = interruptible_install(&project);
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains(stage)));
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        Run::of(child).exits(130);
        assert_eq!(project.version_of("demo"), "demo 1.0.0");

        project.pin_release("1.0.0");
        project.hatpin("install").ok().says("current");
        assert_eq!((project.names_in("bin/.hatpin").len(), project.names_in("bin/.hatpin/demo").len()), (1, 2));
    }
}

#[test]
fn a_write_that_fails_changes_nothing() {
    let project = Project::with_demo();
    project.hatpin("install").ok();
    let before = directory_state(&project.path("bin"));
    project.pin_release("2.0.0");
    project
        .call("sh")
        .args(["-c", "trap '' XFSZ; ulimit -f 16; exec \"$0\" install", HATPIN])
        .fails(7, "free some space");
    assert_eq!(directory_state(&project.path("bin")), before);
    project.hatpin("install").ok();
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_changes_nothing_and_a_full_cache_stops_nothing() {
    let project = Project::new();
    project.write("work/old.toml", project.publish("demo", "1.0.0", &release("demo", "1.0.0"), "", ""));
    project.pin_release("2.0.0");
    let story = r#"
        mkdir ../bin ../cache && mount -t tmpfs -o size=120k none ../bin && mount -t tmpfs -o size=16k none ../cache
        "$0" install --manifest old.toml
        "$0" install || echo "exit $?, still $(demo)"
        mount -o remount,size=1m ../bin
        "$0" install && echo "now $(demo)"
    "#;
    let run = project.call("unshare").args(["--mount", "sh", "-ec", story, HATPIN]).ok();
    run.says("not caching").says("No space left").says("exit 7, still demo 1.0.0").says("now demo 2.0.0");
}

#[test]
fn sixteen_installs_at_once_make_one_download() {
    for shares_bin_dir in [true, false] {
        let project = Project::with_demo();
        project.server.script("/demo-1.0.0", [Reply::Trickle(10, std::time::Duration::from_millis(30))]);
        let line = |index| {
            if shares_bin_dir { "install --no-cache".to_owned() } else { format!("install --bin-dir ../bin{index}") }
        };
        let crowd: Vec<_> = (0..16).map(|index| project.hatpin(&line(index)).spawn()).collect();
        crowd.into_iter().for_each(|child| drop(Run::of(child).exits(0).says("demo 1.0.0")));
        assert_eq!(project.server.paths().len(), 1);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_running_binary_can_be_upgraded() {
    let project = Project::new();
    let upgrade = |version: &str| {
        let shell = [fs::read("/bin/sh").unwrap(), version.into()].concat();
        project.pin(version, &shell, r#"probes = [{ args = ["-c", "true"] }]"#);
        project.hatpin("install").ok();
    };
    upgrade("1");
    let mut call = project.call(project.path("bin/demo")).args(["-c", "read line; echo survived"]);
    call.0.stdin(std::process::Stdio::piped());
    let running = call.spawn();
    upgrade("2");
    upgrade("3");
    Run::of(running).exits(0).says("survived");
}
