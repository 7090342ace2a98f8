//! Lays out the wheels of a Python tool as an environment that can be moved.

mod layout;
mod metadata;
mod requirements;
mod scripts;
pub mod sdist;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Command,
};

pub use metadata::Metadata;

use self::{scripts::Interpreter, sdist::SourceProject};
use super::locked::{LaidOut, LayoutContext, MainDownload};
use crate::{
    acquire::{Acquired, Acquirer, acquire_all},
    model::{Arch, Code, Env, InnerPath, Os, PythonSeries, Reporter, Result, Runtime, Source},
    plan::{LockedPackage, WheelSet},
};

/// The name of the pin that holds a Python, and of the command that starts a tool's own Python.
pub const PYTHON: &str = "python";

pub(super) fn lay_out(set: &WheelSet, context: &LayoutContext) -> Result<LaidOut> {
    let version = context.runtime_version.unwrap_or_default();
    let series = set.series_for(version).ok_or_else(|| Code::NoRuntime.because("no Python was chosen"))?;

    let is_source = |package: &&LockedPackage| matches!(package.download.source, Source::Sdist { .. });
    let (sources, packages): (Vec<_>, Vec<_>) = set.builds[&series].iter().partition(is_source);
    let acquired = download_wheels(&packages, context.scratch, context.acquirer, context.reporter)?;
    context.reporter.step("verified the SHA-256 of each wheel");

    let main_download = MainDownload::among(&packages, &acquired)?;
    let mut wheels: Vec<_> = acquired.into_iter().map(|wheel| wheel.value).collect();
    for source in sources {
        wheels.push(build_from_source(source, series, context)?);
    }
    let mut environment = layout::install(series, &wheels, context.tree)?;

    let interpreter = match context.pinned_runtime {
        Some(python) => Interpreter::Pinned { path: python.path_from_bin() },
        // Only macOS is likely to have a Python for another CPU on PATH.
        None if set.machine.os == Os::Macos => Interpreter::OnPath { series, cpu: needed_cpu(set) },
        None => Interpreter::OnPath { series, cpu: None },
    };
    scripts::write(context.tree, &environment.site_packages, interpreter)?;
    // These have replaced any wheel's file of the same name.
    for path in [scripts::SETTINGS, scripts::STARTER] {
        environment.unchanged_files.remove(&InnerPath::fixed(path));
    }

    let unmet = if context.plan.overridden {
        requirements::unmet(&environment.site_packages, set, series, version)?
    } else {
        BTreeSet::new()
    };
    let runtime = Runtime::Python { series, pinned: context.pinned_runtime.map(|python| python.pin.clone()) };
    Ok(LaidOut { main_download, runtime, known: environment.unchanged_files, unmet })
}

/// Returns the path of the wheel.
fn build_from_source(package: &LockedPackage, series: PythonSeries, context: &LayoutContext) -> Result<PathBuf> {
    let Some(python) = context.runtime_program else {
        return Err(Code::NoRuntime
            .because(format!("{} is built from source, which needs a Python that runs here", package.name))
            .hint("run `hatpin fetch` for that target here, and `hatpin install --offline` there"));
    };
    let dir = context.scratch.join(format!("{}.source", package.name));
    let project = SourceProject::unpack(&package.download, &dir, context.acquirer, context.reporter)?;
    project.build((python, series), &package.build_tools, context.acquirer, context.reporter)
}

/// A command for `python` that has only the variables that it may need in order to start.
pub(super) fn bare_python(python: &Path, env: &Env) -> Command {
    let mut command = Command::new(python);
    command.env_clear();
    for name in ["LD_LIBRARY_PATH", "SYSTEMROOT"] {
        if let Some(value) = env.var_os(name) {
            command.env(name, value);
        }
    }
    command
}

/// The CPU that Python must have, if some wheel is compiled for one.
pub(super) fn needed_cpu(set: &WheelSet) -> Option<Arch> {
    let is_portable = |package: &LockedPackage| {
        let wheel = package.download.source.to_string();
        wheel.ends_with("-any.whl") || wheel.contains("_universal2")
    };
    if set.builds.values().flatten().all(is_portable) { None } else { Some(set.machine.arch) }
}

/// Saves each wheel in `dir`. The value of each result is the wheel's path.
fn download_wheels(
    packages: &[&LockedPackage],
    dir: &Path,
    acquirer: &Acquirer,
    reporter: Reporter,
) -> Result<Vec<Acquired<PathBuf>>> {
    let downloads: Vec<_> = packages.iter().map(|package| vec![&package.download]).collect();
    acquire_all(acquirer, &downloads, reporter, |index, _, bytes| {
        let path = match &packages[index].download.source {
            Source::Wheel(wheel) => dir.join(wheel.as_str()),
            _ => dir.join(format!("{}.whl", packages[index].name)),
        };
        bytes.save_as(&path)?;
        Ok(path)
    })
}
