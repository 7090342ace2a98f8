//! Builds a Python or Node tool's tree from the files of its lock.

use std::{collections::BTreeSet, path::Path};

use fs_err as fs;

use super::{Context, batch::acquire_all, runtime::Chosen};
use crate::{
    acquire::Acquired,
    archive,
    bindir::{Generation, PinnedNode, Receipt, Runtime, Staging},
    lock::Package,
    manifest::{Environment, Plan},
    model::{Code, Digest, Layout, Reporter, Result, Tree, listed},
    node,
    python::{self, Interpreter},
    sys::files,
};

struct Job<'a> {
    context: &'a Context<'a>,
    plan: &'a Plan<'a>,
    tree: &'a Path,
    scratch: &'a Path,
    reporter: Reporter<'a>,
}

pub fn assemble(
    context: &Context,
    staging: &Staging,
    plan: &Plan,
    runtime: &Chosen,
    reporter: Reporter,
) -> Result<Generation> {
    reporter.step(format!("using {}", runtime.describe()));
    let (tree, scratch) = (staging.fresh_tree()?, staging.workshop());
    files::create_dir(&scratch)?;
    let job = Job { context, plan, tree: &tree, scratch: &scratch, reporter };
    let mut known = Tree::new();
    let (sha256, runtime) = match runtime {
        Chosen::Python(wheels, python) => job.python(wheels, python, &mut known)?,
        Chosen::NodeOnPath(tarballs, found) => {
            job.node(tarballs, None, found.as_ref().map(|node| node.version.to_string()))?
        }
        Chosen::PinnedNode(tarballs, node) => job.node(tarballs, Some(node), Some(node.version.to_string()))?,
    };
    let layout = &plan.choices[0].layout;
    let commands = layout.bin.clone().unwrap_or_default();
    if let Some(path) = commands.values().find(|path| !tree.join(path).is_file()) {
        let offered = files::names_in(&tree.join("bin")).into_iter().filter(|name| name != "python" && name != "node");
        return Err(Code::NotInArchive
            .because(format!("the packages have no command `{}`; they have: {}", path.file_name(), listed(offered)))
            .hint("correct `bin` in the manifest"));
    }
    let adopted = archive::adopt(&tree, commands, &known)?;
    staging.seal(Receipt {
        runtime: Some(runtime),
        dependencies: plan.environment.as_ref().map(Environment::digest),
        ..super::install::receipt(plan, sha256, layout, adopted)
    })
}

impl Job<'_> {
    fn python(
        &self,
        wanted: &python::Environment,
        python: &Interpreter,
        known: &mut Tree,
    ) -> Result<(Digest, Runtime)> {
        let packages: Vec<_> = wanted.builds[&python.series].iter().collect();
        let downloads: Vec<_> = packages.iter().map(|package| vec![&package.download]).collect();
        let wheels: Vec<_> =
            packages.iter().filter_map(|package| Some(self.scratch.join(package.wheel()?.as_str()))).collect();
        let Context { acquirer, settings, .. } = self.context;
        let acquired = acquire_all(acquirer, &downloads, settings.jobs, self.reporter, |number, _, bytes| {
            Ok(bytes.save_as(&wheels[number])?)
        })?;
        self.reporter.step("verified the SHA-256 of each wheel");

        let python::Installed { site, unchanged } = python::install(python.series, &wheels, self.tree)?;
        *known = unchanged;
        self.refuse_override_that_lacks(|| python::unmet(&site, wanted, python))?;
        Ok((main_digest(&packages, &acquired)?, Runtime::Python { series: python.series }))
    }

    fn node(
        &self,
        wanted: &node::Environment,
        pinned: Option<&Plan>,
        version: Option<String>,
    ) -> Result<(Digest, Runtime)> {
        let packages: Vec<_> = wanted.places.values().collect();
        let mut downloads: Vec<_> = packages.iter().map(|package| vec![&package.download]).collect();
        downloads.extend(pinned.iter().flat_map(|node| node.downloads()));
        let (whole, dir) = (Layout::default(), |number: usize| self.scratch.join(number.to_string()));
        let Context { acquirer, settings, .. } = self.context;
        let mut acquired = acquire_all(acquirer, &downloads, settings.jobs, self.reporter, |number, index, bytes| {
            let (layout, tool) = match pinned.filter(|_| number == packages.len()) {
                Some(node) => (&node.choices[index].layout, node.pin.name),
                None => (&whole, self.plan.pin.name),
            };
            files::remove(&dir(number))?;
            archive::unpack(bytes, &dir(number), layout, tool)
        })?;
        self.reporter.step("verified the SHA-256 of each file");

        let (mut program, mut pinned_node) = (None, None);
        if let Some(node) = pinned
            && let Some(file) = acquired.pop()
        {
            let commands = file.value.finish(&node.choices[file.index].layout, node.pin.name)?.commands;
            let path = commands.get(&node.pin.name.into()).ok_or_else(|| {
                Code::NoRuntime.because("the `node` pin has no command `node`").hint("add it to that pin's `bin`")
            })?;
            program = Some(fs::canonicalize(dir(packages.len()).join(path))?);
            pinned_node = Some(PinnedNode { version: node.version.clone(), sha256: file.sha256 });
        }
        let sha256 = main_digest(&packages, &acquired)?;
        for (number, (path, file)) in wanted.places.keys().zip(acquired).enumerate() {
            node::place(&dir(number), &file.value.into_tree()?, &self.tree.join(path))?;
        }
        self.refuse_override_that_lacks(|| node::unmet(self.tree, wanted, version.as_deref()))?;
        node::write_commands(self.tree, wanted, program.as_deref())?;
        Ok((sha256, Runtime::Node { range: wanted.range.clone(), pinned: pinned_node }))
    }

    /// The lock was resolved for the pinned version, so only an override can need more.
    fn refuse_override_that_lacks(&self, unmet: impl FnOnce() -> Result<BTreeSet<String>>) -> Result<()> {
        let Plan { pin, version, overridden, .. } = self.plan;
        let unmet = if *overridden { unmet()? } else { BTreeSet::new() };
        if unmet.is_empty() {
            return Ok(());
        }
        let lines: String = unmet.iter().map(|need| format!("\n  {need}")).collect();
        Err(Code::OverrideRefused
            .because(format!("{version} needs what the lock of {} does not hold:{lines}", pin.tool.version))
            .hint(format!("nothing unpinned is installed; pin it with `hatpin update {}@{version}`", pin.name)))
    }
}

fn main_digest<T>(packages: &[&Package], acquired: &[Acquired<T>]) -> Result<Digest> {
    let main = packages.iter().zip(acquired).find(|(package, _)| package.is_main);
    main.map(|(_, file)| file.sha256).ok_or_else(|| Code::BadLock.because("the lock does not hold the tool itself"))
}
