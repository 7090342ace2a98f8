//! `scripts/install-hatpin.sh`.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use crate::support::*;

fn bootstrap(project: &Project, path: &str, digests: &str) -> Call {
    let script = repository_path("scripts/install-hatpin.sh");
    project.call("/bin/sh").arg(script).args([&project.server.url(path), digests]).arg(project.path("my tools"))
}

fn installed(project: &Project) -> Vec<u8> {
    assert_eq!(project.names_in("my tools"), ["hatpin"]);
    fs::read(project.path("my tools/hatpin")).unwrap()
}

#[test]
fn it_follows_a_redirect_and_takes_digests_as_people_paste_them() {
    let project = Project::new();
    let bytes = script("hatpin", "1.0.0");
    project.server.put("/file", bytes.clone());
    project.server.handle("/release", |_| Reply::redirect("/file"));
    let digest = sha256(&bytes);
    for digests in [format!("sha256:{}\r\n", digest.to_uppercase()), format!("{}, {digest}", sha256("other"))] {
        bootstrap(&project, "/release", &digests).ok().says("installed hatpin 1.0.0 at");
        assert_eq!(installed(&project), bytes);
    }
}

#[test]
fn a_failure_runs_nothing_and_keeps_the_old_hatpin() {
    let project = Project::new();
    project.write("my tools/hatpin", "old");
    let tampered = format!("#!/bin/sh\n: > '{}'\n", project.path("ran").display());
    project.server.put("/tampered", tampered.clone());
    project.server.put("/foreign", elf(OTHER_ARCH));

    for (path, digest, status, cause) in [
        ("/tampered", sha256("genuine"), 4, &*sha256(&tampered)),
        ("/tampered", String::new(), 2, "64 hex digits"),
        ("/tampered", "*".to_owned(), 2, "64 hex digits"),
        ("/tampered", sha256(&tampered)[..63].to_owned(), 2, "64 hex digits"),
        ("/absent", sha256(""), 5, "download failed"),
        ("/foreign", sha256(elf(OTHER_ARCH)), 6, "does not run here"),
    ] {
        let run = bootstrap(&project, path, &digest).spawn().wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&run.stderr);
        assert!(run.status.code() == Some(status) && said.contains(cause), "{path} {digest}: {said}");
        assert_eq!(installed(&project), b"old");
    }
    assert!(!project.path("ran").exists());
}

#[test]
fn in_git_bash_it_takes_the_exe_and_a_windows_path() {
    let project = Project::new();
    let bytes = script("hatpin", "1.0.0");
    project.server.put("/hatpin-x86_64-pc-windows-msvc.exe", bytes.clone());
    let cygpath = r#"printf '%s\n' "$3" | sed "s|^C:|$HOME|" | tr '\\' /"#;
    for (name, body) in [("bin/uname", "echo MINGW64_NT-10.0-26100 x86_64"), ("bin/cygpath", cygpath)] {
        let program = project.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    }
    let call = project.call("/bin/sh").arg(repository_path("scripts/install-hatpin.sh"));
    call.args([&project.server.url("/hatpin-{target}"), &sha256(&bytes), r"C:\my tools\bin"]).ok();
    assert_eq!(project.names_in("home/my tools/bin"), ["hatpin.exe"]);
}

#[test]
#[ignore = "needs wget and shasum"]
fn wget_and_shasum_do_as_well() {
    let project = Project::new();
    fs::create_dir(project.path("few")).unwrap();
    for program in ["wget", "shasum", "chmod", "cut", "grep", "mkdir", "mktemp", "mv", "rm", "sed", "tr"] {
        std::os::unix::fs::symlink(Path::new("/usr/bin").join(program), project.path("few").join(program)).unwrap();
    }
    let bytes = script("hatpin", "1.0.0");
    project.server.put("/file", bytes.clone());
    bootstrap(&project, "/file", &sha256("other")).env("PATH", project.path("few")).fails(4, &sha256(&bytes));
    bootstrap(&project, "/file", &sha256(&bytes)).env("PATH", project.path("few")).ok();
    assert_eq!(installed(&project), bytes);
}
