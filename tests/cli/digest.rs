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

#[test]
fn digest_retries_each_source_as_install_does() {
    let project = project_with_two_sources(None);
    project.server.put("/demo-2.0.0", release("demo", "2.0.0"));
    project.server.script("/demo-2.0.0", [Reply::status(503), Reply::Honest]);
    project.hatpin("digest demo@2.0.0").ok().says(&sha256(release("demo", "2.0.0"))).never_says("no digest");
}

#[test]
fn digest_finds_a_wheel_whose_tags_are_in_another_order() {
    let project = Project::new();
    let bytes = zip(&[("demo", 0o755, &script("demo", "2.0"))]);
    let file = "demo-2.0-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl".to_owned();
    serve_wheels(&project.server, &[Wheel { file, bytes: bytes.clone() }]);
    let pinned = "demo-{version}-py3-none-manylinux_2_17_x86_64.manylinux2014_x86_64.whl";
    let artifact = format!("[[tools.demo.artifacts]]\ntarget = 'any'\npypi = '{pinned}'\nsha256 = '{}'\n", sha256(""));
    project.write_manifest(tool("demo", "1.0", "") + &artifact);
    set_format_2(&project, "");

    project.with_index("digest demo@2.0").ok().says(&sha256(&bytes));
    with_override(&project, "install", "2.0", &sha256(bytes)).env("PIP_INDEX_URL", project.server.url("/simple")).ok();
}
