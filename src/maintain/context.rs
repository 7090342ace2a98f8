//! What the maintaining commands work with: one context for the whole run, and one for each tool.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
};

use super::{
    flags::AllowFlags,
    upstream::{Policy, Upstreams, acp::Acp, github::Github},
};
use crate::{
    acquire::Acquirer,
    build::wheels::Metadata,
    manifest::{self, FILE_NAME, Manifest, Origin},
    model::{Reporter, Result, Source, ToolName, Version},
    ops::Context,
    registry::Memo,
};

/// The context of every command, with the clients that only the maintaining commands need.
pub struct MaintainContext<'a> {
    common: &'a Context<'a>,
    github: Github<'a>,
    acp: Acp<'a>,
}

/// The context of the work on one tool. It remembers what publishers have answered, so nothing is asked twice.
pub struct ToolContext<'a> {
    pub run: &'a Context<'a>,
    /// The manifest that holds the pin, or is to hold it.
    pub manifest: &'a Manifest,
    pub policy: Policy,
    pub allow: AllowFlags,
    pub upstreams: Upstreams<'a>,
    pub wheel_metadata: Memo<Source, Metadata>,
    pub reporter: Reporter<'a>,
}

impl<'a> MaintainContext<'a> {
    pub fn new(common: &'a Context<'a>) -> Self {
        let http = common.acquirer.http;
        Self { common, github: Github::new(http), acp: Acp::new(http) }
    }

    /// Starts the work on one tool, with nothing allowed beyond the usual.
    pub fn for_tool(&'a self, manifest: &'a Manifest, policy: Policy, reporter: Reporter<'a>) -> ToolContext<'a> {
        ToolContext {
            run: self.common,
            manifest,
            policy,
            allow: AllowFlags::default(),
            upstreams: Upstreams::new(&self.acquirer, &self.github, &self.acp, self.target_filter.source),
            wheel_metadata: Memo::default(),
            reporter,
        }
    }

    /// The manifest that an edit is for, or `None` if there is none yet.
    pub fn manifest_to_edit(&self) -> Result<Option<PathBuf>> {
        match manifest::locate(self.manifest.as_deref(), &self.env.cwd)?.origin {
            Origin::File(path) => Ok(Some(path)),
            Origin::Catalog => Ok(None),
        }
    }

    /// Where a new manifest is created.
    pub fn new_manifest(&self) -> PathBuf {
        self.manifest.clone().unwrap_or_else(|| self.env.cwd.join(FILE_NAME))
    }
}

impl<'a> Deref for MaintainContext<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        self.common
    }
}

impl ToolContext<'_> {
    /// An acquirer that finds wheels on the index pages that were already read for this tool.
    pub fn acquirer(&self) -> Acquirer<'_> {
        Acquirer { index: &self.upstreams.index, ..self.run.acquirer }
    }

    /// Refuses to pin a version that a manifest denies.
    pub fn refuse_if_denied(&self, tool: &ToolName, version: &Version) -> Result<()> {
        match self.manifest.denial(tool, version) {
            Some(denial) => Err(denial.hint(format!("name another version, as in {tool}@VERSION"))),
            None => Ok(()),
        }
    }

    /// Format 1 has no keys for signers, tree digests or variables, so the checks that need them are left out.
    pub fn is_format_1(&self) -> bool {
        self.manifest.format() == 1
    }

    /// The directory of the manifest.
    pub fn project_dir(&self) -> &Path {
        let dir = match &self.manifest.origin {
            Origin::File(path) => path.parent(),
            Origin::Catalog => None,
        };
        dir.unwrap_or(Path::new("."))
    }
}
