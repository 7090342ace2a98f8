//! `remove` takes a tool out of the manifest. `manifest::edits` checks that it changes no other byte.

use crate::support::*;

#[test]
fn a_lock_that_the_manifest_next_door_needs_stays() {
    let project = project_with_node_tool();
    project.write("work/other.toml", project.manifest());
    project.write("work/Cargo.toml", "[package]");
    project.hatpin("remove demo").ok();
    project.hatpin("check --manifest other.toml").ok().says("checked demo");
    project.hatpin("remove demo --manifest other.toml").ok();
    assert_eq!(project.names_in("work"), ["Cargo.toml", "other.toml", "pins.toml"]);
}
