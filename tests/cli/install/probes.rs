//! A bad new version fails its probe in time, and the old one still runs.

use std::fs;

use crate::support::*;

fn upgrade_to(program: &[u8], keys: &str) -> Project {
    let project = Project::with_demo();
    project.hatpin("install").ok();
    project.pin("2.0.0", program, keys);
    project
}

#[track_caller]
fn refused(program: &[u8], keys: &str, cause: &str) -> Run {
    let project = upgrade_to(program, keys);
    let before = directory_state(&project.path("bin"));
    let run = project.hatpin("install").fails(6, cause);
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
    assert_eq!(directory_state(&project.path("bin")), before);
    run
}

fn is_running(pid: &str) -> bool {
    let pid = rustix::process::Pid::from_raw(pid.trim().parse().unwrap()).unwrap();
    let is_zombie = fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    rustix::process::test_kill_process(pid).is_ok() && !is_zombie
}

const BRIEF: &str = "probes = [{ args = [], timeout = 0.3 }]";

#[test]
fn hanging() {
    refused(b"#!/bin/sh\ntrap '' TERM\nsleep 600\n", BRIEF, "did not finish within 0.3 s");
}

#[test]
fn the_flag_outranks_the_manifests_bound() {
    let project = upgrade_to(b"#!/bin/sh\nsleep 600\n", "probes = [{ args = [], timeout = 600 }]");
    project.hatpin("install --probe-timeout 0.2").fails(6, "within 0.2 s");
}

#[test]
fn flooding() {
    let run = refused(b"#!/bin/sh\nexec yes flood\n", "", "printed more than 4 MiB");
    assert!(run.stderr.len() < 4000);
}

#[test]
fn waiting_for_input() {
    let project = upgrade_to(b"#!/bin/sh\nread answer || { echo no input; exit 3; }\n", "");
    let mut call = project.hatpin("install");
    call.0.stdin(std::process::Stdio::piped());
    let mut child = call.spawn();
    let _held_open = child.stdin.take();
    Run::of(child).exits(6).says("| no input");
}

#[test]
fn children_are_killed_whether_it_passes_or_hangs() {
    for (ending, exit) in [("exit 0", 0), ("wait", 6)] {
        let project = Project::new();
        let program = format!("#!/bin/sh\nsleep 600 &\necho $! > {}\n{ending}\n", project.path("pid").display());
        project.pin("1", program.as_bytes(), "probes = [{ args = [], timeout = 2 }]");
        project.hatpin("install").run().exits(exit);
        let pid = fs::read_to_string(project.path("pid")).unwrap();
        wait_until(|| !is_running(&pid));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_that_leaves_the_group_cannot_hold_the_install_up() {
    let project = Project::new();
    let pid_file = project.path("pid").display().to_string();
    let program = format!(
        "#!/bin/sh\nsetsid sh -c 'echo $$ > {pid_file}; exec sleep 60' &\nuntil [ -s {pid_file} ]; do sleep 0.01; done\n"
    );
    project.pin("1", program.as_bytes(), "");
    project.hatpin("install").ok();
    let pid = fs::read_to_string(pid_file).unwrap();
    assert!(is_running(&pid));
    project.call("sh").args(["-c", &format!("kill {pid}")]).ok();
}

#[test]
fn crashing() {
    refused(b"#!/bin/sh\nkill -SEGV $$\n", "", "SIGSEGV");
    refused(b"#!/bin/sh\nkill -ILL $$\n", "", "SIGILL").says("baseline");
}

#[test]
fn built_for_another_cpu_even_without_probes() {
    for keys in ["", "probes = []"] {
        refused(&elf(OTHER_ARCH), keys, &format!("built for linux on {OTHER_ARCH}"));
    }
}

#[test]
fn causes_are_named() {
    refused(b"#!/bin/sh\necho \"version \\`GLIBC_2.39' not found\" >&2; exit 1\n", "", "glibc is too old")
        .says("| version `GLIBC_2.39'");
    refused(
        b"#!/bin/sh\necho 'error while loading shared libraries: libx.so'; exit 127\n",
        "",
        "shared library is missing",
    );
    refused(b"#!/no/such/shell\n", "", "interpreter \"/no/such/shell\" is missing");
}

#[test]
fn the_expected_text_must_be_there() {
    let keys = r#"probes = [{ args = ["--version"], expect = "demo {version}" }]"#;
    refused(&script("demo", "1.0.0"), keys, "did not print \"demo 2.0.0\"");
    upgrade_to(b"#!/bin/sh\necho demo 2.0.0 >&2\n", keys).hatpin("install").ok();
}

#[test]
fn its_output_cannot_drive_the_terminal() {
    let project = upgrade_to(b"#!/bin/sh\nprintf '\\033]0;title\\007'; exit 1\n", "");
    project.hatpin("install").env("CLICOLOR_FORCE", "1").fails(6, r"\u{1b}]0;title").never_says("\x1b]");
}

#[test]
fn it_gets_a_throwaway_home_and_little_else() {
    let project = Project::new();
    let program = format!("#!/bin/sh\ntouch \"$HOME/a\" \"$TMPDIR/b\" c\nenv > {}\n", project.path("env").display());
    project.pin("1", program.as_bytes(), r#"probes = [{ args = [], env = { DATA = "{home}/data" } }]"#);
    project.hatpin("install").env("API_KEY", "secret").env("LANG", "C").ok();

    let env = fs::read_to_string(project.path("env")).unwrap();
    let value = |name: &str| env.lines().find_map(|line| line.strip_prefix(&format!("{name}=")));
    let home = value("HOME").unwrap();
    assert_eq!((value("DATA"), value("LANG"), value("API_KEY")), (Some(&*format!("{home}/data")), Some("C"), None));
    assert!(!std::path::Path::new(home).exists());
    assert_eq!((project.names_in("home").len(), project.names_in("work").len()), (0, 1));
}

#[test]
fn what_it_writes_into_its_own_tree_is_not_installed() {
    let here = "#!/bin/sh\ncd \"$(dirname \"$0\")/../tree\"\n";
    let project = upgrade_to(format!("{here}touch log\n").as_bytes(), "");
    project.hatpin("install").ok();
    project.hatpin("verify").ok();
    refused(format!("{here}echo '#' >> demo\n").as_bytes(), "", "altered the tool's own files: demo");
}

#[test]
fn no_probes_means_nothing_is_run() {
    upgrade_to(b"#!/bin/sh\nexit 1\n", "probes = []").hatpin("install").ok().says("(not probed)");
}

#[test]
#[ignore = "needs root, to mount"]
fn a_missing_part_of_the_system_is_named() {
    let project = Project::new();
    project.pin("1.0.0", b"#!/bin/sh\ncd /tmp\n", "");
    let story = r#"mount -t tmpfs none /dev && exec "$0" install"#;
    project.call("unshare").args(["--mount", "sh", "-c", story, HATPIN]).fails(7, "/dev/null is missing");

    let story = r#"
        mkdir ../root && cd ../root && mkdir usr dev proc && touch hatpin && cp ../work/pins.toml .
        for dir in usr dev proc; do mount --rbind /$dir $dir; done
        mount --bind "$0" hatpin && ln -s usr/bin usr/lib usr/lib64 .
        PATH=$PATH:/usr/sbin exec chroot . /hatpin install --no-cache --bin-dir /out"#;
    project.call("unshare").args(["--mount", "sh", "-ec", story, HATPIN]).fails(6, "this system has no /tmp");
}

fn cores() -> usize {
    std::thread::available_parallelism().unwrap().get()
}

#[test]
fn a_tools_probes_run_side_by_side() {
    let project = Project::new();
    let meet = format!(
        "#!/bin/sh\ncd '{}'; : >$1; until [ -e 1 ] && [ -e {} ]; do sleep 0.01; done\n",
        project.path("home").display(),
        cores().min(2)
    );
    project.pin("1.0.0", meet.as_bytes(), "probes = [{ args = ['1'] }, { args = ['2'] }]");
    project.hatpin("install").ok();
}

#[test]
fn no_more_probes_run_than_there_are_cores_and_a_wait_is_no_part_of_the_bound() {
    let project = Project::new();
    let log = project.path("log");
    let slow = format!("#!/bin/sh\necho + >>'{0}'; sleep 0.2; echo - >>'{0}'\n", log.display());
    let probes = format!("probes = [{}]", "{ args = [], timeout = 3 },".repeat(2 * cores()));
    let tools = (0..9).map(|tool| project.publish(&format!("tool{tool}"), "1", slow.as_bytes(), &probes, ""));
    project.write_manifest(String::from_iter(tools));
    project.hatpin("install").ok();

    let (mut running, log) = (0, fs::read_to_string(log).unwrap());
    for line in log.lines() {
        running = if line == "+" { running + 1 } else { running - 1 };
        assert!(running <= cores(), "{log}");
    }
    assert_eq!(log.lines().count(), 9 * 2 * cores() * 2);
}

#[test]
fn many_quick_probes_of_one_tool_do_not_collide() {
    let project = Project::new();
    let probes = format!("probes = [{}]", "{ args = [] },".repeat(300));
    project.pin("1.0.0", &script("demo", "1.0.0"), &probes);
    for _ in 0..3 {
        project.hatpin("install --force --quiet").ok();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn home_in_a_probes_variable_is_exact_where_its_path_is_not_utf8() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let project = Project::new();
    let probes = "probes = [{ args = [], env = { STATE = '{home}/a:{home}' } }]";
    project.pin("1.0.0", b"#!/bin/sh\n[ \"$STATE\" = \"$HOME/a:$HOME\" ]\n", probes);
    project.hatpin("install --bin-dir").arg(OsStr::from_bytes(b"caf\xe9")).verbose().ok().says("probing");
}
