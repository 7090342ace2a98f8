//! The `deny` key.

use std::fs;

use crate::support::*;

/// Pins `demo` at this version, and includes a policy file that denies 2.
fn pin_under_policy(project: &Project, version: &str) {
    project.write("policy.toml", "format = 2\ndeny = ['demo@2']");
    project.pin_release(version);
    set_format_2(project, "include = ['../policy.toml']");
}

#[test]
fn a_denied_pin_is_refused_by_every_command_even_if_it_is_already_there() {
    let project = project_after_installing(&["2"]);
    project.hatpin("fetch --unpack").ok();
    project.hatpin("trust").ok();
    pin_under_policy(&project, "2");
    for line in ["install", "run demo", "run sh -c true", "env", "which demo", "fetch", "verify", "verify --cached"] {
        project.hatpin(line).fails(3, "demo 2 is denied").says("policy.toml:2");
    }
    if cfg!(target_os = "linux") {
        project.hatpin("image --to ../image").fails(3, "demo 2 is denied");
    }
    shell(&project, r#""$(hatpin shims)/demo""#).fails(3, "demo 2 is denied");
    assert_eq!(list_entry(&project, "demo")["denied"], true);

    project.hatpin("cache prune --unused").ok().says("kept 0 B");
}

#[test]
fn no_override_and_no_personal_file_lifts_it() {
    let project = Project::new();
    let denied = project.publish("demo", "2", &release("demo", "2"), "", "");
    pin_under_policy(&project, "1");
    for line in ["install", "run demo", "fetch"] {
        with_override(&project, line, "v2", &sha256(release("demo", "2"))).fails(3, "unset HR_DEMO_VERSION");
    }
    project.hatpin("run demo@2").env("HR_DEMO_SHA256", sha256(release("demo", "2"))).fails(3, "is denied");

    project.write("work/pins.local.toml", format!("format = 2\ndeny = []\n{denied}"));
    for line in ["run demo", "install --local", "run --manifest pins.local.toml demo"] {
        project.hatpin(line).fails(3, "demo 2 is denied");
    }
    assert!(project.server.paths().is_empty());
}

#[test]
fn a_denied_previous_version_is_reported_refused_and_removed() {
    let project = project_after_installing(&["2", "1"]);
    pin_under_policy(&project, "1");
    project.hatpin("verify").fails(1, "the previous version, 2, is denied");
    project.hatpin("rollback demo").fails(3, "demo 2 is denied");
    project.hatpin("install --dry-run").ok().says("would remove the previous version");
    project.hatpin("install").ok().says("removed the previous version, 2, which is denied");
    assert_eq!(installed_versions(&project, "demo"), ["1"]);
    project.hatpin("verify").ok();
}

#[test]
fn moving_the_pin_back_leaves_nothing_of_the_denied_version() {
    let project = project_after_installing(&["1", "2"]);
    pin_under_policy(&project, "1");
    project.hatpin("verify").fails(1, "the installed version, 2, is denied");
    project.hatpin("install").ok();
    assert_eq!(installed_versions(&project, "demo"), ["1"]);
}

#[test]
fn a_denied_tool_that_the_manifest_no_longer_has_is_still_reported() {
    let project = project_after_installing(&["2"]);
    project.write_manifest("format = 2\ndeny = ['demo@2']");
    project.hatpin("verify").fails(1, "hatpin uninstall demo");
}

#[test]
fn a_denied_runtime_is_not_installed_inside_a_tool() {
    let project = project_with_node_tool();
    let node = project.publish("node", "22.0.0", &script("node", "22.0.0"), "optional = true", "");
    project.write_manifest(project.manifest() + &node);
    set_format_2(&project, "runtime = 'pinned'\ndeny = ['node@22.0.0']");
    project.hatpin("install").fails(3, "node 22.0.0 is denied");
}

#[test]
fn a_malformed_entry_is_refused_and_a_broken_manifest_does_not_stop_a_rollback() {
    let project = project_after_installing(&["1", "2"]);
    for entry in ["demo", "demo@^1", "@1", "Demo@1"] {
        fs::write(project.path("work/pins.toml"), format!("format = 2\ndeny = ['{entry}']")).unwrap();
        project.hatpin("install").fails(2, "pins.toml:2");
    }
    project.hatpin("rollback demo").ok().says("`deny` is not checked");
}

#[test]
fn an_installed_copy_does_not_run_once_its_pin_is_removed() {
    let project = project_after_installing(&["2"]);
    project.hatpin("trust").ok();
    project.hatpin("shims").ok();
    project.write_manifest("format = 2\ndeny = ['demo@2']\n");

    let advice = "`hatpin uninstall demo` removes it";
    project.hatpin("install").ok().says("the installed version, 2, is denied").says(advice);
    project.hatpin("run demo").fails(3, advice);
    shell(&project, r#"PATH="$(hatpin shims):$PATH"; demo"#).fails(3, advice);

    project.write_manifest("format = 2\ndeny = ['demo@1']\n");
    assert_eq!(project.hatpin("run demo").ok().stdout, "demo 2\n");
}

#[test]
fn an_entry_that_is_misplaced_or_misspelled_is_noticed() {
    let project = Project::with_demo();
    set_format_2(&project, "deny = ['dmeo@2', 'unrelated@2']");
    project.hatpin("check").ok().says("dmeo@2").says("did you mean `demo`?").never_says("unrelated");

    project.write_manifest(project.manifest() + "deny = ['demo@2']\n");
    project.hatpin("check").fails(2, "move it above the first table");
}
