//! Finds a Node on PATH.

use std::{path::PathBuf, process::Command};

use nodejs_semver::Version;

use crate::{lock::NodeRange, model::Env, sys::program};

pub struct Node {
    /// The program itself, not a version manager's shim.
    pub path: PathBuf,
    pub version: Version,
}

impl Node {
    /// The first that fits, or else the versions of those that do not.
    pub fn find(wanted: &NodeRange, env: &Env) -> Result<Self, Vec<Version>> {
        let mut others = Vec::new();
        for found in program::on_path("node", env).filter_map(Self::at) {
            if wanted.range.satisfies(&found.version) {
                return Ok(found);
            }
            others.push(found.version);
        }
        others.dedup();
        Err(others)
    }

    fn at(path: PathBuf) -> Option<Self> {
        let query = ["-p", "process.version + ' ' + process.execPath"];
        let answer = program::answer(Command::new(path).args(query).env_remove("NODE_OPTIONS"))?;
        let (version, path) = answer.trim_end_matches('\n').split_once(' ')?;
        Some(Self { path: path.into(), version: version.parse().ok()? })
    }
}

/// A script that stands in for `node`, and starts the first on PATH that fits.
pub(super) fn finder(wanted: &NodeRange) -> String {
    // Written out, a range is alternatives that each have up to two plain bounds.
    let bound = |bound: &str| {
        let (relation, version) = bound.split_at(bound.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let Ok(version) = version.parse::<Version>() else {
            return "1".to_owned();
        };
        let number = version.major().saturating_mul(1_000_000) + version.minor() * 1000 + version.patch();
        format!("_number {} {number}", if relation.is_empty() { "==" } else { relation })
    };
    let plain = wanted.range.to_string();
    let alternatives =
        plain.split("||").map(|bounds| bounds.split_whitespace().map(bound).collect::<Vec<_>>().join(" && "));
    let condition = alternatives.collect::<Vec<_>>().join(" || ");
    include_str!("node.sh").replace("IN_RANGE", &condition).replace("@RANGE@", &wanted.to_string())
}
