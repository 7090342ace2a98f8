//! Installing another version than the pinned one, by environment variables.

use crate::support::*;

#[test]
fn restating_the_pin_is_no_override() {
    let (project, old, _) = project_with_two_versions();
    for (version, digests) in
        [("", ""), ("1.0.0", ""), ("v1.0.0", &old), ("", &format!("SHA256:{}", old.to_uppercase()))]
    {
        let tool = &with_override(&project, "install --json", version, digests).ok().json()["tools"][0];
        assert_eq!((tool["version"].as_str(), tool["override"].as_bool()), (Some("1.0.0"), Some(false)));
    }
}

#[test]
fn refusals_come_before_any_request_or_change() {
    let (project, old, new) = project_with_two_versions();
    project.write_manifest(project.publish("other", "1", &script("other", "1"), "", "") + &project.manifest());
    let both = format!("{old},{new}");
    for (version, digests, cause) in [
        ("", new.as_str(), "contradicts the pin"),
        ("1.0.0", &both, "contradicts the pin"),
        ("", "junk", "contradicts the pin"),
        ("2.0.0", "", "HR_DEMO_SHA256 is not set"),
        ("2.0.0", &new[1..], "HR_DEMO_SHA256 is malformed"),
        ("../2.0.0", &new, "not an exact version"),
        ("2.0.0?x", &new, "not an exact version"),
        ("2..0", &new, "not an exact version"),
    ] {
        for line in ["install", "install --force", "fetch", "verify", "sbom", "cache key"] {
            with_override(&project, line, version, digests).fails(3, cause);
        }
    }
    with_override(&project, "install", "2.0.0", "")
        .fails(3, "HR_DEMO_VERSION=2.0.0")
        .says("`hatpin digest demo@2.0.0`");
    assert!(project.server.paths().is_empty() && project.names_in("bin").is_empty());
    // It concerns only the tools that are selected.
    with_override(&project, "install other", "2.0.0", "").ok();
    with_override(&project, "list", "2.0.0", "").ok().says("would refuse");
}

#[test]
fn an_override_with_its_digest_is_installed_and_marked() {
    let (project, _, new) = project_with_two_versions();
    let digests = format!("{}, {new}", sha256("another architecture"));
    with_override(&project, "install", "v2.0.0", &digests).ok().says("demo 2.0.0 (override)");
    assert_eq!(project.version_of("demo"), "demo 2.0.0");
    with_override(&project, "verify", "2.0.0", &new).ok().says("(override)");

    project.hatpin("list").ok().says("other version, override");
    project.hatpin("verify").fails(1, "2.0.0 is installed, not 1.0.0");
}

#[test]
fn cached_old_bytes_do_not_pass_as_a_new_version() {
    let (project, old, new) = project_with_two_versions();
    project.hatpin("install").ok();
    with_override(&project, "install", "2.0.0", &old).fails(4, &new).says("hatpin digest demo@2.0.0");
    with_override(&project, "install --offline", "2.0.0", &old).run().exits(5);

    project.write_manifest(project.manifest().replace("1.0.0", "2.0.0"));
    project.hatpin("install").fails(4, "hatpin update --refresh demo");
    assert_eq!(project.version_of("demo"), "demo 1.0.0");
}

#[test]
fn a_source_that_does_not_match_an_override_gives_way() {
    let (project, _, _) = project_with_two_versions();
    let packaged = tar_gz(&[("package/demo", 0o755, &script("demo", "2.0.0"))]);
    project.write_manifest(project.manifest() + &artifact("demo", "any", "demo@{version}", b"", ""));

    with_override(&project, "install -q", "2.0.0", &sha256(&packaged)).fails(5, "expected SHA-256").says("404");
    project.server.put_package("demo", "2.0.0", packaged.clone());
    with_override(&project, "install -q", "2.0.0", &sha256("neither"))
        .fails(4, "npm:demo@2.0.0: expected")
        .says("/demo-2.0.0: expected");
    with_override(&project, "install", "2.0.0", &sha256(&packaged)).ok();
    assert_eq!(project.version_of("demo"), "demo 2.0.0");
}

#[test]
fn a_source_without_the_version_cannot_be_overridden() {
    let (project, old, _) = project_with_two_versions();
    project.write_manifest(project.manifest().replace("{version}", "1.0.0"));
    with_override(&project, "install", "2.0.0", &old).fails(3, "has `{version}` in it");
}

#[test]
fn the_prefix_and_the_name_make_the_variables() {
    let project = Project::new();
    project.write_manifest(format!(
        "env_prefix = \"PIN_\"\n{}",
        project.publish("my-tool", "1", &script("my-tool", "1"), "", "")
    ));
    project.hatpin("install").env("PIN_MY_TOOL_VERSION", "2").fails(3, "PIN_MY_TOOL_SHA256");
    let call = project.hatpin("install").env("HR_MY_TOOL_VERSION", "2").env("PIN_MYTOOL_VERSION", "2");
    call.ok().says("PIN_MYTOOL_VERSION is ignored").never_says("HR_");
}
