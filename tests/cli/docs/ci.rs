//! Runs the commands of `docs/guides/ci.md` and `docs/guides/getting-hatpin.md`.

use std::fs;

use crate::support::*;

#[test]
fn the_bootstrap_gives_a_hatpin_that_installs() {
    let bootstrap = snippet("guides/getting-hatpin", "bootstrap");
    let project = Project::with_demo();
    let (url, digest) = publish_hatpin(&project);
    fs::copy(repository_path("scripts/install-hatpin.sh"), project.path("work/install-hatpin.sh")).unwrap();

    let call = project.call("sh").args(["-ec", &(bootstrap + "command -v hatpin; hatpin install")]);
    call.env("HATPIN_URL", url).env("HATPIN_SHA256", digest).ok().says("home/.local/bin/hatpin\n");
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}

#[test]
#[cfg(target_os = "linux")]
fn a_pinned_hatpin_takes_over_from_the_bootstraps_copy() {
    let [bootstrap, pin, take_over] =
        ["bootstrap", "pin", "take-over"].map(|name| snippet("guides/getting-hatpin", name));
    let (project, version) = (Project::with_demo(), env!("CARGO_PKG_VERSION"));
    let (url, digest) = publish_hatpin(&project);
    let next = format!("#!/bin/sh\n[ \"$1\" = --version ] && exec echo hatpin 99.0.0\nexec '{HATPIN}' \"$@\"\n");
    for (version, bytes) in [(version, fs::read(HATPIN).unwrap()), ("99.0.0", next.into_bytes())] {
        project.server.put(&format!("/v{version}/hatpin-{HOST_ARCH}-unknown-linux-musl"), bytes);
        project.server.put(&format!("/v{version}/hatpin-{OTHER_ARCH}-unknown-linux-musl"), elf(OTHER_ARCH));
    }
    fs::copy(repository_path("scripts/install-hatpin.sh"), project.path("work/install-hatpin.sh")).unwrap();
    let bin = project.path("home/.local/bin");
    let run = |script: &str| {
        let call = project.call("sh").args(["-ec", script]).env("PATH", format!("{}:/usr/bin:/bin", bin.display()));
        let call = call.env("HATPIN_BIN_DIR", &bin).env("HATPIN_URL", &url).env("HATPIN_SHA256", &digest);
        call.env("VERSION", version).env("RELEASES", project.server.url("")).ok()
    };

    run(&format!("{bootstrap}{pin}{take_over}hatpin install; hatpin verify")).says("verified hatpin");
    assert!(bin.join("hatpin").is_symlink());
    // A machine that is set up again gets its link back.
    run(&format!("{bootstrap}hatpin install")).says("repaired hatpin");
    run("hatpin update hatpin@99.0.0; hatpin install");
    assert_eq!(run("hatpin --version").stdout, "hatpin 99.0.0\n");
    run("hatpin rollback hatpin");
    assert_eq!(run("hatpin --version").stdout, format!("hatpin {version}\n"));
    run("hatpin uninstall hatpin");
    assert!(!bin.join("hatpin").is_symlink());
    assert_eq!(sha256(fs::read(bin.join("hatpin")).unwrap()), digest);
}

#[test]
fn a_second_ci_job_downloads_nothing() {
    let job = snippet("guides/ci", "cached-job");
    let (project, store) = (project_with_two_tools(), tempfile::tempdir().unwrap());
    for outcome in ["installed beta", "current beta"] {
        let runner = peer_of(&project);
        shell(&runner, &format!("{job}alpha")).env("STORE", store.path()).ok().says(outcome).says("\nalpha 1.0.0\n");
        assert_eq!(project.server.paths().len(), 2);
    }
}

#[test]
fn the_sbom_and_the_completions_land_in_files() {
    let (sbom, completions) = (snippet("guides/scanning", "sbom"), snippet("guides/getting-hatpin", "completions"));
    let project = project_with_two_tools();
    shell(&project, &(sbom + &completions)).ok();
    for (file, command) in
        [("work/sbom.cdx.json", "sbom"), ("home/.local/share/bash-completion/completions/hatpin", "completions bash")]
    {
        assert_eq!(fs::read_to_string(project.path(file)).unwrap(), project.hatpin(command).ok().stdout);
    }
}
