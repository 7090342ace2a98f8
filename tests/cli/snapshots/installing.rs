//! The commands that change or check the bin directory.

use std::fs;

use super::{demo_project, installed_project, pin_demo, plain_release, three_tool_project};
use crate::support::*;

#[test]
fn install() {
    snapshot_text_and_json("installing/install", |transcript| {
        let project = demo_project();
        transcript.run(&project, "install --dry-run");
        transcript.run(&project, "install");
        transcript.run(&project, "install");
    });
}

#[test]
fn install_several() {
    snapshot_text_and_json("installing/install-several", |transcript| {
        let project = three_tool_project();
        transcript.run(&project, "install");
        transcript.run(&project, "install --all --quiet");
    });
}

#[test]
fn install_upgrade() {
    snapshot_text_and_json("installing/install-upgrade", |transcript| {
        let project = installed_project();
        pin_demo(&project, "2.0.0");
        transcript.run(&project, "install --dry-run");
        transcript.run(&project, "install");
    });
}

#[test]
fn install_repair() {
    snapshot_text_and_json("installing/install-repair", |transcript| {
        let project = installed_project();
        fs::remove_file(project.installed("demo", "share/notes")).unwrap();
        transcript.run(&project, "install --dry-run");
        transcript.run(&project, "install");
    });
}

#[test]
fn install_override() {
    snapshot_text_and_json("installing/install-override", |transcript| {
        let project = Project::new();
        pin_demo(&project, "2.0.0");
        pin_demo(&project, "1.0.0");
        let digest = sha256(plain_release("demo", "2.0.0"));
        transcript.record(&project, with_override(&project, "install", "2.0.0", &digest));
    });
}

#[test]
fn verify() {
    snapshot_text_and_json("installing/verify", |transcript| {
        let project = installed_project();
        transcript.run(&project, "verify");
        transcript.run(&project, "verify --probe");
    });
}

#[test]
fn rollback() {
    snapshot_text_and_json("installing/rollback", |transcript| {
        let project = installed_project();
        pin_demo(&project, "2.0.0");
        project.hatpin("install").ok();
        transcript.run(&project, "rollback demo");
    });
}

#[test]
fn uninstall() {
    snapshot_text_and_json("installing/uninstall", |transcript| {
        let project = installed_project();
        transcript.run(&project, "uninstall demo");
    });
}
