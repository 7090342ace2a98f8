//! Turns a plan into a finished tree that belongs to no bin directory, and checks that it is fit to use.
//!
//! ```text
//! DIR/tree/       the tool's files
//! DIR/runtime/    the pinned Python or Node, if the tool runs on one
//! DIR/bin/NAME    a link into the tree, or a launcher that sets the tool's variables
//! ```

pub mod bytecode;
mod check;
pub mod launch;
pub mod launchers;
mod locked;
pub mod modules;
mod parts;
pub mod runtime;
mod runtime_query;
pub mod wheels;
pub mod windows;

use std::path::{Path, PathBuf};

pub use check::BuildCheck;

use crate::{
    acquire::{Acquirer, require_tree},
    archive::{self, Unpacked},
    model::{CommandName, Commands, Digest, InnerPath, Layout, Reporter, Result, Runtime, Tree, Variables},
    plan::{Alternative, Plan, PlanContent},
    sys::files,
};

pub const TREE: &str = "tree";
pub const RUNTIME: &str = "runtime";
pub const BIN: &str = "bin";

pub struct BuiltTree {
    pub dir: PathBuf,
    /// The digest of the download that held the tool itself.
    pub sha256: Digest,
    pub layout: Layout,
    pub runtime: Option<Runtime>,
    pub commands: Commands,
    /// The content of `DIR/tree`.
    pub files: Tree,
    /// The content of `DIR/runtime`, if there is one.
    pub runtime_files: Option<Tree>,
    /// Whether every Python source file that can be compiled has its bytecode among the files.
    pub has_bytecode: bool,
    /// The links and scripts beside the tree.
    pub launchers: Tree,
}

/// Builds in the new directory `dir`, whose parent must be private, since temporary files go there.
/// Also returns the size of the tool's own download.
pub fn build(plan: &Plan, acquirer: &Acquirer, dir: &Path, reporter: Reporter) -> Result<(BuiltTree, u64)> {
    files::create_dir(dir)?;
    let (mut built, download_size) = match &plan.content {
        PlanContent::Archive(alternatives) => unpack(plan, alternatives, acquirer, dir, reporter)?,
        PlanContent::Packages(packages) => locked::lay_out(plan, packages, acquirer, dir, reporter)?,
    };
    parts::add(plan, &mut built, acquirer, reporter)?;
    if let Some(request) = &plan.bytecode {
        bytecode::add(plan, request, &mut built, acquirer, reporter)?;
    }
    built.launchers = launchers::write(dir, &built.commands, &plan.env)?;
    Ok((built, download_size))
}

/// Unpacks the first of the alternatives that can be had. Also returns the size of its download.
fn unpack(
    plan: &Plan,
    alternatives: &[Alternative],
    acquirer: &Acquirer,
    dir: &Path,
    reporter: Reporter,
) -> Result<(BuiltTree, u64)> {
    let downloads: Vec<_> = alternatives.iter().map(|alternative| &alternative.download).collect();
    let tree = dir.join(TREE);
    let mut acquired = acquirer.acquire(&downloads, reporter, &mut |index, bytes| {
        // An earlier attempt may have unpacked bytes that were then rejected.
        files::remove(&tree)?;
        archive::unpack(bytes, &tree, &alternatives[index].layout, &plan.tool)
    })?;
    let Alternative { download, layout, tree: pinned_tree } = &alternatives[acquired.index];
    if !download.expected.digests().is_empty() {
        reporter.step(format!("verified SHA-256 {}", acquired.sha256));
    }

    if plan.is_only_measured {
        acquired.value.allow_case_clashes();
    }
    let mut unpacked = acquired.value.finish(layout, &plan.tool)?;
    if plan.tool.as_str() == wheels::PYTHON {
        bytecode::remove_shipped(&tree, &mut unpacked.tree)?;
    }
    if let Some(pinned_tree) = pinned_tree {
        require_tree(plan, &download.source, *pinned_tree, &unpacked.tree)?;
    }
    Ok((BuiltTree::new(dir, acquired.sha256, layout, unpacked), acquired.size))
}

impl BuiltTree {
    fn new(dir: &Path, sha256: Digest, layout: &Layout, unpacked: Unpacked) -> Self {
        Self {
            dir: dir.to_owned(),
            sha256,
            layout: layout.clone(),
            runtime: None,
            commands: unpacked.commands,
            files: unpacked.tree,
            runtime_files: None,
            has_bytecode: false,
            launchers: Tree::new(),
        }
    }

    pub fn tree(&self) -> PathBuf {
        self.dir.join(TREE)
    }

    /// The file at `path` in the tree, after following any links.
    pub fn file(&self, path: &InnerPath) -> PathBuf {
        self.tree().join(archive::resolve(&self.files, path).as_ref().unwrap_or(path))
    }

    /// The path through which a command starts.
    pub fn program(&self, command: &CommandName) -> PathBuf {
        self.dir.join(BIN).join(command.as_str())
    }

    /// Sets the commands of a tool that is being added, which are known only once its tree has been searched.
    pub fn set_commands(&mut self, commands: Commands, env: &Variables) -> Result<()> {
        archive::make_executable(&commands, &self.tree(), &mut self.files)?;
        self.launchers = launchers::write(&self.dir, &commands, env)?;
        self.commands = commands;
        Ok(())
    }

    /// Makes a copy in the new directory `dir`, with these variables. Returns `None` if a file has been altered.
    pub fn copy(self, dir: &Path, env: &Variables) -> Result<Option<Self>> {
        files::create_dir(dir)?;
        for (name, files) in [(TREE, Some(&self.files)), (RUNTIME, self.runtime_files.as_ref())] {
            if let Some(files) = files
                && archive::copy(&self.dir.join(name), files, &dir.join(name))? != *files
            {
                files::remove(dir)?;
                return Ok(None);
            }
        }
        let launchers = launchers::write(dir, &self.commands, env)?;
        Ok(Some(Self { dir: dir.to_owned(), launchers, ..self }))
    }
}
