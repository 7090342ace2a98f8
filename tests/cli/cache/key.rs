//! `cache key` changes exactly when the chosen downloads do.

use std::collections::BTreeSet;

use crate::support::*;

fn key(project: &Project, arguments: &str) -> String {
    project.hatpin(&format!("cache key {arguments}")).ok().stdout
}

#[test]
fn the_key_is_one_short_word_and_costs_no_request_or_file() {
    let project = project_with_two_tools();
    let key = key(&project, "");
    let word = key.strip_suffix('\n').unwrap();
    assert!(word.len() <= 48 && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'), "{key}");
    assert_eq!(project.hatpin("cache key --json").ok().json()["key"], word);
    assert_eq!(project.hatpin("cache key --quiet").ok().stdout, key);
    assert!(project.server.paths().is_empty() && !project.path("cache").exists());
}

#[test]
fn the_key_ignores_all_but_the_digests_chosen() {
    let project = project_with_two_tools();
    let (manifest, before) = (project.manifest(), key(&project, "--target linux/amd64"));
    let digest = sha256(build_for("alpha", "linux-x86_64"));
    let edits = [
        format!("# A comment\n\n{manifest}"),
        format!("\u{feff}{}", manifest.replace('\n', "\r\n")),
        publish_builds(&project, "beta", "") + &publish_builds(&project, "alpha", "description = \"First\""),
        manifest.replace(&digest, &format!("sha256:{}", digest.to_uppercase())),
        manifest.replace(&sha256(build_for("alpha", "macos-aarch64")), &sha256("another build")),
        manifest.clone() + &publish_builds(&project, "gamma", "optional = true"),
    ];
    for edited in edits {
        project.write_manifest(&edited);
        assert_eq!(key(&project, "--target linux/amd64"), before, "{edited}");
    }
    assert_eq!(key(&project, "beta,alpha,beta --target x86_64-unknown-linux-gnu"), before);
}

#[test]
fn the_key_changes_with_the_tools_the_target_a_pin_and_an_override() {
    let project = project_with_two_tools();
    let choices = ["--target linux/amd64", "--target linux/arm64", "--target all", "alpha --target linux/amd64"];
    let mut keys = BTreeSet::from(choices.map(|choice| key(&project, choice)));
    for digest in [sha256("one"), sha256("other")] {
        let call = project.hatpin("cache key --target linux/amd64");
        keys.insert(call.env("HR_BETA_VERSION", "2.0.0").env("HR_BETA_SHA256", digest).ok().stdout);
    }
    project.write_manifest(project.manifest().replace(&sha256(build_for("beta", "linux-x86_64")), &sha256("new")));
    keys.insert(key(&project, "--target linux/amd64"));
    assert_eq!(keys.len(), 7);
}

#[test]
fn no_key_is_printed_for_what_cannot_be_installed() {
    let project = project_with_two_tools();
    assert_eq!(project.hatpin("cache key").env("HR_BETA_VERSION", "2.0.0").fails(3, "HR_BETA_SHA256").stdout, "");
    assert_eq!(project.hatpin("cache key --target windows/amd64").fails(2, "windows").stdout, "");
    assert_eq!(project.hatpin("cache key gamma").fails(2, "gamma").stdout, "");
}
