//! Scores the matcher on the asset names of real releases. `docs/reference/pinning.md` reports the result.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::choose;
use crate::{
    maintain::upstream::Pattern,
    model::{Platform, Target},
};

#[derive(Deserialize)]
struct Corpus {
    release: Vec<Sample>,
}

#[derive(Deserialize)]
struct Sample {
    repo: String,
    tag: String,
    assets: Vec<String>,
    /// The acceptable files for each machine.
    expect: BTreeMap<Platform, Vec<String>>,
}

/// A release is right only if each machine gets an acceptable file, or none where there is none.
#[derive(Debug, Default, PartialEq)]
struct Score {
    right: usize,
    declined: Vec<String>,
    wrong: Vec<String>,
}

fn score(file: &str) -> Score {
    let text = std::fs::read_to_string(format!("{}/tests/data/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut score = Score::default();
    for Sample { repo, tag, assets, expect } in toml::from_str::<Corpus>(&text).unwrap().release {
        let version = Pattern::guess(&tag).and_then(|pattern| pattern.version_in(&tag)).or(tag.parse().ok()).unwrap();
        let files: Vec<_> = assets.iter().map(String::as_str).collect();
        let Ok(picks) = choose(&files, repo.rsplit('/').next().unwrap(), &version) else {
            score.declined.push(repo);
            continue;
        };
        let mistake = |(&machine, acceptable): (&Platform, &Vec<String>)| {
            // A build that the machine could emulate is no choice of the matcher's.
            let native = picks.iter().filter(|pick| pick.platform.arch == machine.arch);
            let ranked = native.filter_map(|pick| Some((Target::Only(pick.platform).rank(machine)?, pick.file)));
            let picked = ranked.min().map(|(_, file)| file);
            let is_right = picked.map_or(acceptable.is_empty(), |file| acceptable.iter().any(|right| right == file));
            if is_right { None } else { Some(format!("{machine} gets {}", picked.unwrap_or("nothing"))) }
        };
        match &expect.iter().filter_map(mistake).collect::<Vec<_>>()[..] {
            [] => score.right += 1,
            mistakes => score.wrong.push(format!("{repo}: {}", mistakes.join(", "))),
        }
    }
    score
}

#[test]
fn releases_that_it_was_written_for() {
    assert_eq!(score("assets-tuning.toml"), Score { right: 20, ..Score::default() });
}

#[test]
fn releases_that_were_held_out() {
    // The first has a build for each of five macOS versions, and the second names no system.
    let declined = ["universal-ctags/ctags-nightly-build", "NilsIrl/dockerc"].map(str::to_owned).to_vec();
    assert_eq!(score("assets-held-out.toml"), Score { right: 18, declined, wrong: Vec::new() });
}
