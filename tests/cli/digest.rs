//! `digest` prints the variables that an override needs.

use crate::support::*;

#[test]
fn digest_prints_what_an_override_needs_and_names_what_it_missed() {
    let (project, _, new) = project_with_two_versions();
    let more =
        artifact("demo", "any", "demo@{version}", b"", "") + &artifact("demo", "any", "absent@{version}", b"", "");
    project.write_manifest(project.manifest() + &more);
    project.server.put_package("demo", "2.0.0", "packaged");

    let run = project.hatpin("digest demo@v2.0.0").ok().says("no digest for npm:absent@2.0.0");
    assert_eq!(run.stdout, format!("HR_DEMO_VERSION=2.0.0\nHR_DEMO_SHA256={new},{}\n", sha256("packaged")));
    with_override(&project, "install --offline", "2.0.0", &new).ok();
    assert_eq!(project.hatpin("digest demo@3.0.0").run().exits(5).stdout, "");
}

#[test]
fn digest_vouches_neither_for_a_web_page_nor_for_changed_bytes() {
    let (project, old, _) = project_with_two_versions();
    project.server.put("/demo-2.0.0", "<!DOCTYPE html><title>Sign in</title>");
    project.hatpin("digest demo@2.0.0").fails(5, "got an HTML page");
    project.server.put("/demo-1.0.0", "replaced");
    project.hatpin("digest demo@1.0.0").fails(4, &old).says(&sha256("replaced"));
}
