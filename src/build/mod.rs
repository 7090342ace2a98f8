//! Turns a plan into a finished tree that belongs to no bin directory, and checks that it is fit to use.
//!
//! ```text
//! DIR/tree/       the tool's files
//! DIR/bin/NAME    a link into the tree, or a launcher that sets the tool's variables
//! ```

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
    archive,
    model::{CommandName, Commands, Digest, InnerPath, Layout, Reporter, Result, Runtime, Tree, Variables},
    plan::{Alternative, Plan, PlanContent},
    sys::files,
};

pub const TREE: &str = "tree";
pub const BIN: &str = "bin";

pub struct BuiltTree {
    pub dir: PathBuf,
    /// Of the download that held the tool itself.
    pub sha256: Digest,
    pub layout: Layout,
    pub runtime: Option<Runtime>,
    pub commands: Commands,
    pub files: Tree,
    /// What lies beside the tree.
    pub launchers: Tree,
}

/// `dir` is created, in a private directory that also takes what is only needed on the way.
/// Also returns the size of the tool's own download.
pub fn build(plan: &Plan, acquirer: &Acquirer, dir: &Path, reporter: Reporter) -> Result<(BuiltTree, u64)> {
    files::create_dir(dir)?;
    let (mut built, size) = match &plan.content {
        PlanContent::Archive(choices) => unpack(plan, choices, acquirer, dir, reporter)?,
        PlanContent::Packages(locked) => locked::lay_out(plan, locked, acquirer, dir, reporter)?,
    };
    parts::lay_in(plan, &mut built, acquirer, reporter)?;
    built.launchers = launchers::write(dir, &built.commands, &plan.env)?;
    Ok((built, size))
}

fn unpack(
    plan: &Plan,
    choices: &[Alternative],
    acquirer: &Acquirer,
    dir: &Path,
    reporter: Reporter,
) -> Result<(BuiltTree, u64)> {
    let alternatives: Vec<_> = choices.iter().map(|choice| &choice.download).collect();
    let tree = dir.join(TREE);
    let acquired = acquirer.acquire(&alternatives, reporter, &mut |index, bytes| {
        files::remove(&tree)?;
        archive::unpack(bytes, &tree, &choices[index].layout, &plan.tool)
    })?;
    let Alternative { download, layout, tree: pinned } = &choices[acquired.index];
    if !download.expected.digests().is_empty() {
        reporter.step(format!("verified SHA-256 {}", acquired.sha256));
    }
    let mut unpacked = acquired.value.finish(layout, &plan.tool)?;
    if plan.tool.as_str() == wheels::PYTHON {
        wheels::remove_bytecode(&tree, &mut unpacked.tree)?;
    }
    pinned.map_or(Ok(()), |pinned| require_tree(plan, &download.source, pinned, &unpacked.tree))?;
    Ok((BuiltTree::new(dir, acquired.sha256, layout, unpacked), acquired.size))
}

impl BuiltTree {
    fn new(
        dir: &Path,
        sha256: Digest,
        layout: &Layout,
        archive::Unpacked { tree, commands }: archive::Unpacked,
    ) -> Self {
        let (dir, layout) = (dir.to_owned(), layout.clone());
        Self { dir, sha256, layout, runtime: None, commands, files: tree, launchers: Tree::new() }
    }

    pub fn tree(&self) -> PathBuf {
        self.dir.join(TREE)
    }

    /// The file behind any links.
    pub fn file(&self, path: &InnerPath) -> PathBuf {
        self.tree().join(archive::resolve(&self.files, path).as_ref().unwrap_or(path))
    }

    pub fn program(&self, command: &CommandName) -> PathBuf {
        self.dir.join(BIN).join(command.as_str())
    }

    /// For a tool that is being added, whose commands are found only in its tree.
    pub fn set_commands(&mut self, commands: Commands) -> Result<()> {
        archive::make_executable(&commands, &self.tree(), &mut self.files)?;
        self.launchers = launchers::write(&self.dir, &commands, &Variables::new())?;
        self.commands = commands;
        Ok(())
    }

    /// A copy in the new directory `dir`, with these variables. `None` if a file is not as it was built.
    pub fn copy(self, dir: &Path, env: &Variables) -> Result<Option<Self>> {
        files::create_dir(dir)?;
        if archive::copy(&self.tree(), &self.files, &dir.join(TREE))? != self.files {
            return Ok(files::remove(dir).map(|()| None)?);
        }
        Ok(Some(Self { dir: dir.to_owned(), launchers: launchers::write(dir, &self.commands, env)?, ..self }))
    }
}
