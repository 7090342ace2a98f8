use std::{io, path::Path};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::{
    build::{BIN, Built, launchers},
    model::{Code, Commands, Digest, Layout, Result, Runtime, Target, ToolName, Tree, Variables, Version},
    plan::{Locked, Plan},
    sys::files,
};

/// What was installed. It holds nothing of the machine or the moment, so equal installs are equal.
#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub format: u64,
    pub tool: ToolName,
    pub version: Version,
    pub target: Target,
    #[serde(rename = "override")]
    pub overridden: bool,
    pub sha256: Digest,
    pub layout: Layout,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Runtime>,
    /// A digest of all that a lock added to the tool's own package.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies: Option<Digest>,
    pub commands: Commands,
    pub files: Tree,
    #[serde(default, skip_serializing_if = "Variables::is_empty")]
    pub env: Variables,
    /// Absent where the commands are plain links.
    #[serde(skip_serializing_if = "Option::is_none")]
    launchers: Option<Tree>,
}

impl Receipt {
    const NEWEST_FORMAT: u64 = 2;

    pub(super) fn new(plan: &Plan, built: Built) -> Self {
        let holds_python = matches!(built.runtime, Some(Runtime::Python { pinned: Some(_), .. }));
        Self {
            // What an older hatpin can look after stays open to it.
            format: if plan.env.is_empty() && !holds_python { 1 } else { 2 },
            tool: plan.tool.clone(),
            version: plan.version.clone(),
            target: plan.target,
            overridden: plan.overridden,
            sha256: built.sha256,
            layout: built.layout,
            runtime: built.runtime,
            dependencies: plan.locked().map(Locked::digest),
            commands: built.commands,
            files: built.files,
            env: plan.env.clone(),
            launchers: (!plan.env.is_empty()).then_some(built.launchers),
        }
    }

    pub fn launchers(&self) -> Tree {
        self.launchers.clone().unwrap_or_else(|| launchers::links(BIN, &self.commands))
    }

    pub fn fulfils(&self, plan: &Plan) -> bool {
        self.env == plan.env && self.has_tree_for(plan)
    }

    /// Any of the alternatives will do, since they hold the same program.
    pub fn has_tree_for(&self, plan: &Plan) -> bool {
        let has_right_runtime = match (self.runtime.as_ref().and_then(Runtime::pinned), plan.locked()) {
            (Some(held), Some(Locked { runtime: Some(pinned), .. })) => pinned.digests().contains(&held.sha256),
            (Some(_), _) => false,
            (None, locked) => locked.is_none_or(|locked| !locked.needs_pinned_runtime),
        };
        (&self.version, self.overridden, self.target) == (&plan.version, plan.overridden, plan.target)
            && self.dependencies == plan.locked().map(Locked::digest)
            && has_right_runtime
            && plan
                .choices()
                .iter()
                .any(|it| it.layout == self.layout && it.download.expected.digests().contains(&self.sha256))
    }

    /// Returns the receipt with the digest of its file, or `None` if that is missing or damaged.
    pub(super) fn read(path: &Path) -> Result<Option<(Self, Digest)>> {
        #[derive(Deserialize)]
        struct JustFormat {
            format: u64,
        }

        let bytes = match files::if_present(fs::read(path)) {
            Err(error) if error.kind() == io::ErrorKind::IsADirectory => Vec::new(),
            read => read?.unwrap_or_default(),
        };
        match serde_json::from_slice::<Self>(&bytes) {
            Ok(receipt) if receipt.format <= Self::NEWEST_FORMAT => Ok(Some((receipt, Digest::of(bytes)))),
            _ if serde_json::from_slice(&bytes).is_ok_and(|just: JustFormat| just.format > Self::NEWEST_FORMAT) => {
                Err(Code::NewerFormat
                    .because(format!("{} was written by a newer hatpin", path.display()))
                    .hint("upgrade hatpin"))
            }
            _ => Ok(None),
        }
    }

    /// Returns the digest of the file.
    pub(super) fn write(&self, path: &Path) -> io::Result<Digest> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        files::write(path, &bytes, 0o644).map(|()| Digest::of(bytes))
    }
}
