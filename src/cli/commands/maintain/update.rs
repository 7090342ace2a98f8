use std::{io::Write, path::PathBuf};

use super::{editing, summary::summary};
use crate::{
    cli::{commands::commas::Commas, output::Output},
    maintain::{
        AllowFlags, MaintainContext, PolicyFlags,
        update::{UpdateOptions, WantedUpdate, update},
    },
    model::Result,
};

/// Move pins to the newest release, or to a named version
///
/// It downloads and checks the build for each target.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hatpin update --min-age 3d --summary pull-request.md
  hatpin update goose@1.52.0 --dry-run
  hatpin update --refresh goose          After editing only `version`")]
pub struct UpdateArgs {
    /// The tools, separated by spaces or commas. By default all
    #[arg(value_name = "TOOL[@VERSION]", value_parser = |text: &str| Commas::parse(text, tool_and_version))]
    wanted: Vec<Commas<WantedUpdate>>,
    /// Pin what the version now written serves, and show the old and new digests. Resolves a lock anew
    #[arg(long, requires = "wanted")]
    refresh: bool,
    /// Keep the version, and move a lock's dependencies to the newest that fit. Changed bytes are still refused
    #[arg(long, requires = "wanted")]
    dependencies: bool,
    /// Remove the artifacts that the upstream no longer has, or that --source or `targets` rules out
    #[arg(long)]
    drop_missing: bool,
    /// Take a release that another workflow signed, or that has lost its signature, and record that
    #[arg(long, requires = "wanted")]
    accept_signer: bool,
    /// Run nothing. The probes stay in the manifest, for `install`
    #[arg(long)]
    no_probe: bool,
    #[command(flatten)]
    policy: PolicyFlags,
    /// Write what a reviewer needs to know to this file, in Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Download and check, show the diff, and leave the manifest as it is
    #[arg(long)]
    dry_run: bool,
}

impl UpdateArgs {
    pub fn run(&self, context: &MaintainContext, output: &mut Output) -> Result<()> {
        let options = UpdateOptions {
            wanted: self.wanted.concat(),
            policy: self.policy.clone(),
            review: self.summary.is_some() || output.is_json(),
            allow: AllowFlags {
                refresh: self.refresh,
                dependencies: self.dependencies,
                drop_missing: self.drop_missing,
                accept_signer: self.accept_signer,
                no_probe: self.no_probe,
            },
        };
        let manifest = editing::existing_manifest(context)?;
        // The file is created first, so that a wrong path fails before anything is updated.
        let summary_file = match &self.summary {
            Some(path) => Some(fs_err::File::create(path)?),
            None => None,
        };
        editing::edit(context, output, manifest, self.dry_run, |editor| {
            let outcome = update(context, editor, &options)?;
            if let Some(mut file) = summary_file {
                file.write_all(summary(&outcome.reports).as_bytes())?;
            }
            Ok(outcome)
        })
    }
}

fn tool_and_version(text: &str) -> Result<WantedUpdate, String> {
    let text = text.strip_suffix("@latest").unwrap_or(text);
    match text.split_once('@') {
        Some((tool, version)) => Ok(WantedUpdate { tool: tool.parse()?, version: Some(version.parse()?) }),
        None => Ok(WantedUpdate { tool: text.parse()?, version: None }),
    }
}
