//! `install --target` stages another machine's tools, and checks their headers in place of a probe.

use std::fs;

use serde_json::json;

use crate::support::*;

/// Pins `command` as the build of `demo` for Linux on the other architecture.
fn pinned_for_other_arch(command: &[u8]) -> Project {
    let project = Project::new();
    let bytes = tar_gz(&[("demo", 0o755, command)]);
    project.server.put("/demo", bytes.clone());
    let pin = artifact("demo", &format!("linux-{OTHER_ARCH}"), &project.server.url("/demo"), &bytes, "");
    project.write_manifest(tool("demo", "1.0.0", "") + &pin);
    project
}

fn for_other_arch(project: &Project, line: &str) -> Call {
    project.hatpin(&format!("{line} --target linux/{OTHER_ARCH}"))
}

#[test]
fn another_architecture_is_staged_and_not_probed() {
    let project = pinned_for_other_arch(&elf(OTHER_ARCH));
    for_other_arch(&project, "install --bin-dir out").ok().says("(not probed)").never_says("PATH");
    assert_eq!(fs::read(project.path("work/out/demo")).unwrap(), elf(OTHER_ARCH));

    let tool = &for_other_arch(&project, "verify --probe --json --bin-dir out").ok().json()["tools"][0];
    assert_eq!((&tool["target"], &tool["probed"]), (&json!(format!("linux-{OTHER_ARCH}")), &json!(false)));
}

#[test]
fn a_script_for_another_architecture_is_not_run() {
    let project = pinned_for_other_arch(b"#!/bin/sh\nexit 1\n");
    for_other_arch(&project, "install --bin-dir ../bin").ok().says("(not probed)");
}

#[test]
fn the_header_must_be_the_targets() {
    for (command, cause) in [(elf(HOST_ARCH), HOST_ARCH), (b"Not Found".to_vec(), "neither an executable")] {
        let project = pinned_for_other_arch(&command);
        for_other_arch(&project, "install --bin-dir ../bin").fails(6, cause);
        assert_eq!(project.names_in("bin"), [""; 0]);
    }
}

#[test]
fn every_spelling_of_a_target_stages_the_same_tree() {
    let project = project_with_two_tools();
    let spellings = ["linux-aarch64", "linux/arm64", "linux/arm64/v8", "linux/arm64/musl", "aarch64-unknown-linux-gnu"];
    for (index, target) in spellings.iter().enumerate() {
        project.hatpin(&format!("install --target {target} --bin-dir {index}")).ok();
        assert_eq!(directory_state(&project.path(&format!("work/{index}"))), directory_state(&project.path("work/0")));
    }
    assert_eq!(fs::read(project.path("work/0/.hatpin/beta/current/tree/target")).unwrap(), b"linux-aarch64");
}

#[test]
fn staging_needs_one_target_and_a_directory_of_its_own() {
    let project = project_with_two_tools();
    for_other_arch(&project, "install").without("HATPIN_BIN_DIR").fails(2, "--bin-dir");
    project.hatpin("install --target all").fails(2, "one --target");
    project.hatpin("install --target linux/riscv64").fails(2, "linux/riscv64");

    project.hatpin("install").ok();
    let before = directory_state(&project.path("bin"));
    for_other_arch(&project, "install --bin-dir ../bin").fails(2, "--force");
    assert_eq!(directory_state(&project.path("bin")), before);

    for_other_arch(&project, "install --force --bin-dir ../bin").ok();
    assert_eq!(fs::read_to_string(project.installed("alpha", "target")).unwrap(), format!("linux-{OTHER_ARCH}"));
}
