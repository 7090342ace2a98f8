//! Trees under running tools, crowds, other users, failing disks and tight limits.

mod edits;
mod failures;
mod formats;
mod in_use;
mod limits;
mod sharing;

use std::fs;

use crate::support::*;

/// A Python that only says which it is, for tests that run no Python tool.
fn stand_in_python(project: &Project) -> String {
    format!("{}:/usr/bin:/bin", project.program("python/python3", "echo 3.12.0 $0").display())
}

fn versions_of(project: &Project, tool: &str) -> Vec<String> {
    let names = project.names_in(&format!("bin/.hatpin/{tool}"));
    names.iter().filter_map(|name| Some(name.split_once('-')?.0.to_owned())).collect()
}
