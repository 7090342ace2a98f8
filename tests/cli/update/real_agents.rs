//! Updating the real Goose.

use serde_json::json;

use crate::support::*;

#[test]
#[ignore = "needs real packages"]
fn updates_goose_from_1_50_to_1_52() {
    let project = Project::new();
    let versions = ["1.50.0", "1.52.0"]
        .map(|version| npm_version(&project, real::GOOSE, version, &real::tarball(real::GOOSE, version), json!({})));
    serve_npm_versions(&project, real::GOOSE, "1.52.0", &versions);
    project.hatpin("add goose --source npm").ok();
    project.hatpin("install").ok();
    assert!(project.version_of("goose").ends_with("1.50.0"));
    let before = project.manifest();

    project.hatpin("outdated").fails(1, "goose  1.50.0  1.52.0");
    project.hatpin("update").verbose().ok().says("probing `goose acp --help`").says("matches npm-integrity");
    let after = project.manifest();
    let changed = before.lines().zip(after.lines()).filter(|(old, new)| old != new);
    let keys = Vec::from_iter(changed.filter_map(|(_, new)| new.split(' ').next()));
    assert_eq!(keys, ["version", "sha256", "size", "tree"]);
    project.hatpin("install --offline").ok();
    assert!(project.version_of("goose").ends_with("1.52.0"));
    project.hatpin("outdated").ok();
}
