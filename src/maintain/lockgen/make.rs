//! Decides what a lock may hold, and has the right package manager resolve it.

use std::time::{Duration, SystemTime};

use super::{npm, uv::Uv, wheels};
use crate::{
    acquire::acquire_all,
    lock::{Ecosystem, Lock, LockInputs, PythonRange, Requirement},
    maintain::{
        context::ToolContext,
        hints::with_advice,
        metadata::{self, PackageMetadata},
    },
    manifest::Pin,
    model::{Code, Download, Error, Expected, PackageName, Result},
};

/// The packages of one release are published within about this time of each other.
const ONE_RELEASE: Duration = Duration::from_secs(3600);

pub struct NewLock {
    pub lock: Lock,
    /// The npm packages that have an install script, which hatpin does not run.
    pub with_install_scripts: Vec<PackageName>,
}

/// The lock's range of runtimes is that of `inputs`, less those that the packages do not run on.
/// `pin` tells where the tool's releases are listed, and has any lock that the new one replaces.
pub fn make(context: &ToolContext, pin: Pin, inputs: &LockInputs, metadata: &PackageMetadata) -> Result<NewLock> {
    if context.run.acquirer.http.offline {
        return Err(Code::NotCached
            .because("making a lock needs the registry, but --offline is set")
            .hint("run it again without --offline"));
    }
    let cutoff = cutoff_for_min_age(context, pin, inputs)?;
    let old_lock = pin.lock().and_then(Result::ok);
    let NewLock { mut lock, with_install_scripts } =
        resolve(context, inputs, old_lock, metadata, cutoff).map_err(|error| {
            if error.code == Code::PackageManagerFailed && cutoff.is_some() {
                return with_advice(error, "`min_age` hides younger packages, unless --min-age is 0s");
            }
            error
        })?;

    if !context.is_format_1() {
        read_licenses(context, &mut lock)?;
    }
    Ok(NewLock { lock: lock.for_format(context.manifest.format()), with_install_scripts })
}

/// The time after which no package is taken. If the user asks for a version that is newer than `min_age`, its
/// dependencies may be up to an hour newer than it.
fn cutoff_for_min_age(context: &ToolContext, pin: Pin, inputs: &LockInputs) -> Result<Option<SystemTime>> {
    let (min_age, version) = (context.policy.min_age, &inputs.version);
    if min_age.is_zero() {
        return Ok(None);
    }
    let Some(published) = context.upstreams.published_at(pin, version, context.reporter)? else {
        context.reporter.warn(format!("{version} has no date, so `min_age` is not applied to its dependencies"));
        return Ok(None);
    };
    if let Some(cutoff) = SystemTime::now().checked_sub(min_age)
        && published <= cutoff
    {
        return Ok(Some(cutoff));
    }
    context.reporter.warn(format!("{version} is younger than `min_age`, and its dependencies may be as young"));
    Ok(Some(published + ONE_RELEASE))
}

fn resolve(
    context: &ToolContext,
    inputs: &LockInputs,
    old_lock: Option<&Lock>,
    metadata: &PackageMetadata,
    cutoff: Option<SystemTime>,
) -> Result<NewLock> {
    match &inputs.ecosystem {
        Ecosystem::Node { node, package } => {
            let node = metadata.node.as_ref().map_or_else(|| node.clone(), |own| node.within(own));
            let inputs = LockInputs { ecosystem: Ecosystem::Node { node, package: package.clone() }, ..inputs.clone() };
            let (lock, with_install_scripts) = npm::resolve(context, &inputs, package, cutoff)?;
            Ok(NewLock { lock, with_install_scripts })
        }
        Ecosystem::Python { python, requirements } => {
            let python = metadata.python.as_ref().map_or_else(|| python.clone(), |own| python.within(own));
            let lock = resolve_widest_range(&Uv::new(context, cutoff)?, inputs, old_lock, &python, requirements)?;
            Ok(NewLock { lock, with_install_scripts: Vec::new() })
        }
    }
}

/// uv refuses a range if a dependency does not run on its oldest Python. Then the oldest is given up, one at a time.
fn resolve_widest_range(
    uv: &Uv,
    inputs: &LockInputs,
    old_lock: Option<&Lock>,
    range: &PythonRange,
    requirements: &[Requirement],
) -> Result<Lock> {
    let first_error = match wheels::resolve(uv, inputs, old_lock, range, requirements) {
        Err(error) if is_about_python(&error) => error,
        outcome => return outcome,
    };
    for oldest in range.series().skip(1) {
        let Ok(floor) = format!(">={oldest}").parse() else {
            continue;
        };
        match wheels::resolve(uv, inputs, old_lock, &range.within(&floor), requirements) {
            // That this machine lacks a Python which the user never asked for is not the cause.
            Err(error) if is_about_python(&error) || error.code == Code::NoRuntime => {}
            outcome => return outcome,
        }
    }
    Err(first_error)
}

/// uv gives its reasons only as text.
fn is_about_python(error: &Error) -> bool {
    error.code == Code::PackageManagerFailed && error.message.contains("Python")
}

/// An index does not state licences, so one wheel of each Python package is read.
fn read_licenses(context: &ToolContext, lock: &mut Lock) -> Result<()> {
    let mut indexes = Vec::new();
    let mut downloads = Vec::new();
    for (index, distribution) in lock.pypi.iter().enumerate() {
        // A pure wheel is preferred, since the probes need to download that one anyway.
        let mut wheels = distribution.wheels.iter();
        let pure = wheels.find(|(wheel, _)| wheel.as_str().ends_with("-any.whl"));
        if let Some((wheel, &sha256)) = pure.or(distribution.wheels.first_key_value()) {
            let source = lock.source_of(distribution, wheel);
            downloads.push(Download { source, expected: Expected::Pin { sha256, size: None } });
            indexes.push(index);
        }
    }

    let files: Vec<_> = downloads.iter().map(|download| vec![download]).collect();
    let read_license = |_, _, bytes| Ok(metadata::read_wheel(bytes)?.license());
    let licenses = acquire_all(&context.acquirer(), &files, context.reporter, read_license)?;
    for (index, license) in indexes.into_iter().zip(licenses) {
        lock.pypi[index].license = license.value;
    }
    Ok(())
}
