//! The commands that keep the manifest, and how they show an edit.

pub mod add;
pub mod check;
pub mod digest;
pub mod import;
pub mod init;
pub mod outdated;
pub mod remove;
pub mod schema;
mod summary;
pub mod update;

use std::path::PathBuf;

use crate::{
    cli::output::{Output, named},
    maintain::{
        EditOutcome, MaintainContext, PinDetails,
        edit::Editor,
        manifest_to_edit, new_manifest,
        signer_check::{SignerReport, SignerStatus},
    },
    manifest::FILE_NAME,
    model::{Code, Result, Source, comma_list},
    ops::{Status, ToolReport},
    sys::confine::Confinement,
};

fn existing_manifest(context: &MaintainContext) -> Result<PathBuf> {
    manifest_to_edit(context)?.ok_or_else(|| {
        Code::Usage
            .because(format!("no {FILE_NAME} in this directory or above it"))
            .hint("start one with `hatpin add TOOL`, or pass --manifest FILE")
    })
}

fn existing_or_new_manifest(context: &MaintainContext) -> Result<PathBuf> {
    let found = if context.manifest.is_some() { None } else { manifest_to_edit(context)? };
    Ok(found.unwrap_or_else(|| new_manifest(context)))
}

/// Has `work` edit the manifest at `path`. Shows what happened to each tool, and after a dry run the diff.
fn edit(
    context: &MaintainContext,
    output: &mut Output,
    path: PathBuf,
    dry_run: bool,
    work: impl FnOnce(Editor) -> Result<EditOutcome>,
) -> Result<()> {
    context.reporter.step(format!("using {}", path.display()));
    (output.report.manifest, output.report.dry_run) = (Some(path.display().to_string()), dry_run);
    let edited = work(Editor::open(&path, dry_run, context.reporter)?)?;
    output.fields(&edited);
    output.each_done(&edited.reports, |tool| {
        let verb = match (tool.status, dry_run) {
            (Status::Added, false) => "added",
            (Status::Added, true) => "would add",
            (Status::Updated, false) => "updated",
            (Status::Updated, true) => "would update",
            (Status::Removed, false) => "removed",
            (Status::Removed, true) => "would remove",
            _ => "current",
        };
        (verb, named(tool) + &tool.detail.as_ref().map(|pinned| describe(tool, pinned)).unwrap_or_default())
    });
    edited.diff.lines().filter(|_| dry_run).for_each(|line| output.line(line));
    Ok(())
}

fn describe(tool: &ToolReport<PinDetails>, pinned: &PinDetails) -> String {
    let mut lines = String::new();
    if let Some(previous) = pinned.previous_version.as_ref().filter(|it| tool.version.as_ref() != Some(it)) {
        lines += &format!(" (was {previous})");
    }
    if !tool.probed {
        lines += " (not probed)";
    }
    if let Some(lock) = &pinned.lock {
        let (count, plural) = (lock.packages, if lock.packages == 1 { "" } else { "s" });
        lines += &format!("\n  locks/{}.toml: {count} package{plural} for {}", tool.name, comma_list(&lock.targets));
    }
    let checked = pinned.artifacts.iter().flatten().map(|artifact| {
        let witnesses = witnesses(&artifact.checked_against);
        let source = artifact.source.to_string();
        let file = source.rsplit('/').next().filter(|_| matches!(artifact.source, Source::Url(_))).unwrap_or(&source);
        (artifact.target.to_string(), format!("{:.12}  {file}: {witnesses}", artifact.sha256.to_string()))
    });
    let dropped =
        pinned.dropped.iter().flatten().map(|it| (it.target.to_string(), format!("{:12}  {}", "dropped", it.source)));
    let artifacts: Vec<_> = checked.chain(dropped).collect();
    let width = artifacts.iter().map(|(target, _)| target.len()).max().unwrap_or(0);
    let artifacts = artifacts.iter().map(|(target, text)| format!("{target:width$}  {text}"));
    let signers = pinned.signers.iter().map(|vouched| signed(vouched, str::to_owned));
    let rest = artifacts.chain(signers).chain(pinned.confined.map(|confined| probed(confined).to_owned()));
    rest.fold(lines, |lines, line| format!("{lines}\n  {line}"))
}

fn witnesses(checked_against: &[&str]) -> String {
    match checked_against {
        [] => "no published digest to compare with".to_owned(),
        witnesses => format!("matches {}", comma_list(witnesses)),
    }
}

/// A signer chooses its own names, which `quote` makes safe.
fn signed(SignerReport { publisher, status, signer, previous }: &SignerReport, quote: fn(&str) -> String) -> String {
    let [signer, previous] =
        [signer, previous].map(|it| it.as_ref().map_or("nobody".to_owned(), |it| quote(&it.to_string())));
    match status {
        SignerStatus::Same if signer == previous => format!("{publisher}: signed by {signer}, as before"),
        SignerStatus::Same => format!("{publisher}: signed by {signer}, which was {previous}"),
        SignerStatus::New => format!("{publisher}: signed by {signer}, for the first time"),
        SignerStatus::Accepted => format!("{publisher}: ACCEPTED as signed by {signer}, in place of {previous}"),
        SignerStatus::Unsigned => {
            format!("{publisher}: no signer; it has no attestation that counts, or a mirror stripped it")
        }
        SignerStatus::Unknown => format!("{publisher}: could not ask for a signer"),
    }
}

fn probed(confined: Confinement) -> &'static str {
    match confined {
        Confinement::Full => "the probes ran confined",
        Confinement::Files => "the probes ran confined to their files, but this kernel cannot close the network",
        Confinement::None => "the probes ran unconfined",
    }
}
