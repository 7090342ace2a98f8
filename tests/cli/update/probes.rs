//! A new build's first run is kept from the user's files, variables and network.

use crate::support::*;

/// Pins a `demo` whose 2.0.0 tries five things, says which worked, and fails so that its words are shown.
fn nosy(head: &str, probe_keys: &str) -> Project {
    let project = Project::new();
    let key = project.write("home/.ssh/id_ed25519", "key");
    let (key, work, server) = (key.display(), project.path("work"), project.server.host().replace(':', "/"));
    let script = format!(
        r#"#!/bin/bash
try() {{ if (eval "$2") >/dev/null 2>&1; then printf '%s=yes ' "$1"; else printf '%s=no ' "$1"; fi; }}
try key 'cat {key}'
try read 'cat {work}/pins.toml'
try write 'echo >{work}/planted'
try connect 'exec 3<>/dev/tcp/{server}'
try variables 'grep -qas hunter2 /proc/$PPID/environ /proc/$PPID/task/*/environ'
try own 'echo >$HOME/file && echo >$TMPDIR/file && echo >file && cat /proc/self/status'
exit 1
"#,
        work = work.display(),
    );
    project.server.put("/demo-2.0.0", script);
    let probes = format!("probes = [{{ args = ['--help'] {probe_keys} }}]");
    project.write_manifest(head.to_owned() + &project.publish("demo", "1.0.0", &release("demo", "1.0.0"), &probes, ""));
    project
}

const CONFINED: &str = "key=no read=no write=no connect=no variables=no own=yes";

#[cfg(target_os = "linux")]
const FREE: &str = "key=yes read=yes write=yes connect=yes variables=yes own=yes";

#[test]
#[ignore = "needs Linux 6.7 with Landlock"]
fn a_probe_cannot_read_a_key_write_to_the_project_or_connect() {
    let project = nosy("format = 2\n", "");
    let add = format!("add other@2.0.0 --url any={}", project.server.url("/demo-{version}"));
    for line in ["update demo@2.0.0", &add] {
        assert_refused(&project, project.hatpin(line).env("SECRET", "hunter2"), 6, CONFINED).says("`confined = false`");
    }
    assert_eq!(project.names_in("work"), ["pins.toml"]);

    project.server.put("/demo-3.0.0", release("demo", "3.0.0"));
    project.hatpin("update demo@3.0.0 --dry-run").ok().says("the probes ran confined\n");
    assert_eq!(project.hatpin("update demo@3.0.0 --json").ok().json()["tools"][0]["confined"], "full");
}

#[test]
#[ignore = "needs Linux 6.7 with Landlock"]
fn a_home_and_a_project_inside_a_readable_directory_stay_closed() {
    let project = nosy("format = 2\n", "");
    let update = project.hatpin("update demo@2.0.0").env("LD_LIBRARY_PATH", project.path(""));
    update.env("SECRET", "hunter2").fails(6, CONFINED);
}

#[test]
#[ignore = "needs Linux 6.7 with Landlock"]
fn a_runtime_in_the_home_reads_its_own_files_and_not_their_neighbours() {
    let project = nosy("format = 2\n", "");
    let files = ["lib/libnode.so", "ssl/openssl.cnf", "ssl/private.key", "share/keyring"];
    let reads = files.map(|file| format!("cat {}", project.write(&format!("home/conda/{file}"), file).display()));
    let node = project.write("home/conda/bin/node", format!("#!/bin/sh\n{{ {}; }} 2>/dev/null", reads.join(";")));
    std::fs::set_permissions(&node, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    project.server.put("/demo-2.0.0", "#!/bin/sh\necho \"<$(node)>\"; exit 1");
    let path = format!("{}:/usr/bin:/bin", project.path("home/conda/bin").display());
    project.hatpin("update demo@2.0.0").env("PATH", path).fails(6, "<lib/libnode.sossl/openssl.cnf>");
}

#[test]
#[cfg(target_os = "linux")]
fn a_probe_that_opts_out_or_is_of_format_1_is_not_confined_and_the_output_says_so() {
    for project in [nosy("format = 2\n", ", confined = false"), nosy("", "")] {
        project.hatpin("update demo@2.0.0").env("SECRET", "hunter2").fails(6, FREE);
        project.server.put("/demo-3.0.0", release("demo", "3.0.0"));
        project.hatpin("update demo@3.0.0").ok().says("the probes ran unconfined");
    }
    nosy("", ", confined = false").hatpin("check").fails(2, "`confined` is a key of format 2");
}

#[test]
fn no_probe_runs_nothing_and_keeps_the_probes() {
    let project = nosy("format = 2\n", ", confined = false");
    project.hatpin("update demo@2.0.0 --no-probe").ok().says("(not probed)");
    assert_eq!(project.names_in("work"), ["pins.toml"]);
    assert_eq!(manifest_json(&project)["tools"]["demo"]["probes"][0]["args"][0], "--help");
}

#[test]
#[ignore = "needs root, to mount"]
fn a_new_version_is_probed_although_the_temporary_directory_is_noexec() {
    let project = Project::with_demo();
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    let story = r#"mkdir "$TMPDIR" && mount -t tmpfs -o noexec none "$TMPDIR" && exec "$0" update demo@2.0.0"#;
    let update = project.call("unshare").args(["--mount", "sh", "-c", story, HATPIN]);
    update.env("TMPDIR", project.path("tmp")).verbose().ok().says("probing `demo --help`");
    assert_eq!(project.names_in("cache"), ["partial", "sha256", "sources"]);
}

/// Runs a shell line, in which `$0` is hatpin, where `demo` 2.0.0 is `script`.
fn update_to_script(script: &str, line: &str) -> (Project, Call) {
    let project = nosy("format = 2\n", "");
    project.server.put("/demo-2.0.0", script);
    let call = project.call("sh").args(["-ec", line, HATPIN]);
    (project, call)
}

#[test]
#[ignore = "needs Linux 6.7 with Landlock"]
fn a_probe_cannot_use_the_files_that_the_users_shell_has_open() {
    let script = "#!/bin/sh\n(echo planted >&7); (cat <&8); cat /proc/$PPID/fd/8; exit 1";
    let (project, update) = update_to_script(script, r#"echo hunter2 >note; "$0" update demo@2.0.0 7>>log 8<note"#);
    update.fails(6, "Bad file descriptor").never_says("hunter2");
    assert_eq!(std::fs::read(project.path("work/log")).unwrap(), b"");
}

#[test]
#[ignore = "needs Linux 6.7 with Landlock"]
fn a_project_on_the_library_path_stays_closed() {
    let project = nosy("format = 2\n", "");
    let update = project.hatpin("update demo@2.0.0").env("LD_LIBRARY_PATH", project.path("work"));
    update.env("SECRET", "hunter2").fails(6, CONFINED);
}

#[test]
#[ignore = "needs root, and Linux 6.7 with Landlock"]
fn a_probe_of_roots_reads_no_secret_in_etc_or_in_shared_memory() {
    let script = "#!/bin/sh\nls /etc >/dev/null && echo \"<$(cat /etc/opt/* /dev/shm/note 2>/dev/null)>\"; exit 1";
    let story = r#"unshare --mount sh -ec '
        mount -t tmpfs none /etc/opt; printf public >/etc/opt/a; printf secret >/etc/opt/b; chmod 600 /etc/opt/b
        mount -t tmpfs none /dev/shm; printf note >/dev/shm/note
        "$0" update demo@2.0.0 || cat /dev/shm/note' "$0""#;
    let (_project, update) = update_to_script(script, story);
    assert_eq!(update.ok().says("<public>").stdout, "note");
}

#[test]
#[ignore = "needs Python, and Linux 6.7 with Landlock"]
fn a_probe_may_use_semaphores_and_shared_memory() {
    let script = "#!/usr/bin/python3
import multiprocessing, multiprocessing.shared_memory
multiprocessing.Lock()
multiprocessing.shared_memory.SharedMemory(create=True, size=1).unlink()";
    let line = r#""$0" update demo@2.0.0 --dry-run"#;
    let (project, update) = update_to_script(script, line);
    update.ok().says("the probes ran confined");
    as_user(&project, line).ok().says("the probes ran confined");
}
