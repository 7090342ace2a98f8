//! Builds a Python or Node tool's tree from the files of its lock.

use std::{collections::BTreeSet, path::Path};

use super::{
    BIN, BuiltTree, TREE, build, modules,
    runtime::{self, ChosenRuntime},
    wheels,
};
use crate::{
    acquire::{Acquired, Acquirer},
    archive,
    model::{Code, Digest, PinnedRuntime, Reporter, Result, Runtime, Tree, comma_list},
    plan::{LockedPackage, PackagePlan, PackageSet, Plan},
    sys::files,
};

/// What laying out wheels or modules has to hand.
pub(super) struct LayoutContext<'a> {
    pub plan: &'a Plan,
    pub acquirer: &'a Acquirer<'a>,
    pub tree: &'a Path,
    /// For the packages on their way into the tree.
    pub scratch: &'a Path,
    pub runtime_version: Option<&'a str>,
    pub runtime_on_path: Option<&'a Path>,
    /// The pinned runtime's own tree, to take from.
    pub private_runtime: Option<&'a BuiltTree>,
    pub reporter: Reporter<'a>,
}

pub(super) struct LaidOut {
    /// The digest and size of the tool's own package.
    pub own: (Digest, u64),
    pub runtime: Runtime,
    /// The files that need no second hashing, and every link.
    pub known: Tree,
    /// What an override asks for that the lock does not hold.
    pub unmet: BTreeSet<String>,
}

pub(super) fn lay_out(
    plan: &Plan,
    locked: &PackagePlan,
    acquirer: &Acquirer,
    dir: &Path,
    reporter: Reporter,
) -> Result<(BuiltTree, u64)> {
    let chosen = runtime::choose(plan, locked, acquirer.http.env)?;
    reporter.step(format!("using {}", chosen.describe(&locked.set)));
    let (tree, scratch) = (dir.join(TREE), dir.with_extension("packages"));
    [&tree, &tree.join(BIN), &scratch].into_iter().try_for_each(|dir| files::create_dir(dir))?;
    let (private, pinned) = match chosen {
        ChosenRuntime::Pinned(runtime) => {
            let (built, _) = build(runtime, acquirer, &scratch.join("runtime"), reporter)?;
            let pinned = PinnedRuntime { version: runtime.version.clone(), sha256: built.sha256 };
            (Some(built), Some(pinned))
        }
        _ => (None, None),
    };
    let (runtime_version, private_runtime) = (chosen.version(), private.as_ref());
    let runtime_on_path = if let ChosenRuntime::OnPath(found) = &chosen { Some(found.path.as_path()) } else { None };
    let site = LayoutContext {
        plan,
        acquirer,
        tree: &tree,
        scratch: &scratch,
        runtime_version,
        runtime_on_path,
        private_runtime,
        reporter,
    };
    let LaidOut { own: (sha256, size), runtime, known, unmet } = match &locked.set {
        PackageSet::Wheels(set) => wheels::lay_out(set, &site, pinned)?,
        PackageSet::Modules(set) => modules::lay_out(set, &site, pinned)?,
    };
    if !unmet.is_empty() {
        let lines: String = unmet.iter().map(|need| format!("\n  {need}")).collect();
        return Err(Code::OverrideRefused
            .because(format!("{} needs what the lock of {} does not hold:{lines}", plan.version, locked.version))
            .hint(format!(
                "nothing unpinned is installed; pin it with `hatpin update {}@{}`",
                plan.tool, plan.version
            )));
    }

    let layout = &plan.alternatives()[0].layout;
    let mut commands = layout.bin.clone().unwrap_or_default();
    for path in commands.values_mut() {
        // A wheel for Windows has its programs under their full names.
        if let Ok(program) = format!("{path}.exe").parse()
            && !files::is_file(&tree.join(&*path))?
            && files::is_file(&tree.join(&program))?
        {
            *path = program;
        }
        if !files::is_file(&tree.join(&*path))? {
            let offered = files::names_in(&tree.join(BIN))?.into_iter().filter(|name| name != locked.set.runtime().0);
            return Err(Code::NotInArchive
                .because(format!(
                    "the packages have no command `{}`; they have: {}",
                    path.file_name(),
                    comma_list(offered)
                ))
                .hint("correct `bin` in the manifest"));
        }
    }
    files::remove(&scratch)?;
    let built = BuiltTree::new(dir, sha256, layout, archive::adopt(&tree, commands, &known)?);
    Ok((BuiltTree { runtime: Some(runtime), ..built }, size))
}

pub(super) fn own_download<T>(packages: &[&LockedPackage], acquired: &[Acquired<T>]) -> Result<(Digest, u64)> {
    let own = packages.iter().zip(acquired).find(|(package, _)| package.is_main);
    own.map(|(_, file)| (file.sha256, file.size))
        .ok_or_else(|| Code::BadLock.because("the lock does not hold the tool itself"))
}
