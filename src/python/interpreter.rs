//! Finds a Python on PATH.

use std::{path::PathBuf, process::Command};

use pep508_rs::pep440_rs::Version;

use super::Environment;
use crate::{
    model::{Code, Env, Result, Series, listed},
    sys::program,
};

pub struct Interpreter {
    /// The program itself, not a version manager's shim.
    pub path: PathBuf,
    pub version: Version,
    pub series: Series,
}

/// Only the usual build of CPython can load the wheels that a lock holds.
const QUERY: &str = "import sys
assert sys.implementation.name == 'cpython' and 't' not in sys.abiflags
print('%d.%d.%d' % sys.version_info[:3], sys.executable)";

/// The newest series to suggest: a range with no end holds some that do not exist yet.
const COMMON: Series = Series(13);

impl Interpreter {
    /// The default Python if it fits, and else the newest that does.
    pub fn find(wanted: &Environment, env: &Env) -> Result<Self> {
        let versioned = wanted.builds.keys().rev().map(|series| format!("python{series}"));
        let mut others = Vec::new();
        for found in Self::named(["python3", "python"].map(str::to_owned).into_iter().chain(versioned), env) {
            if wanted.builds.contains_key(&found.series) && wanted.range.0.contains(&found.version) {
                return Ok(found);
            }
            others.push(found.version);
        }
        others.sort();
        others.dedup();
        let example = wanted.builds.keys().rfind(|series| **series <= COMMON).or(wanted.builds.keys().next());
        let example = example.map(Series::to_string).unwrap_or_default();
        Err(Code::NoRuntime
            .because(format!(
                "it needs Python {}, and its lock has wheels for {}; the Pythons on PATH: {}",
                wanted.range,
                wanted.pythons(),
                listed(others)
            ))
            .hint(format!(
                "install one with the system's package manager or with `uv python install {example}`, and put it on PATH"
            )))
    }

    /// One that the commands of an installed tool would find.
    pub fn of_series(series: Series, env: &Env) -> Option<Self> {
        let names = [format!("python{series}"), "python3".to_owned(), "python".to_owned()];
        Self::named(names.into_iter(), env).find(|found| found.series == series)
    }

    fn named(names: impl Iterator<Item = String>, env: &Env) -> impl Iterator<Item = Self> {
        names.flat_map(|name| program::on_path(&name, env)).filter_map(|path| {
            let answer = program::answer(Command::new(path).args(["-I", "-S", "-c", QUERY]))?;
            let (version, path) = answer.trim_end_matches('\n').split_once(' ')?;
            Some(Self {
                path: path.into(),
                version: version.parse().ok()?,
                series: version.rsplit_once('.')?.0.parse().ok()?,
            })
        })
    }
}
