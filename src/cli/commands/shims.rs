use std::path::PathBuf;

use super::{
    commas::{Commas, pinned_tools},
    env::{git_bash_path, is_git_bash},
};
use crate::{
    cli::output::Output,
    model::{Result, ToolName},
    ops::{self, Context},
};

/// Create or refresh your shims, and print their directory
///
/// A shim runs the version that the working directory pins, and downloads it on first use.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  export PATH=\"$(hatpin shims):$PATH\"    In your shell's profile
  hatpin shims claude                    Also give an optional tool its shims")]
pub struct ShimsArgs {
    /// Optional tools that are to get shims too, from now on
    #[arg(value_name = "TOOL", value_parser = pinned_tools)]
    names: Vec<Commas<ToolName>>,
    /// Replace the shims in this directory with copies of this hatpin. Shims call this after an upgrade
    #[arg(long, hide = true, value_name = "DIR")]
    renew: Option<PathBuf>,
}

impl ShimsArgs {
    pub fn run(&self, context: &Context, output: &mut Output) -> Result<()> {
        if let Some(dir) = &self.renew {
            return ops::shims::renew(dir);
        }
        let dir = match ops::shims::refresh_user_shims(context, &self.names.concat()) {
            Ok(dir) => dir,
            Err(error) => {
                // In a profile, empty output would put the working directory on PATH.
                output.path(&ops::shims::user_shims_path(context));
                return Err(error);
            }
        };
        output.fields(&serde_json::json!({ "shims_dir": dir.display().to_string() }));
        if is_git_bash(context.env) {
            output.line(&git_bash_path(&dir));
        } else {
            output.path(&dir);
        }
        Ok(())
    }
}
