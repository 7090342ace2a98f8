//! What the commands that edit the manifest share: finding it, and showing what happened to it.

use std::path::PathBuf;

use super::describe;
use crate::{
    cli::{commands::announce_manifest, output::Output},
    maintain::{MaintainContext, edit::Editor, report::EditOutcome},
    manifest::{FILE_NAME, Origin},
    model::{Code, Result},
    ops::Status,
};

pub fn existing_manifest(context: &MaintainContext) -> Result<PathBuf> {
    context.manifest_to_edit()?.ok_or_else(|| {
        Code::Usage
            .because(format!("no {FILE_NAME} in this directory or above it"))
            .hint("start one with `hatpin add TOOL`, or pass --manifest FILE")
    })
}

pub fn existing_or_new_manifest(context: &MaintainContext) -> Result<PathBuf> {
    // A manifest that the user names need not exist yet.
    if context.manifest.is_none()
        && let Some(path) = context.manifest_to_edit()?
    {
        return Ok(path);
    }
    Ok(context.new_manifest())
}

/// Has `work` edit the manifest at `path`. Shows what happened to each tool, and after a dry run the diff.
pub fn edit(
    context: &MaintainContext,
    output: &mut Output,
    path: PathBuf,
    dry_run: bool,
    work: impl FnOnce(Editor) -> Result<EditOutcome>,
) -> Result<()> {
    announce_manifest(context, &Origin::File(path.clone()));
    output.report.manifest = Some(path.display().to_string());
    output.report.dry_run = dry_run;

    let outcome = work(Editor::open(&path, dry_run, context.reporter)?)?;
    output.fields(&outcome);
    output.each_done(&outcome.reports, |tool| (verb(tool.status, dry_run), describe::edited_tool(tool)));
    if dry_run {
        for line in outcome.diff.lines() {
            output.line(line);
        }
    }
    Ok(())
}

fn verb(status: Status, dry_run: bool) -> &'static str {
    match (status, dry_run) {
        (Status::Added, false) => "added",
        (Status::Added, true) => "would add",
        (Status::Updated, false) => "updated",
        (Status::Updated, true) => "would update",
        (Status::Removed, false) => "removed",
        (Status::Removed, true) => "would remove",
        (Status::Outdated, _) => "withdrawn",
        _ => "current",
    }
}
