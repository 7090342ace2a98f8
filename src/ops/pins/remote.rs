//! Proves that each source still serves its pinned bytes. No cache takes part.

use serde_json::{Value, json};

use crate::{
    acquire::Acquirer,
    http::Patience,
    manifest::{Artifact, Pin},
    model::{Code, Error, Result},
    ops::Context,
};

/// Returns a row for each artifact, and one error that names all that failed.
pub fn compare(context: &Context, pin: Pin) -> Result<(Vec<Value>, Option<Error>)> {
    let chosen: Vec<_> = context.targets_of(pin).into_iter().flatten().collect();
    let mut wanted = Vec::new();
    for artifact in pin.tool.artifacts.iter().map(|artifact| artifact.get_ref()) {
        let has_target = context.settings.targets.is_empty() || chosen.contains(&artifact.target);
        if has_target && context.settings.source.is_none_or(|kind| kind == artifact.kind()) {
            wanted.push((artifact, artifact.source(&pin.tool.version)?));
        }
    }
    let acquirer = Acquirer { cache: Err("this is a check of the sources"), ..context.acquirer };
    let outcomes = context.each(
        &wanted,
        |(artifact, source)| format!("{} {} {}", pin.name, artifact.target, source.kind()),
        |(Artifact { sha256, size, .. }, source), reporter| {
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
    for ((Artifact { target, sha256, .. }, source), outcome) in wanted.iter().zip(outcomes) {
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
