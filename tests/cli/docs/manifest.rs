//! Runs the recipe for `tree` in `docs/reference/manifest.md`.

use crate::support::*;

#[test]
#[ignore = "needs b3sum"]
fn the_manuals_recipe_gives_the_tree_that_add_writes() {
    let project = Project::new();
    let link = raw_header(tar::EntryType::Symlink, "a b", "a/é", 0);
    project.server.put("/demo-1.0.0", demo_after(&[link, raw_member(tar::EntryType::Regular, "a/é", b"text")]));
    project.hatpin(&format!("add demo@1.0.0 --url any={}", project.server.url("/demo-{version}"))).ok();
    project.hatpin("install").ok();

    let recipe = snippet("reference/manifest", "tree-digest");
    let path = format!("{}:/usr/bin:/bin", real::packages_dir().join("b3sum/usr/bin").display());
    let mut call = project.call("bash").args(["-c", &recipe]).env("PATH", path);
    call.0.current_dir(project.installed("demo", ""));
    assert_eq!(artifact_values(&project, "demo", "tree"), [format!("blake3:{}", call.ok().stdout.trim())]);
}
