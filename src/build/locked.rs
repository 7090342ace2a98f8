//! Builds a Python or Node tool's tree from the files of its lock.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    BIN, BuiltTree, RUNTIME, TREE, build, modules,
    runtime::{self, ChosenRuntime},
    wheels,
};
use crate::{
    acquire::{Acquired, Acquirer},
    archive,
    model::{Code, Commands, Digest, Error, InnerPath, PinnedRuntime, Reporter, Result, Runtime, Tree, comma_list},
    plan::{LockedPackage, PackagePlan, PackageSet, Plan},
    sys::{files, os},
};

/// What `wheels` and `modules` need in order to lay out their packages.
pub(super) struct LayoutContext<'a> {
    pub plan: &'a Plan,
    pub acquirer: &'a Acquirer<'a>,
    pub tree: &'a Path,
    /// Holds the packages on their way into the tree.
    pub scratch: &'a Path,
    /// `None` for a Node that another machine must supply.
    pub runtime_version: Option<&'a str>,
    /// The runtime's program, if this machine can run it.
    pub runtime_program: Option<&'a Path>,
    pub pinned_runtime: Option<&'a RuntimeTree>,
    pub reporter: Reporter<'a>,
}

/// A pinned runtime that has been unpacked beside the tree.
pub(super) struct RuntimeTree {
    pub pin: PinnedRuntime,
    /// The path of its program, below the `runtime` directory.
    command: InnerPath,
    files: Tree,
}

/// The result of laying out the packages.
pub(super) struct LaidOut {
    pub main_download: MainDownload,
    pub runtime: Runtime,
    /// Every link, and the files whose hashes are known already.
    pub known: Tree,
    /// What an overridden version needs and the lock does not hold.
    pub unmet: BTreeSet<String>,
}

/// The download of the tool's own package.
pub(super) struct MainDownload {
    sha256: Digest,
    size: u64,
}

/// Also returns the size of the download of the tool's own package.
pub(super) fn lay_out(
    plan: &Plan,
    packages: &PackagePlan,
    acquirer: &Acquirer,
    dir: &Path,
    reporter: Reporter,
) -> Result<(BuiltTree, u64)> {
    let chosen = runtime::choose(plan, packages, acquirer.http.env)?;
    reporter.step(format!("using {}", chosen.describe(&packages.set)));

    let tree = dir.join(TREE);
    let scratch = dir.with_extension("packages");
    for new_dir in [&tree, &tree.join(BIN), &scratch] {
        files::create_dir(new_dir)?;
    }

    let mut pinned_runtime = None;
    let runtime_program: Option<PathBuf> = match &chosen {
        ChosenRuntime::OnPath(found) => Some(found.path.clone()),
        ChosenRuntime::Unseen => None,
        ChosenRuntime::Pinned(runtime_plan) => {
            let unpacked = pinned_runtime.insert(RuntimeTree::unpack(runtime_plan, acquirer, dir, &scratch, reporter)?);
            if runtime::is_for_host(plan)? { Some(dir.join(RUNTIME).join(&unpacked.command)) } else { None }
        }
    };

    let context = LayoutContext {
        plan,
        acquirer,
        tree: &tree,
        scratch: &scratch,
        runtime_version: chosen.version(),
        runtime_program: runtime_program.as_deref(),
        pinned_runtime: pinned_runtime.as_ref(),
        reporter,
    };
    let laid_out = match &packages.set {
        PackageSet::Wheels(set) => wheels::lay_out(set, &context)?,
        PackageSet::Modules(set) => modules::lay_out(set, &context)?,
    };
    if !laid_out.unmet.is_empty() {
        return Err(refuse_override(plan, packages, &laid_out.unmet));
    }
    files::remove(&scratch)?;

    let layout = &plan.alternatives()[0].layout;
    let commands = find_commands(layout.bin.clone().unwrap_or_default(), &tree, packages)?;
    let unpacked = archive::adopt(&tree, commands, &laid_out.known)?;
    let built = BuiltTree {
        runtime: Some(laid_out.runtime),
        runtime_files: pinned_runtime.map(|runtime| runtime.files),
        ..BuiltTree::new(dir, laid_out.main_download.sha256, layout, unpacked)
    };
    Ok((built, laid_out.main_download.size))
}

impl RuntimeTree {
    /// Builds the runtime's own pin in `scratch`, and moves its tree to `DIR/runtime`.
    fn unpack(plan: &Plan, acquirer: &Acquirer, dir: &Path, scratch: &Path, reporter: Reporter) -> Result<Self> {
        let (built, _) = build(plan, acquirer, &scratch.join(RUNTIME), reporter)?;
        let command = runtime::command_of(&built, plan.tool.as_str())?;
        // On Windows the system would not follow a link.
        let command = archive::resolve(&built.files, command).unwrap_or_else(|| command.clone());
        os::rename(&built.tree(), &dir.join(RUNTIME))?;

        let pin = PinnedRuntime { version: plan.version.clone(), sha256: built.sha256 };
        Ok(Self { pin, command, files: built.files })
    }

    /// The path of its program, as seen from the tree's `bin`.
    pub fn path_from_bin(&self) -> String {
        format!("../../{RUNTIME}/{}", self.command)
    }
}

impl MainDownload {
    /// `acquired` holds the download of each of `packages`.
    pub fn among<T>(packages: &[&LockedPackage], acquired: &[Acquired<T>]) -> Result<Self> {
        match packages.iter().position(|package| package.is_main) {
            Some(index) => Ok(Self { sha256: acquired[index].sha256, size: acquired[index].size }),
            None => Err(Code::BadLock.because("the lock does not hold the tool itself")),
        }
    }
}

/// Checks that the packages have each of the commands.
fn find_commands(mut commands: Commands, tree: &Path, packages: &PackagePlan) -> Result<Commands> {
    for path in commands.values_mut() {
        if files::is_file(&tree.join(&*path))? {
            continue;
        }
        // A wheel for Windows has its programs under their full names.
        if let Ok(program) = format!("{path}.exe").parse()
            && files::is_file(&tree.join(&program))?
        {
            *path = program;
            continue;
        }

        let (runtime_name, _) = packages.set.runtime();
        let offered = comma_list(files::names_in(&tree.join(BIN))?.into_iter().filter(|name| name != runtime_name));
        return Err(Code::NotInArchive
            .because(format!("the packages have no command `{}`; they have: {offered}", path.file_name()))
            .hint("correct `bin` in the manifest"));
    }
    Ok(commands)
}

fn refuse_override(plan: &Plan, packages: &PackagePlan, unmet: &BTreeSet<String>) -> Error {
    let Plan { tool, version, .. } = plan;
    let lines: String = unmet.iter().map(|need| format!("\n  {need}")).collect();
    Code::OverrideRefused
        .because(format!("{version} needs what the lock of {} does not hold:{lines}", packages.version))
        .hint(format!("nothing unpinned is installed; pin it with `hatpin update {tool}@{version}`"))
}
