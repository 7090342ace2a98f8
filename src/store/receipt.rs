//! The record of what a generation holds, and the ways to compare it with a plan.

use std::{borrow::Cow, io, path::Path};

use fs_err as fs;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{
    build::{BIN, BuiltTree, bytecode, launchers},
    model::{
        Code, CommandName, Commands, Digest, InnerPath, Layout, Result, Runtime, Target, ToolName, Tree, TreeDigest,
        TreeEntry, Variables, Version,
    },
    plan::{Alternative, Plan},
    sys::files,
};

/// What was installed. It holds nothing about the machine or the time, so equal installs have equal receipts.
#[derive(Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub format: u64,
    pub tool: ToolName,
    pub version: Version,
    pub target: Target,
    #[serde(rename = "override")]
    pub overridden: bool,
    /// The digest of the download that held the tool itself.
    pub sha256: Digest,
    pub layout: Layout,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime: Option<Runtime>,
    /// A digest of everything that a lock and the parts added to the tool's own download.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies: Option<Digest>,
    pub commands: Commands,
    #[serde(deserialize_with = "deserialize_tree")]
    pub files: Tree,
    /// The files of the pinned runtime. Before format 3, they were among `files`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runtime_files: Option<Tree>,
    /// Whether the Python files were compiled, so that any other bytecode is foreign.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bytecode: bool,
    #[serde(default, skip_serializing_if = "Variables::is_empty")]
    pub env: Variables,
    /// Absent where the commands are plain links.
    #[serde(skip_serializing_if = "Option::is_none")]
    launchers: Option<Tree>,
}

impl Receipt {
    const NEWEST_FORMAT: u64 = 3;

    pub(super) fn new(plan: &Plan, built: BuiltTree) -> Self {
        let has_env = !plan.env.is_empty();
        let holds_python = matches!(built.runtime, Some(Runtime::Python { pinned: Some(_), .. }));
        // The lowest format that serves, so that an older hatpin can still manage the install.
        let format = if built.runtime_files.is_some() || built.has_bytecode {
            3
        } else if has_env || holds_python {
            2
        } else {
            1
        };
        Self {
            format,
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
            runtime_files: built.runtime_files,
            bytecode: built.has_bytecode,
            env: plan.env.clone(),
            launchers: if has_env { Some(built.launchers) } else { None },
        }
    }

    /// The links and scripts beside the tree, through which the commands start.
    pub fn launchers(&self) -> Tree {
        match &self.launchers {
            Some(launchers) => launchers.clone(),
            None => launchers::links(BIN, &self.commands),
        }
    }

    /// Whether this is what `plan` asks for: the right files, with the right variables.
    pub fn matches_plan(&self, plan: &Plan) -> bool {
        self.env == plan.env && self.matches_files(plan)
    }

    /// Whether the files are what `plan` asks for. The variables may differ.
    pub fn matches_files(&self, plan: &Plan) -> bool {
        self.possible_origins(plan).into_iter().any(|origin| match plan.tree_of(origin) {
            Some(pinned_tree) => self.is_proved_by(pinned_tree, origin, plan),
            None => true,
        })
    }

    /// Like `matches_files`, but only if the plan pins a `tree` that proves it. Then the receipt needs no trust.
    pub fn is_proved_by_tree_digest(&self, plan: &Plan) -> bool {
        // No pin proves what a compiler wrote.
        if self.bytecode {
            return false;
        }
        self.possible_origins(plan).into_iter().any(|origin| match plan.tree_of(origin) {
            Some(pinned_tree) => self.is_proved_by(pinned_tree, origin, plan),
            None => false,
        })
    }

    /// Whether the receipt claims to come from the plan's download, although the pinned `tree` disproves that.
    pub fn contradicts(&self, plan: &Plan) -> bool {
        !self.possible_origins(plan).is_empty() && !self.matches_files(plan)
    }

    /// The alternatives of `plan` that the receipt claims to come from. They all hold the same program.
    fn possible_origins<'p>(&self, plan: &'p Plan) -> Vec<&'p Alternative> {
        let is_same_pin = self.version == plan.version
            && self.overridden == plan.overridden
            && self.target == plan.target
            && self.dependencies == plan.dependencies()
            && self.has_runtime_for(plan)
            && (self.bytecode || !plan.bytecode.as_ref().is_some_and(|request| request.is_required));
        if !is_same_pin {
            return Vec::new();
        }

        let is_origin = |alternative: &&Alternative| {
            alternative.layout == self.layout && alternative.download.expected.digests().contains(&self.sha256)
        };
        plan.alternatives().iter().filter(is_origin).collect()
    }

    /// A runtime inside the tree must be the one that the plan pins, and is required if the plan insists on it.
    fn has_runtime_for(&self, plan: &Plan) -> bool {
        let packages = plan.locked();
        match self.runtime.as_ref().and_then(Runtime::pinned) {
            Some(installed) => {
                let planned = packages.and_then(|packages| packages.runtime.as_ref());
                planned.is_some_and(|planned| planned.digests().contains(&installed.sha256))
            }
            None => packages.is_none_or(|packages| !packages.needs_pinned_runtime),
        }
    }

    /// Whether everything that the receipt lists follows from the pin. Whoever can rewrite a file can also rewrite the
    /// receipt, so each field that decides what runs is checked.
    fn is_proved_by(&self, pinned_tree: TreeDigest, origin: &Alternative, plan: &Plan) -> bool {
        pinned_tree.describes(&self.unpacked_files())
            && self.tool == plan.tool
            && self.runtime.is_none()
            && self.runtime_files.is_none()
            && self.commands.keys().eq(&plan.commands())
            && self.commands.iter().all(|(command, path)| self.is_path_of(command, path, &origin.layout))
            && self.launchers() == launchers::entries(&self.commands, &self.env)
    }

    /// The files that came from the download.
    fn unpacked_files(&self) -> Cow<'_, Tree> {
        if !self.bytecode {
            return Cow::Borrowed(&self.files);
        }
        let mut files = self.files.clone();
        files.retain(|path, _| !bytecode::is_bytecode(path.as_ref()));
        Cow::Owned(files)
    }

    /// Whether unpacking with `layout` would have made `path` the file of `command`.
    fn is_path_of(&self, command: &CommandName, path: &InnerPath, layout: &Layout) -> bool {
        let is_in_tree = self.files.contains_key(path);
        match &layout.bin {
            // A download that is a single file is named after the command, whatever path `bin` gives.
            Some(bin) => bin.get(command) == Some(path) || (is_in_tree && self.files.len() == 1),
            None => is_in_tree && path.file_name().trim_end_matches(".exe") == self.tool.as_str(),
        }
    }

    /// Returns the receipt with the digest of its file, or `None` if the file is missing or damaged.
    pub(super) fn read(path: &Path) -> Result<Option<(Self, Digest)>> {
        #[derive(Deserialize)]
        struct FormatOnly {
            format: u64,
        }

        let bytes = match files::if_present(fs::read(path)) {
            Err(error) if error.kind() == io::ErrorKind::IsADirectory => None,
            result => result?,
        };
        // Checking the encoding once is faster than letting the parser check each string.
        let Some(Ok(text)) = bytes.map(String::from_utf8) else {
            return Ok(None);
        };

        if let Ok(receipt) = serde_json::from_str::<Self>(&text)
            && receipt.format <= Self::NEWEST_FORMAT
        {
            return Ok(Some((receipt, Digest::of(text))));
        }
        if let Ok(FormatOnly { format }) = serde_json::from_str(&text)
            && format > Self::NEWEST_FORMAT
        {
            return Err(Code::NewerFormat
                .because(format!("{} was written by a newer hatpin", path.display()))
                .hint("upgrade hatpin"));
        }
        Ok(None)
    }

    /// Writes the receipt, and returns the digest of the file.
    pub(super) fn write(&self, path: &Path) -> io::Result<Digest> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        files::write(path, &bytes, TreeEntry::mode(false))?;
        Ok(Digest::of(bytes))
    }
}

/// Builds the map in one pass. serde would insert the entries one by one, and search for the place of each.
fn deserialize_tree<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Tree, D::Error> {
    struct TreeVisitor;

    impl<'de> de::Visitor<'de> for TreeVisitor {
        type Value = Tree;

        fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
            f.write_str("a map from paths to entries")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Tree, A::Error> {
            let mut entries = Vec::new();
            while let Some(entry) = map.next_entry()? {
                entries.push(entry);
            }
            Ok(entries.into_iter().collect())
        }
    }

    deserializer.deserialize_map(TreeVisitor)
}

/// The modification time for the files whose content has this digest. It lies between 2001 and 2018, and is even
/// because some filesystems keep times only to two seconds.
pub(super) fn time_for(id: Digest) -> i64 {
    let [a, b, c, d, ..] = *id.as_bytes();
    1_000_000_000 + i64::from(u32::from_be_bytes([a, b, c, d]) >> 4) * 2
}
