//! Makes the lock of a Python or Node tool, with uv or npm.

mod npm;
mod uv;
mod wheels;

use std::{path::Path, time::SystemTime};

use crate::{
    acquire::Acquirer,
    lock::{Ecosystem, Lock, LockInputs},
    model::{Code, Digest, Download, Platform, Reporter, Result, Source},
};

/// `served` are the machines that the whole project serves. Only packages from `before` are taken.
pub fn resolve(
    inputs: &LockInputs,
    served: &[Platform],
    before: Option<SystemTime>,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<Lock> {
    if acquirer.http.offline {
        return Err(Code::NotCached
            .because("making a lock needs the registry, but --offline is set")
            .hint("run it again without --offline"));
    }
    let targets = inputs.candidates(served);
    let before = before.map(|time| humantime::format_rfc3339_seconds(time).to_string());
    match &inputs.ecosystem {
        Ecosystem::Python { python, requirements } => {
            wheels::resolve(inputs, (python, requirements), &targets, before.as_deref(), acquirer, reporter)
        }
        Ecosystem::Node { package, .. } => npm::resolve(inputs, package, &targets, before, acquirer, reporter),
    }
}

/// Downloads the tool's own package to `file`, if it is at a URL. Package managers then need no way there.
fn save_own(
    inputs: &LockInputs,
    file: &Path,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<Option<(Source, Digest)>> {
    let Some(url) = inputs.own_url(&inputs.version).map_err(|why| Code::BadManifest.because(why))? else {
        return Ok(None);
    };
    let download = Download::first_use(Source::Url(url), []);
    let sha256 = acquirer.acquire(&[&download], reporter, &mut |_, bytes| Ok(bytes.save_as(file)?))?.sha256;
    Ok(Some((download.source, sha256)))
}
