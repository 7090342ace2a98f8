//! npm's and uv's own limits on the age of a release apply to the versions that hatpin chooses.

use serde_json::json;

use crate::support::*;

/// `demo` 1.0.0 is a month old, and 2.0.0 a day.
fn project_with_native_packages() -> Project {
    let project = Project::new();
    let tarball = |version| Tarball {
        description: json!({ "name": "demo", "version": version, "os": [std::env::consts::OS.replace("macos", "darwin")] }),
        bytes: npm_tarball(version),
    };
    serve_dated_tarballs(&project, vec![(tarball("1.0.0"), 30), (tarball("2.0.0"), 1)]);
    project.write_manifest(tool("demo", "0.1.0", "") + &artifact("demo", "any", "demo@{version}", b"", ""));
    project
}

#[test]
fn npms_min_release_age_holds_back_a_native_tool() {
    let project = project_with_native_packages();
    project.write("work/.npmrc", "min-release-age=7\n");
    project.hatpin("update").ok().says("min-release-age");
    assert_eq!(pinned_version(&project), "1.0.0");

    project.hatpin("update").env("npm_config_min_release_age", "0").ok();
    assert_eq!(pinned_version(&project), "2.0.0");
}

#[test]
fn a_setting_of_npms_that_is_not_obeyed_gets_a_warning() {
    let project = project_with_native_packages();
    project.write("work/.npmrc", "tag=next\nbefore=soon\n");
    project.hatpin("outdated").fails(1, "`tag` is not obeyed").says("`before` is not obeyed");
}

#[test]
#[ignore = "needs Node and npm"]
fn npms_min_release_age_holds_back_a_node_tool() {
    let project = Project::new();
    serve_dated_tarballs(
        &project,
        vec![(Tarball::demo("1.0.0", json!({})), 30), (Tarball::demo("2.0.0", json!({})), 1)],
    );
    project.write("work/.npmrc", "min-release-age=7\n");
    project.hatpin("add npm:demo").ok();
    assert_eq!(pinned_version(&project), "1.0.0");
}

#[test]
fn uvs_exclude_newer_holds_back_a_python_tool() {
    let project = Project::new();
    project.pin_wheels(">=3.9", &[Wheel::demo("1.0")]);
    serve_dated_wheels(&project, vec![(Wheel::demo("1.0"), 60), (Wheel::demo("1.1"), 30), (Wheel::demo("2.0"), 1)]);
    project.write("work/uv.toml", format!("exclude-newer = '{}'\n", days_ago(7)));
    let tool = project.with_index("outdated --json").run().exits(1).json()["tools"][0].take();
    assert_eq!([&tool["newest"], &tool["held_back"]["version"]], ["1.1", "2.0"]);
}
