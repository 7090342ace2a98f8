//! `list --installed` and `sbom --installed` describe a bin directory without a manifest.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn package_urls(sbom: &Value) -> Vec<&str> {
    sbom["components"].as_array().unwrap().iter().filter_map(|component| component["purl"].as_str()).collect()
}

#[test]
fn they_show_the_current_and_the_previous_version_under_the_advisories_name() {
    let project = Project::new();
    for version in ["1.0.0", "2.0.0"] {
        project.pin(version, &release("demo", version), "purl = 'pkg:npm/@acme/demo@{version}'");
        set_format_2(&project, "");
        project.hatpin("install").ok();
    }
    fs::remove_file(project.path("work/pins.toml")).unwrap();

    let tool = project.hatpin("list --installed --json").ok().json()["tools"][0].take();
    assert_eq!([&tool["name"], &tool["version"], &tool["previous_version"]], ["demo", "2.0.0", "1.0.0"]);
    assert_eq!(tool["sha256"], sha256(release("demo", "2.0.0")));
    project.hatpin("list --installed").ok().says("2.0.0").says("1.0.0");

    let sbom = project.hatpin("sbom --installed").ok().json();
    assert_eq!(package_urls(&sbom), ["pkg:npm/%40acme/demo@1.0.0", "pkg:npm/%40acme/demo@2.0.0"]);
}

#[test]
fn the_sbom_has_the_locked_dependencies_and_the_pinned_runtime() {
    let project = Project::new();
    let tarballs = [
        ("demo", Tarball::demo("1.0.0", json!({ "helper": "1" }))),
        ("helper", Tarball::new("helper", "1.2.3", json!({}))),
    ];
    project.pin_tarballs(">=18", &tarballs);
    let node = tar_gz(&[("bin/node", 0o755, &script("node", "24.0.0"))]);
    project.write_manifest(project.manifest() + &project.publish("node", "24.0.0", &node, "optional = true", ""));
    project.hatpin("install --runtime pinned").ok();

    let sbom = project.hatpin("sbom --installed").ok().json();
    let mut found = package_urls(&sbom);
    found.sort();
    assert_eq!(found, ["pkg:generic/node@24.0.0", "pkg:npm/demo@1.0.0", "pkg:npm/helper@1.2.3"]);
}

#[test]
fn a_broken_manifest_is_not_read_and_a_damaged_receipt_is_not_passed_over() {
    let project = project_with_demo_installed();
    project.write_manifest("<<<<<<< HEAD");
    project.hatpin("list --installed").ok().says("demo");
    project.hatpin("list --installed other").fails(7, "other is not installed");

    fs::write(project.installed("demo", "../receipt.json"), "{").unwrap();
    project.hatpin("list --installed").fails(1, "damaged receipt");
    assert_eq!(project.hatpin("sbom --installed").fails(1, "damaged receipt").stdout, "");
}
