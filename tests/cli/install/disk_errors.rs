//! Each file operation of an install, on every thread, fails or is killed in turn.

use std::{collections::BTreeMap, path::PathBuf};

use crate::support::{fault_injection::FaultInjector, *};

/// The calls that change the disk, at which a kill can matter.
const CHANGES: &str = "mkdir chmod fchmod symlink linkat rename utimensat write fsync unlink unlinkat rmdir";

const LOOKS: &str = "openat read statx newfstatat readlink getdents64 lseek ftruncate";

impl FaultInjector<'_> {
    /// What each command leads to: every file of its tree.
    fn installed(&self) -> BTreeMap<String, BTreeMap<PathBuf, String>> {
        let tree = |name: String| {
            let real = self.project.path("bin").join(&name).canonicalize().ok()?;
            Some((name, directory_state(real.ancestors().find(|dir| dir.ends_with("tree"))?)))
        };
        self.project.names_in("bin").into_iter().filter_map(tree).collect()
    }

    /// The line must leave a whole old version and fail, or a whole new one. Then the next run must find all in order.
    fn survives(&self, calls: &str, tampered: impl FnMut() -> &'static str) -> usize {
        let (old, new) = (self.installed(), std::cell::OnceCell::new());
        self.tamper(calls, tampered, |run, what| {
            let now = self.installed();
            let new = new.get_or_init(|| now.clone());
            let is_whole = match run.code {
                0 => now == *new,
                // A probe's own calls are tampered with too.
                6 | 7 => now == old,
                // Settings that cannot be read count as bad input.
                2 => what.ends_with("npmrc") && now == old,
                _ => what.contains("KILL") && (now == old || now == *new),
            };
            assert!(is_whole && old != *new, "after {what}, exit {}:\n{}", run.code, run.all());
            if self.line.starts_with("install") {
                let again = self.call(HATPIN).arg("install").run();
                let left = self.project.names_in("bin/.hatpin/demo");
                let is_tidy = left.len() <= 3 && left.iter().all(|name| !name.starts_with('.'));
                assert!(
                    again.code == 0 && self.installed() == *new && is_tidy,
                    "after {what}: {left:?}\n{}",
                    again.all()
                );
            }
        })
    }

    fn survives_errors(&self, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let error = || ["error=EIO", "error=EMFILE", "error=ENOSPC", "error=ENOMEM"][random.usize(..4)];
        let hits = self.survives(&format!("{CHANGES} {LOOKS}"), error);
        assert!(hits > 60, "only {hits} calls were hit");
    }
}

fn native(version: &str, second: &str) -> impl Fn(&Project) {
    move |project| {
        let archive = tar_gz(&[("demo", 0o755, &script("demo", version)), ("share/data", 0o644, version.as_bytes())]);
        project.pin(version, &archive, &format!("bin = {{ demo = 'demo', {second} = 'demo' }}"));
    }
}

/// Installs each of `pins` but the last, which is only pinned.
fn story<'a>(project: &'a Project, pins: &[&dyn Fn(&Project)], line: &'a str) -> FaultInjector<'a> {
    // A runtime that fails is rightly passed over for the next on PATH, so there must be none.
    let story = FaultInjector { project, line, path: path_with_fake_python(project).replace(":/usr/bin:/bin", "") };
    for (index, pin) in pins.iter().enumerate() {
        if index > 0 {
            story.call(HATPIN).arg("install").ok();
        }
        pin(project);
    }
    story
}

#[test]
#[ignore = "needs strace and root"]
fn an_error_in_a_first_install() {
    story(&Project::new(), &[&native("1", "one")], "install").survives_errors(1);
}

#[test]
#[ignore = "needs strace and root"]
fn an_error_in_an_upgrade_that_renames_a_command_and_drops_a_version() {
    story(&Project::new(), &[&native("1", "one"), &native("2", "two"), &native("3", "three")], "install")
        .survives_errors(2);
}

#[test]
#[ignore = "needs strace and root"]
fn an_error_in_a_rollback() {
    story(&Project::new(), &[&native("1", "one"), &native("2", "two"), &|_| {}], "rollback demo").survives_errors(3);
}

#[test]
#[ignore = "needs strace and root"]
fn an_error_in_laying_out_wheels() {
    let pin = |project: &Project| {
        project.pin_wheels(">=3.9", &[Wheel::demo("1.0"), Wheel::pure("helper", "1.0", "")]);
        project.write_manifest(project.manifest() + "probes = []");
    };
    story(&Project::new(), &[&pin], "install --no-cache").survives_errors(4);
}

#[test]
#[ignore = "needs strace and root"]
fn an_error_in_laying_out_modules() {
    let pin = |project: &Project| {
        project.program("python/node", "echo v22.0.0 $0");
        project.pin_tarballs(">=18", &[("demo", Tarball::demo("1.0.0", serde_json::json!({})))]);
        project.write_manifest(project.manifest() + "probes = []");
    };
    story(&Project::new(), &[&pin], "install --no-cache").survives_errors(5);
}

#[test]
#[ignore = "needs strace and root"]
fn a_kill_at_every_call_that_changes_the_disk() {
    let (project, pins) = (Project::new(), [native("1", "one"), native("2", "two"), native("3", "three")]);
    let kills = story(&project, &[&pins[0], &pins[1], &pins[2]], "install").survives(CHANGES, || "signal=KILL");
    assert!(kills > 50, "only {kills} calls were hit");
}
