//! What follows when a command creates a manifest.

use std::path::PathBuf;

use crate::{
    manifest::{FILE_NAME, LOCAL_FILE_NAME},
    ops::{self, Context},
    sys::files,
};

/// A manifest that does not exist yet, and that `init` or `add` may be about to create.
pub(super) struct AbsentManifest {
    path: PathBuf,
}

impl AbsentManifest {
    /// Returns `None` if the file exists already.
    pub fn before_command(context: &Context) -> Option<Self> {
        let path = context.env.cwd.join(context.manifest.as_deref().unwrap_or(FILE_NAME.as_ref()));
        if files::is_present(&path).unwrap_or(true) { None } else { Some(Self { path }) }
    }

    /// Trusts the manifest if the command has created it, since all that it pins is then the user's own choice.
    pub fn after_command(self, context: &Context) {
        let path = &self.path;
        if !files::is_file(path).unwrap_or(false) || Some(path) == context.global_manifest.as_ref() {
            return;
        }
        if path.ends_with(LOCAL_FILE_NAME) {
            context.reporter.note(format!(
                "{LOCAL_FILE_NAME} is personal: add `{LOCAL_FILE_NAME}` and `locks/*.local.toml` to .gitignore"
            ));
        } else if files::is_present(&path.with_file_name(LOCAL_FILE_NAME)).unwrap_or(true) {
            // Trust would cover that file too, and it may have come with the repository.
            context
                .reporter
                .note(format!("read {LOCAL_FILE_NAME}, and then run `hatpin trust` to let shims obey both files"));
            return;
        }
        if let Err(error) = ops::shims::trust_new_manifest(context, path) {
            context.reporter.detail(format!("{} is not recorded as trusted: {error}", path.display()));
        }
    }
}
