//! Checks the links between the pages of the manual.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::support::*;

#[test]
fn every_link_leads_to_a_file_and_a_heading_that_exist() {
    let mut broken = Vec::new();
    for page in [pages_in("."), pages_of_the_manual()].concat() {
        for link in links_in(&page) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if target.metadata().is_err() || (!anchor.is_empty() && !anchors_in(&target).contains(&anchor.to_owned())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let index = page_path("README");
    let listed: Vec<_> = links_in(&index).iter().map(|link| index.with_file_name(link)).collect();
    for page in pages_of_the_manual() {
        assert!(page == index || listed.contains(&page), "{} is not in the index", page.display());
    }
}

fn pages_of_the_manual() -> Vec<PathBuf> {
    ["docs", "docs/guides", "docs/reference", "docs/background"].into_iter().flat_map(pages_in).collect()
}

fn pages_in(dir: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(repository_path(dir)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// A page's text without its fenced blocks.
fn prose_of(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The targets of a page's relative links.
fn links_in(page: &Path) -> Vec<String> {
    let prose = prose_of(page);
    let targets = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    targets.filter(|target| !target.contains("://")).map(str::to_owned).collect()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors_in(page: &Path) -> Vec<String> {
    let mut anchors = Vec::new();
    for heading in prose_of(page).lines().filter(|line| line.starts_with('#')) {
        let mut anchor = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        anchor.retain(|character| character.is_alphanumeric() || "-_".contains(character));
        anchors.push(anchor);
    }
    anchors
}
