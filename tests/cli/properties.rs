//! Seeded property tests, through the real binary.

use std::fs;

use proptest::{
    prelude::*,
    sample::{Index, select},
};
use tar::EntryType;

use crate::support::*;

fn path() -> impl Strategy<Value = String> {
    let part = select(vec!["a", "a", "a", "b", "b", "b", "c", ".", ".", "..", "", "é \\"]);
    prop::collection::vec(part, 1..4).prop_map(|parts| parts.join("/"))
}

fn member() -> impl Strategy<Value = Vec<u8>> {
    let kind =
        select(vec![EntryType::Regular, EntryType::Directory, EntryType::Symlink, EntryType::Symlink, EntryType::Link]);
    (kind, path(), path()).prop_map(|(kind, name, target)| raw_header(kind, &name, &target, 0))
}

proptest! {
    #![proptest_config(seeded_config(150))]

    #[test]
    fn members_are_refused_or_stay_inside(members in prop::collection::vec(member(), 1..4)) {
        let project = Project::new();
        project.pin("1.0.0", &demo_after(&members), "probes = []");
        let run = project.hatpin("install --no-cache").run();
        prop_assert_eq!(project.names_in(""), ["bin", "home", "work"]);
        if run.code != 0 {
            run.exits(4);
            prop_assert!(project.names_in("bin").is_empty());
            return Ok(());
        }
        prop_assert_eq!(project.names_in("bin/.hatpin/demo/current"), ["bin", "receipt.json", "tree"]);
        let tree = project.installed("demo", "").canonicalize().unwrap();
        for path in directory_state(&tree).keys() {
            prop_assert!(tree.join(path).canonicalize().map_or(true, |real| real.starts_with(&tree)), "{path:?}");
        }
        project.hatpin("verify").ok();
    }

    #[test]
    fn a_damaged_manifest_is_read_or_pointed_at(place: Index, length in 0..12_usize, insert in "[\\[\\]{}\"'=#.\\n\\r é\u{feff}0-9a-z\\\\]{0,4}") {
        let project = Project::with_demo();
        let mut text: Vec<_> = format!("# épingles\r\n{}", project.manifest()).chars().collect();
        let start = place.index(text.len());
        text.splice(start..text.len().min(start + length), insert.chars());
        project.write_manifest(String::from_iter(text));
        let run = project.hatpin("list").run();
        if run.code != 0 {
            run.exits(2).says("--> ").says("pins.toml:");
        }
    }
}

fn reply() -> impl Strategy<Value = Reply> {
    prop_oneof![
        (1..300_000_usize).prop_map(Reply::CutAfter),
        (1..300_000_usize).prop_map(Reply::ShortRange),
        Just(Reply::IgnoreRange)
    ]
}

proptest! {
    #![proptest_config(seeded_config(12))]

    #[test]
    fn a_download_survives_cuts_at_any_offsets(first in 1..600_000_usize, replies in prop::collection::vec(reply(), 0..4)) {
        let (project, data) = (Project::new(), noise(7, 600_000));
        project.pin("1.0.0", &tar_gz(&[("data", 0o644, &data), ("demo", 0o755, b"")]), "probes = []");
        project.server.script("/demo-1.0.0", [Reply::CutAfter(first)].into_iter().chain(replies));
        project.hatpin("install").ok().never_says("from zero");
        prop_assert_eq!(project.server.requests()[1].range_start(), Some(first));
        prop_assert!(fs::read(project.installed("demo", "data")).unwrap() == data);
    }
}
