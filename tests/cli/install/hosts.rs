//! Unusual machines: no home, read-only directories, odd mounts and closed outputs.

use std::os::unix::fs::MetadataExt;

use crate::support::*;

#[test]
fn without_a_home() {
    let project = Project::with_demo();
    let install = || project.hatpin("install --force").without("HATPIN_CACHE_DIR");
    install().without("HOME").ok();
    install().env("HOME", project.path("nonexistent")).ok();
    assert!(!project.path("nonexistent").exists());
    project.hatpin("fetch").without("HATPIN_CACHE_DIR").without("HOME").fails(2, "--cache-dir");
}

#[test]
fn a_user_gets_local_bin_and_a_cache_at_home() {
    let project = Project::with_demo();
    let path = format!("/usr/bin:/bin:{}", project.path("home/.local/bin").display());
    as_user(&project, "\"$0\" install; demo; test -d \"$(\"$0\" cache dir)/sha256\"")
        .env("PATH", path)
        .without("HATPIN_BIN_DIR")
        .without("HATPIN_CACHE_DIR")
        .ok()
        .says("home/.local/bin/demo");
}

#[test]
fn a_read_only_home_costs_only_the_cache() {
    let project = Project::with_demo();
    as_user(&project, "chmod 555 ~; \"$0\" install; demo")
        .without("HATPIN_CACHE_DIR")
        .ok()
        .says("not caching")
        .says("--cache-dir");
}

#[test]
fn a_read_only_cache_is_used_and_its_corrupt_entries_are_not() {
    let project = Project::with_demo();
    project.hatpin("fetch").ok();
    let read_only = |line: &str| {
        as_user(&project, &format!("trap 'chmod -R u+w ../cache' EXIT; chmod -R a-w ../cache; \"$0\" {line}"))
    };
    read_only("install --offline").ok();
    project.write(&format!("cache/sha256/{}", sha256(release("demo", "1.0.0"))), "rot");
    read_only("install --force").ok().says("corrupt, and was ignored");
}

#[test]
fn a_read_only_bin_dir_can_be_checked_but_not_changed() {
    let project = Project::with_demo();
    project.hatpin("install").ok();
    let story = "trap 'chmod -R u+w ../bin/' EXIT; chmod a-w ../bin ../bin/.hatpin
        \"$0\" install; HATPIN_BIN_DIR= \"$0\" verify; \"$0\" install --force";
    as_user(&project, story).fails(7, "Permission denied").says("current demo").says("verified demo");
}

#[test]
fn umask_077_still_gives_what_everyone_can_use() {
    let project = Project::with_demo();
    project.call("sh").args(["-c", "umask 077; exec \"$0\" install", HATPIN]).ok();
    for dir in ["bin", "cache"] {
        for path in directory_state(&project.path(dir)).into_keys().map(|path| project.path(dir).join(path)) {
            let mode = path.metadata().unwrap().mode() & 0o777;
            assert!(mode == 0o755 || (mode == 0o644 && path.is_file()), "{path:?} has {mode:o}");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_cache_may_be_on_another_filesystem() {
    let (project, cache) = (Project::with_demo(), tempfile::tempdir_in("/dev/shm").unwrap());
    for line in ["install", "install --force --offline"] {
        project.hatpin(line).env("HATPIN_CACHE_DIR", cache.path()).ok();
    }
    assert_eq!(project.installed("demo", "demo").metadata().unwrap().nlink(), 1);
}

#[test]
fn paths_with_spaces_and_accents() {
    let project = Project::with_demo();
    let manifest = project.write("mes projets/épingles.toml", project.manifest());
    let (bin, cache) = (project.path("Zoë's tools/bin"), project.path("キャッシュ 1"));
    for line in ["install", "verify --probe"] {
        project
            .hatpin(line)
            .env("HATPIN_MANIFEST", &manifest)
            .env("HATPIN_BIN_DIR", &bin)
            .env("HATPIN_CACHE_DIR", &cache)
            .ok();
    }
    project.call(bin.join("demo")).ok().says("demo 1.0.0");
}

#[test]
fn closed_outputs_do_not_fail_an_install() {
    let project = Project::with_demo();
    project.call("sh").args(["-c", "exec \"$0\" install >&- 2>&-", HATPIN]).ok();
    let mut call = project.hatpin("install --force --json");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    call.0.stdout(writer.try_clone().unwrap()).stderr(writer);
    call.ok();
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}

#[test]
#[ignore = "needs root"]
fn a_noexec_mount_is_named() {
    let story = "mkdir ../bin && mount -t tmpfs -o noexec none ../bin && exec \"$0\" install";
    Project::with_demo().call("unshare").args(["--mount", "sh", "-c", story, HATPIN]).fails(6, "noexec");
}

#[test]
#[ignore = "needs strace"]
fn a_filesystem_without_locks() {
    let project = Project::with_demo();
    let install =
        || project.call("strace").args(["-f", "-o", "/dev/null", "-e", "inject=flock:error=ENOSYS", HATPIN, "install"]);
    let crowd: Vec<_> = (0..4).map(|_| install().spawn()).collect();
    crowd.into_iter().for_each(|child| drop(Run::of(child).exits(0)));
    project.hatpin("verify").ok();
}

#[test]
#[ignore = "needs root and musl-gcc"]
fn a_musl_system_is_told_by_its_shell() {
    let project = Project::new();
    let artifacts =
        ["gnu", "musl"].map(|libc| artifact("demo", &format!("linux-{HOST_ARCH}-{libc}"), DEAD, libc.as_bytes(), ""));
    project.write_manifest(tool("demo", "1", "") + &artifacts.concat());
    project.write("work/sh.c", "int main(void) { return 0; }");
    // musl is installed here too, which must not count.
    project.hatpin("list --json").ok().says(&format!("linux-{HOST_ARCH}-gnu"));
    let story = "musl-gcc sh.c -o sh && mount --bind sh /bin/sh && exec \"$0\" list --json";
    project
        .call("unshare")
        .args(["--mount", "bash", "-c", story, HATPIN])
        .ok()
        .says(&format!("linux-{HOST_ARCH}-musl"));
}
