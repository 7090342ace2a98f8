//! A Python tool: its wheels, laid out as an environment that can move.

mod layout;
mod metadata;
mod scripts;
pub mod sdist;

use std::{
    io,
    path::{Path, PathBuf},
};

use fs_err as fs;
pub use metadata::Metadata;

use super::{
    locked::{LaidOut, LayoutContext, own_download},
    runtime::{command_of, is_for_host},
};
use crate::{
    acquire::{Acquired, Acquirer, acquire_all},
    model::{Arch, Code, InnerPath, Os, PinnedRuntime, Reporter, Result, Runtime, Source, Tree},
    plan::{LockedPackage, WheelSet},
    sys::files,
};

/// The name of the pin that is a runtime, and of the command that is a tool's own.
pub const PYTHON: &str = "python";

pub(super) fn lay_out(set: &WheelSet, site: &LayoutContext, pinned: Option<PinnedRuntime>) -> Result<LaidOut> {
    let version = site.runtime_version.unwrap_or_default();
    let series = set.series_for(version).ok_or_else(|| Code::NoRuntime.because("no Python was chosen"))?;
    let is_source = |package: &&LockedPackage| matches!(package.download.source, Source::Sdist { .. });
    let (sources, packages): (Vec<_>, Vec<_>) = set.builds[&series].iter().partition(is_source);
    let (mut wheels, acquired) = save(&packages, site.scratch, site.acquirer, site.reporter)?;
    site.reporter.step("verified the SHA-256 of each wheel");
    for source in sources {
        let python = match (site.runtime_on_path, site.private_runtime) {
            (Some(python), _) => python.to_owned(),
            (_, Some(python)) if is_for_host(site.plan)? => python.tree().join(command_of(python, PYTHON)?),
            _ => {
                return Err(Code::NoRuntime
                    .because(format!("{} is built from source, which needs a Python that runs here", source.name))
                    .hint("run `hatpin fetch` for that target here, and `hatpin install --offline` there"));
            }
        };
        let dir = site.scratch.join(format!("{}.source", source.name));
        let project = sdist::SourceProject::unpack(&source.download, &dir, site.acquirer, site.reporter)?;
        wheels.push(project.build((&python, series), &source.build_tools, site.acquirer, site.reporter)?);
    }

    let (site_packages, mut known) = layout::install(series, &wheels, site.tree)?;
    let mut private = None;
    if let Some(python) = site.private_runtime {
        let home = InnerPath::fixed("runtime");
        private = Some(home.join(command_of(python, PYTHON)?));
        files::remove(&site.tree.join(&home))?;
        fs::rename(python.tree(), site.tree.join(&home))?;
        known.extend(python.files.iter().map(|(path, entry)| (home.join(path), entry.clone())));
    }
    let cpu = needed_cpu(set).filter(|_| set.machine.os == Os::Macos);
    for written in scripts::write(site.tree, &site_packages, (series, cpu), private.as_ref())? {
        known.remove(&InnerPath::fixed(written));
    }
    let unmet = if site.plan.overridden { metadata::unmet(&site_packages, set, series, version)? } else { [].into() };
    Ok(LaidOut { own: own_download(&packages, &acquired)?, runtime: Runtime::Python { series, pinned }, known, unmet })
}

/// The CPU that some wheel is compiled for.
pub(super) fn needed_cpu(set: &WheelSet) -> Option<Arch> {
    let is_portable = |package: &LockedPackage| {
        let wheel = package.download.source.to_string();
        wheel.ends_with("-any.whl") || wheel.contains("_universal2")
    };
    (!set.builds.values().flatten().all(is_portable)).then_some(set.machine.arch)
}

/// Puts each wheel into `dir`.
fn save(
    packages: &[&LockedPackage],
    dir: &Path,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<(Vec<PathBuf>, Vec<Acquired<()>>)> {
    let downloads: Vec<_> = packages.iter().map(|package| vec![&package.download]).collect();
    let place = |package: &&LockedPackage| match &package.download.source {
        Source::Wheel(wheel) => dir.join(wheel.as_str()),
        _ => dir.join(format!("{}.whl", package.name)),
    };
    let wheels: Vec<_> = packages.iter().map(place).collect();
    let acquired = acquire_all(acquirer, &downloads, reporter, |number, _, bytes| Ok(bytes.save_as(&wheels[number])?))?;
    Ok((wheels, acquired))
}

pub fn is_bytecode(path: &Path) -> bool {
    path.ancestors().take(2).any(|path| path.ends_with("__pycache__"))
}

/// Python would write shipped bytecode again, since it was compiled from files with other times.
pub(super) fn remove_bytecode(tree: &Path, files: &mut Tree) -> io::Result<()> {
    let bytecode = files.extract_if(.., |path, _| path.as_str().split('/').any(|part| part == "__pycache__"));
    bytecode.into_iter().try_for_each(|(path, _)| files::remove(&tree.join(path)))
}
