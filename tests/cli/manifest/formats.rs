//! A format 1 manifest stays format 1, and hatpin says which keys need format 2.

use std::fs;

use crate::support::*;

#[test]
fn a_new_key_in_a_format_1_manifest_names_the_way_to_turn_it_on() {
    let project = Project::new();
    for (top, keys, key) in [
        ("", "env = { A = '1' }", "env"),
        ("format = 1\ntargets = []\n", "", "targets"),
        ("runtime = 'pinned'\n", "", "runtime"),
    ] {
        let tables = project.publish("demo", "1.0.0", &script("demo", "1.0.0"), keys, "");
        project.write_manifest(format!("{top}{tables}"));
        project.hatpin("install").fails(2, &format!("`{key}` is a key of format 2")).says("`format = 2`");
        project.write_manifest(format!("format = 2\n{}{tables}", top.replace("format = 1", "")));
        project.hatpin("install").ok();
    }
}

#[test]
fn an_edit_of_format_1_leaves_new_keys_out_and_says_so_once() {
    let project = Project::new();
    project.write_manifest("format = 1\n");
    let run = project.hatpin("add claude hermes").ok().says("`env`");
    assert_eq!(run.stderr.matches("`format = 2` turns it on").count(), 1, "{}", run.stderr);
    assert!(project.manifest().starts_with("format = 1\n") && !project.manifest().contains("DISABLE_AUTOUPDATER"));
    assert!(fs::read_to_string(project.path("work/locks/hermes.toml")).unwrap().contains("\nformat = 1\n"));

    fs::remove_file(project.path("work/pins.toml")).unwrap();
    project.hatpin("add claude").ok().never_says("left out");
    assert!(project.manifest().contains("\nformat = 2\n") && project.manifest().contains("DISABLE_AUTOUPDATER"));
}

#[test]
fn acp_needs_format_2_and_one_command_to_be_for() {
    let project = Project::new();
    project.pin("1.0.0", &release("demo", "1.0.0"), "acp = []\nbin = { a = 'demo', b = 'demo' }");
    project.hatpin("list").fails(2, "`acp` is a key of format 2");
    project.write_manifest(format!("format = 2\n{}", project.manifest()));
    project.hatpin("list").fails(2, "does not tell which command");
}
