//! Proves that each source still serves its pinned bytes. No cache takes part.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    acquire::Acquirer,
    http::Patience,
    manifest::{Artifact, Environment, Pin},
    model::{Code, Digest, Download, Error, Result, Source, Target},
    ops::Context,
};

struct File {
    /// For a file of a lock, the first of those that need it.
    target: Target,
    source: Source,
    sha256: Digest,
    size: Option<u64>,
}

/// Returns a row for each artifact, and one error that names all that failed.
pub fn compare(context: &Context, pin: Pin) -> Result<(Vec<Value>, Option<Error>)> {
    let chosen: Vec<_> = context.targets_of(pin).into_iter().flatten().collect();
    let mut wanted = Vec::new();
    for artifact in pin.tool.artifacts.iter().map(|artifact| artifact.get_ref()) {
        let has_target = context.settings.targets.is_empty() || chosen.contains(&artifact.target);
        if has_target && context.settings.source.is_none_or(|kind| kind == artifact.kind()) {
            let Artifact { target, sha256, size, .. } = *artifact;
            wanted.push(File { target, source: artifact.source(&pin.tool.version)?, sha256, size });
        }
    }
    let mut seen = BTreeSet::new();
    let targets = if context.settings.targets.is_empty() { Vec::from_iter(pin.targets(None)) } else { chosen };
    // A bad lock is among the offline findings.
    for plan in targets.into_iter().filter_map(|target| pin.plan(target, None, None).ok()) {
        for Download { source, expected } in
            plan.environment.iter().flat_map(Environment::packages).map(|it| &it.download)
        {
            let file = |&sha256| File { target: plan.target, source: source.clone(), sha256, size: None };
            wanted.extend(expected.digests().iter().map(file).filter(|file| seen.insert(file.source.clone())));
        }
    }
    let acquirer = Acquirer { cache: Err("this is a check of the sources"), ..context.acquirer };
    let outcomes = context.each(
        &wanted,
        |file| format!("{} {} {}", pin.name, file.target, file.source.kind()),
        |File { source, sha256, size, .. }, reporter| {
            let got = acquirer.measure(source, Patience::Full, reporter, &mut |_, _| Ok(()))?;
            let problem = match size {
                _ if got.sha256 != *sha256 => format!("is pinned as {sha256}, but now has {}", got.sha256),
                Some(size) if got.size != *size => format!("has {} bytes, but its `size` is {size}", got.size),
                _ => return Ok(()),
            };
            Err(Code::DigestMismatch.because(format!("{source} {problem}")).hint(format!(
                "if the manifest was edited, run `hatpin update --refresh {}`; if not, do not trust the file",
                pin.name
            )))
        },
    );

    let (mut rows, mut errors, mut lines) = (Vec::new(), Vec::new(), String::new());
    for (File { target, source, sha256, .. }, outcome) in wanted.iter().zip(outcomes) {
        let mut row = json!({ "target": target, "source": source.to_string(), "sha256": sha256 });
        match outcome {
            Ok(()) => {}
            Err(error) if error.code == Code::Interrupted => return Err(error),
            Err(error) => {
                row["error"] = json!(error);
                lines += &format!("\n  {target}: {error}");
                errors.push(error);
            }
        }
        rows.push(row);
    }
    // Wrong bytes matter more than an outage.
    let message = format!("{} of {} sources do not serve the pinned bytes{lines}", errors.len(), rows.len());
    let worst = errors.into_iter().min_by_key(|error| error.code != Code::DigestMismatch);
    Ok((rows, worst.map(|error| Error { message, ..error })))
}
