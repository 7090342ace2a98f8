//! What a package says about itself, and how the manifest's copy of that follows a new version.

use std::{
    io::{self, Cursor},
    time::SystemTime,
};

use pep508_rs::pep440_rs;

use super::{
    newest::{self, package_of, upstreams_of},
    upstream::{
        Policy, Upstream,
        npm::{NpmListing, NpmVersion},
    },
};
use crate::{
    acquire::{Acquired, acquire_all},
    build::wheels::Metadata,
    lock::{Lock, NodeRange, PythonRange},
    maintain::MaintainContext,
    manifest::Pin,
    model::{Code, Download, Expected, Platform, Reporter, Result, Source, Version, WheelName, shortened},
    registry::npm::MetadataForm,
};

#[derive(Default)]
pub struct PackageMetadata {
    /// The manifest's keys that describe it.
    pub about: Vec<(&'static str, String)>,
    pub python: Option<PythonRange>,
    pub node: Option<NodeRange>,
}

impl PackageMetadata {
    pub fn of_npm(package: &NpmVersion) -> Self {
        let node = package.engines["node"].as_str().and_then(|range| range.parse().ok());
        Self { about: package.about().collect(), node, python: None }
    }

    pub fn of_wheel(metadata: &Metadata) -> Self {
        // Older wheels have only `License`, and some put the licence's whole text there.
        let license = metadata.field("License-Expression");
        let license = license.or(metadata.field("License").filter(|text| spdx::Expression::parse(text).is_ok()));
        let about = [
            ("description", metadata.field("Summary")),
            ("license", license),
            ("homepage", metadata.field("Home-page")),
        ];
        let about = about.into_iter().filter_map(|(key, text)| Some((key, shortened(text?)))).collect();
        Self { about, python: metadata.field("Requires-Python").and_then(|range| range.parse().ok()), node: None }
    }

    /// None are known of a tool that comes from no package. They vouch for nothing, so an outage is a warning.
    pub fn of_pin(context: &MaintainContext, pin: Pin, version: &Version, reporter: Reporter) -> Result<Self> {
        if pin.lock().is_none() && written(pin).next().is_none() {
            return Ok(Self::default());
        }
        let of_upstream = |upstream: &Upstream| match upstream {
            Upstream::Npm(package, _) => {
                let listing = context.upstreams.npm.metadata::<NpmListing>(package, MetadataForm::Full, reporter);
                Some(listing.map(|it| it.package(version).map(Self::of_npm).unwrap_or_default()).map_err(Into::into))
            }
            Upstream::Pypi(project) => Some(wheels_of(context, project, version, reporter).and_then(|wheels| {
                let wheel = Download::first_use(Source::Wheel(wheels[0].clone()), []);
                Ok(Self::of_wheel(&read_metadata(context, &wheel, reporter)?.value))
            })),
            Upstream::Github(..) | Upstream::Acp(_) | Upstream::Url(_) => None,
        };
        match upstreams_of(context, pin)?.iter().chain(&package_of(pin)).find_map(of_upstream).transpose() {
            Err(error) if matches!(error.code, Code::Unreachable | Code::NoRelease | Code::NotCached) => {
                reporter.warn(format!("not compared with what {version} says of its licence and runtime: {error}"));
                Ok(Self::default())
            }
            facts => Ok(facts?.unwrap_or_default()),
        }
    }

    /// A key follows these facts of `version` if it was copied from the pinned one's. What was typed stays.
    pub fn changed_keys(
        &self,
        context: &MaintainContext,
        pin: Pin,
        version: &Version,
        reporter: Reporter,
    ) -> Result<Vec<(&'static str, Option<String>)>> {
        let differing: Vec<_> = written(pin).filter(|(key, text)| self.get(key) != Some(text)).collect();
        if differing.is_empty() || self.about.is_empty() {
            return Ok(Vec::new());
        }
        let is_move = *version != pin.tool.version;
        let before = if is_move { Self::of_pin(context, pin, &pin.tool.version, reporter)? } else { Self::default() };
        let mut changes = Vec::new();
        for (key, text) in differing {
            let (old, new) = (before.get(key), self.get(key));
            if old == Some(text) {
                changes.push((key, new.map(str::to_owned)));
            }
            if key == "license" && old != new {
                let outcome = if old == Some(text) { "in place of" } else { "but the manifest still says" };
                reporter.warn(format!("the licence of {version} is {}, {outcome} {text}", new.unwrap_or("not stated")));
            }
        }
        Ok(changes)
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.about.iter().find(|(own, _)| *own == key).map(|(_, text)| text.as_str())
    }
}

fn written(Pin { tool, .. }: Pin<'_>) -> impl Iterator<Item = (&'static str, &str)> {
    let keys = [("description", &tool.description), ("license", &tool.license), ("homepage", &tool.homepage)];
    keys.into_iter().filter_map(|(key, text)| Some((key, text.as_deref()?)))
}

/// `None` if no upstream gives it a date.
pub fn published_at(
    context: &MaintainContext,
    pin: Pin,
    version: &Version,
    reporter: Reporter,
) -> Result<Option<SystemTime>> {
    let mut upstreams = upstreams_of(context, pin)?;
    // The ACP registry has no dates, but the package's own does.
    if matches!(upstreams[..], [Upstream::Acp(_)]) {
        upstreams = Vec::from_iter(package_of(pin));
    }
    if upstreams.is_empty() {
        return Ok(None);
    }
    let (_, releases) = newest::ask(&context.upstreams, &upstreams, pin, &Policy::default(), reporter)?;
    Ok(releases.iter().find(|release| release.version == *version).and_then(|release| release.published))
}

/// That of each Python package in the lock. An index does not state them, so one wheel of each is read.
pub fn licenses(context: &MaintainContext, lock: &Lock, reporter: Reporter) -> Result<Vec<Option<String>>> {
    let (mut licenses, mut places, mut downloads) = (vec![None; lock.pypi.len()], Vec::new(), Vec::new());
    for (place, distribution) in lock.pypi.iter().enumerate() {
        // The trial needs a pure wheel anyway.
        if let Some((wheel, sha256)) =
            distribution.wheels.iter().min_by_key(|(it, _)| !it.as_str().ends_with("-any.whl"))
        {
            let expected = Expected::Pin { sha256: *sha256, size: None };
            downloads.push(Download { source: lock.source_of(distribution, wheel), expected });
            places.push(place);
        }
    }
    let files = Vec::from_iter(downloads.iter().map(|download| vec![download]));
    let read = acquire_all(&context.acquirer, &files, reporter, |_, _, mut bytes| {
        let mut wheel = tempfile::tempfile()?;
        io::copy(&mut bytes, &mut wheel)?;
        Ok(Metadata::of_wheel(wheel)?.license())
    })?;
    places.into_iter().zip(read).for_each(|(place, file)| licenses[place] = file.value);
    Ok(licenses)
}

/// Never empty. Those for Windows come last, since they name their programs with `.exe`.
pub fn wheels_of(
    context: &MaintainContext,
    project: &pep508_rs::PackageName,
    version: &Version,
    reporter: Reporter,
) -> Result<Vec<WheelName>> {
    let release = |text: &str| text.parse::<pep440_rs::Version>().ok();
    let files = context.upstreams.index.files(project.as_ref(), reporter)?;
    let wheels = files.iter().filter_map(|file| file.filename.parse::<WheelName>().ok());
    let mut wheels: Vec<_> = wheels.filter(|wheel| release(wheel.version()) == release(version.as_str())).collect();
    wheels.sort_by_key(|wheel| wheel.as_str().contains("-win"));
    if wheels.is_empty() {
        return Err(Code::NoRelease
            .because(format!("the index has no wheel of {project} {version}"))
            .hint("check the version; hatpin builds nothing from source"));
    }
    Ok(wheels)
}

/// The one that a machine would take whatever its Python.
pub fn native_wheel(wheels: &[WheelName], machine: Platform) -> Option<&WheelName> {
    let ranked = wheels.iter().filter_map(|wheel| Some((wheel.rank(machine.exact(), PythonRange::NEWEST)?, wheel)));
    ranked.filter(|(_, wheel)| !wheel.as_str().ends_with("-any.whl")).min().map(|(_, wheel)| wheel)
}

pub fn read_metadata(context: &MaintainContext, wheel: &Download, reporter: Reporter) -> Result<Acquired<Metadata>> {
    let mut read = |_, mut bytes| {
        let mut whole = Vec::new();
        io::copy(&mut bytes, &mut whole)?;
        Metadata::of_wheel(Cursor::new(whole))
    };
    context.acquirer.acquire(&[wheel], reporter, &mut read)
}
