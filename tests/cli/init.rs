//! `init` starts a manifest.

use crate::support::*;

#[test]
fn init_starts_a_manifest_and_never_replaces_one() {
    let project = Project::new();
    project.hatpin("update goose").fails(2, "no pins.toml");
    project.hatpin("add goose --manifest .").fails(2, "not a regular file");
    project.hatpin("add nonesuch").fails(2, "hatpin add pypi:nonesuch");
    assert!(project.names_in("work").is_empty());

    project.hatpin("init").ok().says("created");
    assert_eq!(manifest_json(&project)["format"], 2);
    project.hatpin("add goose").ok();
    assert_refused(&project, project.hatpin("init"), 2, "is already there");
}
