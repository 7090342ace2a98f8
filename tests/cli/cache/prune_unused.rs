//! `cache prune --unused`, and what pruning does with things that are broken.

use std::fs;

use crate::support::*;

/// The projects `one` and `two` have run demo 1 and demo 2.
fn two_projects() -> Project {
    let project = Project::new();
    for (dir, version) in [("one", "1"), ("two", "2")] {
        pin_and_run(&project, dir, version);
    }
    project
}

fn pin_and_run(project: &Project, dir: &str, version: &str) -> Run {
    project.write(&format!("{dir}/pins.toml"), project.publish("demo", version, &release("demo", version), "", ""));
    project.hatpin("run demo").in_dir(project.path(dir)).ok()
}

/// The versions that have an entry, and the number of downloads.
fn cached(project: &Project) -> (String, usize) {
    let entries = project.cache_entries("demo");
    let versions = entries.iter().map(|entry| &entry.file_name().unwrap().to_str().unwrap()[..1]).collect();
    (versions, project.names_in("cache/sha256").len())
}

#[test]
fn it_keeps_what_any_known_project_pins_and_forgets_a_project_that_is_gone() {
    let project = two_projects();
    pin_and_run(&project, "two", "3");
    project.hatpin("cache prune --unused").ok();
    assert_eq!(cached(&project), ("13".to_owned(), 2));

    fs::remove_dir_all(project.path("one")).unwrap();
    project.hatpin("cache prune --unused").ok();
    assert_eq!(cached(&project), ("3".to_owned(), 1));
    assert_eq!(project.names_in("cache/projects").len(), 1);
}

#[test]
fn a_project_in_the_middle_of_a_merge_keeps_its_tools() {
    let project = two_projects();
    pin_and_run(&project, "two", "77");
    pin_and_run(&project, "two", "2");
    let manifest = fs::read_to_string(project.path("one/pins.toml")).unwrap();
    project.write("one/pins.toml", format!("<<<<<<< ours\n{manifest}"));
    project.hatpin("cache prune --unused").ok().says("cannot be read");
    assert_eq!(cached(&project), ("12".to_owned(), 2));
}

#[test]
fn a_download_mentions_it_once_a_gigabyte_is_unused() {
    let project = two_projects();
    pin_and_run(&project, "two", "3").never_says("--unused");

    let sparse = fs::File::create(project.path("cache/sha256").join(sha256("old"))).unwrap();
    sparse.set_len(1_100_000_000).unwrap();
    pin_and_run(&project, "two", "3").never_says("--unused");
    pin_and_run(&project, "two", "4").says("no known project pins 1.1 GB").says("`hatpin cache prune --unused`");
}

#[test]
fn an_entry_without_its_receipt_is_removed() {
    let project = two_projects();
    fs::remove_file(project.cache_entries("demo")[0].join("receipt.json")).unwrap();
    project.write(&format!("cache/trees/demo-{}-{}/demo", "0".repeat(16), "0".repeat(8)), "");
    project.hatpin("cache prune --unused").ok();
    assert_eq!(cached(&project), ("2".to_owned(), 2));
    assert!(project.names_in("cache/trees").is_empty());
}

#[test]
fn a_pinned_runtime_that_some_target_lacks_does_not_stop_it() {
    let project = Project::new();
    project.write_manifest("format = 2\nruntime = 'pinned'\n");
    project.hatpin("add node").ok();
    project.hatpin("add gemini").ok();
    project.hatpin("cache prune --unpinned --unused").ok();
}
