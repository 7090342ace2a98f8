//! Compares the files of a new lock with those of the one before.

use crate::{
    acquire::accept_change,
    lock::Lock,
    maintain::context::ToolContext,
    model::{Digest, Result, Source},
};

/// Fails if a file that `old` has now comes with another digest. With `--refresh` it only warns.
pub fn refuse_changed_files(
    context: &ToolContext,
    old: &Lock,
    new_files: impl IntoIterator<Item = (Source, Digest)>,
) -> Result<()> {
    const HINT: &str = "the file has changed since it was locked, so do not trust it; --refresh takes it anyway";
    let old_files = old.files();
    for (source, sha256) in new_files {
        if let Some(&locked) = old_files.get(&source) {
            accept_change(&source, locked, sha256, context.allow.refresh, context.reporter)
                .map_err(|error| error.hint(HINT))?;
        }
    }
    Ok(())
}
