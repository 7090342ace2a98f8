use std::{io, path::Path};

use fs_err as fs;
use serde::{Deserialize, Serialize};

use crate::{
    build::{BIN, BuiltTree, launchers},
    model::{
        Code, CommandName, Commands, Digest, InnerPath, Layout, Result, Runtime, Target, ToolName, Tree, TreeDigest,
        Variables, Version,
    },
    plan::{Alternative, PackagePlan, Plan},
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
    /// A digest of all that a lock and the parts added to the tool's own package.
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

    pub(super) fn new(plan: &Plan, built: BuiltTree) -> Self {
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
            dependencies: plan.dependencies(),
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

    pub fn has_tree_for(&self, plan: &Plan) -> bool {
        self.made_from(plan).any(|choice| self.agrees_with(choice, plan))
    }

    /// Whether the pin's `tree` bears out all that it lists.
    pub fn follows_from(&self, plan: &Plan) -> bool {
        self.made_from(plan).any(|choice| plan.tree_of(choice).is_some() && self.agrees_with(choice, plan))
    }

    /// Whether it claims the plan's download, and yet lists what the pinned `tree` does not bear out.
    pub fn contradicts(&self, plan: &Plan) -> bool {
        self.made_from(plan).next().is_some() && !self.has_tree_for(plan)
    }

    /// Whoever can rewrite a file can rewrite the receipt. With a `tree`, all that it lists follows from the pin.
    fn agrees_with(&self, choice: &Alternative, plan: &Plan) -> bool {
        let is_command = |(command, path): (&CommandName, &InnerPath)| match &choice.layout.bin {
            // A download that is one file takes the command's name.
            Some(bin) => bin.get(command) == Some(path) || (self.files.len() == 1 && self.files.contains_key(path)),
            None => self.files.contains_key(path) && path.file_name().trim_end_matches(".exe") == plan.tool.as_str(),
        };
        plan.tree_of(choice).is_none_or(|tree| {
            tree == TreeDigest::of(&self.files)
                && (&self.tool, self.runtime.is_none()) == (&plan.tool, true)
                && self.commands.keys().eq(&plan.commands())
                && self.commands.iter().all(is_command)
                && self.launchers() == launchers::entries(&self.commands, &self.env)
        })
    }

    /// Any of the alternatives will do, since they hold the same program.
    fn made_from<'p>(&self, plan: &'p Plan) -> impl Iterator<Item = &'p Alternative> {
        let has_right_runtime = match (self.runtime.as_ref().and_then(Runtime::pinned), plan.locked()) {
            (Some(held), Some(PackagePlan { runtime: Some(pinned), .. })) => pinned.digests().contains(&held.sha256),
            (Some(_), _) => false,
            (None, locked) => locked.is_none_or(|locked| !locked.needs_pinned_runtime),
        };
        let is_same_pin = (&self.version, self.overridden, self.target)
            == (&plan.version, plan.overridden, plan.target)
            && self.dependencies == plan.dependencies()
            && has_right_runtime;
        plan.alternatives().iter().filter(move |it| {
            is_same_pin && it.layout == self.layout && it.download.expected.digests().contains(&self.sha256)
        })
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
